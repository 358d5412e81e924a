"""SPSS, Stata and SAS files, whose value labels name and order the levels of a factor."""

import codecs
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import polars as pl

from sumsq.data.about import About
from sumsq.data.files.file import File
from sumsq.data.frames import FrameSource
from sumsq.data.labels import as_written
from sumsq.data.numbers import trimmed, without_missing
from sumsq.errors import DataError
from sumsq.notes import Option, Verb
from sumsq.words import label, quoted

# A scale labelled only at its ends, or a measurement with a labelled code, stays numeric.
_LEAST_LABELLED_SHARE = 0.5


def open_labelled(file: File, package: str, kind: str) -> FrameSource:
    """The table in a statistics package's file, with its own missing-value codes as missing."""
    frame, meta, value_labels = _read(file, package, kind)
    columns, other = {}, {}
    for name, column in frame.to_dict().items():
        column = trimmed(column, [""]) if column.dtype == pl.String else column
        columns[name] = without_missing(column, file.missing)
    for name, labels in value_labels.items():
        used = columns[name].drop_nulls().unique().sort().to_list()
        if known := sum(code in labels for code in used):
            other[name] = _levels(columns[name], used, labels)
            if known > _LEAST_LABELLED_SHARE * len(used) or columns[name].dtype == pl.String:
                columns[name], other[name] = other[name], columns[name]
    described = {name: text for name, text in meta.column_names_to_labels.items() if text}
    about = About(file.keep, variable_labels=described, value_labels=value_labels)
    return FrameSource(pl.DataFrame(columns), other, from_file=True, about=about)


def _read(file: File, package: str, kind: str) -> tuple[pl.DataFrame, Any, dict[str, Any]]:
    """The frame, pyreadstat's metadata, and the value labels of each column."""
    try:
        import pyreadstat
    except ImportError:
        raise DataError(
            f"{file.name} is {kind}, which needs one more package to read: pip install pyreadstat"
        ) from None
    # pyreadstat wants iconv's names, which has iso8859-1 and shift-jis but no latin-1.
    encoding = file.encoding and codecs.lookup(file.encoding).name.replace("_", "-")
    options: dict[str, Any] = {"output_format": "polars", "encoding": encoding}
    with file.opened(kind) as stream:
        content, read = stream.read(), getattr(pyreadstat, f"read_{package}")
        frame, meta = read(io.BytesIO(content), **options)
        if times := [name for name, dtype in frame.schema.items() if dtype == pl.Time]:
            # As times of day they would wrap at 24 hours. Stata counts milliseconds.
            raw = read(
                io.BytesIO(content), usecols=times, disable_datetime_conversion=True, **options
            )
            micro = pl.all().cast(pl.Float64).fill_nan(None) * (1e3 if package == "dta" else 1e6)
            frame = frame.with_columns(raw[0].select(micro.round().cast(pl.Duration("us"))))
        singles = [
            name for name, stored in meta.readstat_variable_types.items() if stored == "float"
        ]
        singles = [name for name in singles if frame.schema[name].is_float()]
        frame = frame.with_columns(as_written(frame[name].cast(pl.Float32)) for name in singles)
        if package == "sav":
            _refuse_weights(file, content, meta.variable_storage_width)
        # SAS keeps value labels in a file of their own, beside the data.
        beside = (
            p.with_name(f"{stem}.sas7bcat") for p in file.paths for stem in (p.stem, "formats")
        )
        catalog = next((path for path in beside if package == "sas7bdat" and path.is_file()), None)
        if catalog is None:
            return frame, meta, meta.variable_value_labels
        formats = pyreadstat.read_sas7bcat(catalog, **options)[1].value_labels
    return frame, meta, {n: formats[f] for n, f in meta.variable_to_label.items() if f in formats}


def _refuse_weights(file: File, content: bytes, widths: Mapping[str, int]) -> None:
    """An SPSS header gives the place of the WEIGHT BY variable, in units of eight bytes from 1."""
    if index := int.from_bytes(content[76:80], "little" if content[64] else "big"):
        places = accumulate(((width + 7) // 8 for width in widths.values()), initial=1)
        name = dict(zip(places, widths, strict=False)).get(index, "weight")
        if name not in file.keep:
            raise DataError(
                f"{file.name} was saved with WEIGHT BY {quoted(name)}, so SPSS counts each row as "
                "that many cases, and its tables would differ from ours. To count each row once, ",
                *("read it with ", Option("keep", [name]), ". For counts, repeat the rows or use "),
                *(Verb("fit_summary"), "."),
            )


def _levels(column: pl.Series, used: Sequence[Any], labels: Mapping[Any, str]) -> pl.Series:
    """The labels in the order of their codes. Codes that share a label stay apart."""
    names = [labels.get(code, "").strip() or label(code).strip() for code in used]
    copies = Counter(names)
    names = [
        f"{name} ({label(code)})" if copies[name] > 1 else name
        for name, code in zip(names, used, strict=True)
    ]
    if len(set(names)) < len(names):
        raise DataError(f"The value labels of {quoted(column.name)} repeat. Make them differ.")
    return column.replace_strict(used, names, return_dtype=pl.Enum(names))
