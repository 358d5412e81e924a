import pickle

import pytest

from sumsq.data.files import File, decoding, open_file
from sumsq.data.files.records import Records
from sumsq.errors import DataError

pytestmark = pytest.mark.usefixtures("small_blocks")

ROWS = [(f"g{i % 3}", i + 0.25) for i in range(3000)]
LINES = ["g,y,note", *(f"{g},{y},x" for g, y in ROWS)]


def text(*inserted, lines=LINES, end="\n"):
    """The table with `inserted` starting at line 2001."""
    return end.join([*lines[:2000], *inserted, *lines[2000:]]) + end


@pytest.mark.parametrize(
    "content",
    [
        text(),
        text(end="\r\n"),
        text().encode("utf-16"),
        text("", ",,", " , , "),
        text(",,"),
        text("g,y,note"),
        "Title\n\n" + text() + "\nSource: lab book\n" + ",,\n" * 3000,
        text().replace(",", ";").replace(".", ","),
        text().replace(",", "  "),
        text().replace(",x", ',"a, b"'),
        text().replace(",x", ',"a\nb"'),
        text().replace(",x", ',5" pot'),
        text().replace(",x", ",x,"),
    ],
    ids=range(13),
)
def test_every_route_gives_the_same_rows(content, write, pairs):
    assert pairs(write(content)) == ROWS


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("g0,<0.5,x", "'<0.5' in line 2001"),
        ('g0,"1,5",x', "'1,5' in line 2001"),
        ("g0,1,5,x", "line 2001 has 4"),
        ("g0,1", "line 2001 has 2"),
        ('g0,1,"x', "quote opens in line 2001"),
    ],
)
def test_late_faults_name_their_line(line, message, write, pairs):
    with pytest.raises(DataError, match=message):
        pairs(write(text(line)))


@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_late_total_is_left_out(gap, write, pairs):
    total = sum(y for _, y in ROWS)
    assert pairs(write(text() + f"{gap}Total,{total},\n")) == ROWS
    assert pairs(write(text() + f"{gap}Total,{total + 7},\n")) == [*ROWS, ("Total", total + 7)]


def test_late_accents_and_missing_values(write, pairs):
    rows = pairs(write(text("é,NA,x", "é,NaN,x", "é,#N/A,x").encode("cp1252")))
    assert rows[1999:2002] == [("é", None)] * 3


def test_a_late_decimal_mark_is_never_assumed(write, pairs):
    whole = ["g;y", *(f"a;{i}" for i in range(3000))]
    assert pairs(write(text("a;1.000", "a;2,5", lines=whole)))[1999:2001] == [
        ("a", 1000),
        ("a", 2.5),
    ]
    with pytest.raises(DataError, match=r"line 2001.*decimal="):
        pairs(write(text("a;1.000", lines=whole)))


def test_a_clean_file_is_not_read_line_by_line(write, monkeypatch):
    source = open_file(File(write(text().replace(",x", ',"a, b"'))), ["y"])
    lengths, rows = [], Records.grid

    def counting(records, width):
        lengths.append(len(records.ends))
        return rows(records, width)

    monkeypatch.setattr(Records, "grid", counting)
    assert sum(batch.height for batch in source.batches(["y"], ["g"])) == len(ROWS)
    assert 0 < sum(lengths) <= decoding.FOOTER_ROWS + 1


def test_cuts_and_places_survive_pickling(write):
    source = open_file(File(write(text("", ",,"))), ["y"])
    copy = pickle.loads(pickle.dumps(source))
    heights = [batch.height for batch in source.batches(["y"], [])]
    assert len(heights) > 5
    assert heights == [batch.height for batch in copy.batches([], ["g"])]
    assert [copy.place(row) for row in (0, 1998, 1999)] == ["line 2", "line 2000", "line 2003"]


def test_a_file_that_changed_is_refused(write):
    source = open_file(File(write(text())), ["y"])
    write(text("g0,1,x"))
    with pytest.raises(DataError, match="changed"):
        list(source.batches(["y"], []))


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_a_line_end_may_straddle_two_blocks(end, write, pairs):
    whole = text()
    cut = whole.rindex("\n", 0, decoding.BLOCK_BYTES)
    padded = whole[:cut].ljust(decoding.BLOCK_BYTES - 1) + end + whole[cut + 1 :]
    assert pairs(path := write(padded)) == ROWS
    assert open_file(File(path), ["y"]).place(2999) == "line 3001"
