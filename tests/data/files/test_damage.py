"""Whatever arrives, the outcome is a result or an error that the user can act on."""

import gzip
import io
import os
from contextlib import suppress

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from sumsq.data.dates import parse_dates
from sumsq.data.files import File, load, open_file
from sumsq.errors import SumsqError

seeded = settings(
    max_examples=int(os.environ.get("SUMSQ_EXAMPLES", 60)),
    derandomize=True,
    deadline=None,
    database=None,
)

FRAME = pl.DataFrame({"g": ["a", "b", "é"] * 200, "y": [i / 4 for i in range(600)], "x": 1})
PIECES = [
    *(",", ";", "\t", " ", "|", '"', "\n", "\n", "\r", "\0", "\ufeff", "\x1a", "é", "²", "−", "#"),
    *("g", "y", "a", "1", "007", "1,234", "1.234", "2,5", "1e999", ".", "NA", "inf", "(", ")"),
    *("Total", "sep=", "g,y\n", "9" * 20),
]
scraps = st.lists(st.sampled_from(PIECES), max_size=30).map("".join).map(str.encode)
hints = st.fixed_dictionaries(
    {},
    optional={
        "header": st.integers(1, 3),
        "decimal": st.sampled_from(".,"),
        "missing": st.sampled_from(["a", 1, "inf", "1,5"]),
    },
)


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


TEXTS = [
    saved(FRAME.head(8).write_csv),
    saved(FRAME.write_csv),
    FRAME.write_csv(separator=";", decimal_comma=True, quote_style="always").encode(),
    FRAME.write_csv(separator=" ").encode(),
    FRAME.head(8).write_csv(separator="\t").encode("utf-16"),
]
BINARIES = [
    gzip.compress(TEXTS[0], mtime=0),
    saved(FRAME.head(8).write_excel),
    saved(FRAME.head(8).write_parquet),
]


@st.composite
def damaged(draw, originals):
    content = originals[draw(st.integers(0, len(originals) - 1))]
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        end = start + draw(st.sampled_from([0, 1, 5, len(content)]))
        content = content[:start] + draw(scraps | st.binary(max_size=4)) + content[end:]
    return content


def use(content, hints):
    file = File(content, **hints)
    with suppress(SumsqError):
        load(file, ())
    with suppress(SumsqError):
        source = open_file(file, ["y", "g"])
        for name in source.names[:3]:
            source.is_numeric(name)
        for batch in source.batches(source.names[1:2], source.names[:2]):
            assert all(len(c) == batch.height for c in {**batch.numbers, **batch.labels}.values())
        source.place(0)


@seeded
@given(scraps | st.binary(max_size=40), hints)
def test_any_bytes(content, hints):
    use(content, hints)


@seeded
@given(damaged(TEXTS), hints)
def test_damaged_text(content, hints):
    use(content, hints)


@seeded
@given(damaged(BINARIES))
def test_damaged_binary_files(content):
    use(content, {})


@seeded
@given(st.lists(st.text("0123456789/-.: +MarT", min_size=4, max_size=22), max_size=3))
def test_any_labels_as_dates(labels):
    with suppress(SumsqError):
        dates = parse_dates(labels, "day")
        assert dates is None or len(dates) == len(labels)
