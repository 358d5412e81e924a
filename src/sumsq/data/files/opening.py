"""From a file to the source for its format, which its first bytes give away, or to a frame."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from sumsq.data.files.delimited import open_text
from sumsq.data.files.file import File
from sumsq.data.files.labelled import open_labelled
from sumsq.data.files.parquet import open_parquet
from sumsq.data.files.workbook import open_workbook
from sumsq.data.frames import FileFrame, FrameSource, collected
from sumsq.data.source import Source
from sumsq.errors import DataError, OptionError
from sumsq.notes import Option

_SHEET_HINTS = ("header", "decimal", "fill", "range")
# Each format's first bytes, what messages call it, and the hints beside `missing` and `keep`.
_FORMATS: dict[str, tuple[bytes | tuple[bytes, ...], str, Sequence[str]]] = {
    "parquet": ((b"PAR1\x15", b"PAR1\x19"), "Parquet", ()),
    "workbook": ((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), "a workbook", ("sheet", *_SHEET_HINTS)),
    "sav": ((b"$FL2", b"$FL3"), "an SPSS file", ("encoding",)),
    "dta": (b"<stata_dta>", "a Stata file", ("encoding",)),
    "xport": (b"HEADER RECORD***", "a SAS file", ("encoding",)),
    "sas7bdat": (bytes(12) + b"\xc2\xea\x81\x60", "a SAS file", ("encoding",)),
    "text": (b"", "a text file", ("separator", "encoding", *_SHEET_HINTS)),
}


def open_file(file: File, wanted: Sequence[str]) -> Source:
    """The table in `file`. The `wanted` column names show which row is its header."""
    first, *others = parts = file.parts()
    found, *mixed = set(map(_format, parts))
    if others and (mixed or found not in ("text", "parquet")):
        raise DataError(
            f"{file.name} matches {len(parts)} files, and only text files or only Parquet files "
            "can be read as one table. Narrow the pattern."
        )
    _, kind, hints = _FORMATS[found]
    for hint in ("sheet", "separator", "encoding", *_SHEET_HINTS):
        if hint not in hints and getattr(file, hint):
            raise OptionError(
                f"{file.name} is {kind}, so ", Option(hint), " does not apply. Remove it."
            )
    if found == "parquet":
        return open_parquet(file, parts, wanted)
    if found == "workbook":
        return open_workbook(first, wanted)
    if found != "text":
        return open_labelled(first, found, kind)
    table = open_text(first, wanted, {}, f" of {first.name}" if others else "")
    alike = wanted or table.names, table.about.notes
    return replace(table, others=[partial(open_text, f, *alike, f" of {f.name}") for f in others])


def _format(file: File) -> str:
    with file.opened("data") as stream:
        start = stream.read(16)
    found = next(name for name, (first, *_) in _FORMATS.items() if start.startswith(first))
    # Stata's older formats have no signature.
    old_stata = found == "text" and b"\0" in start and file.name.lower().endswith(".dta'")
    return "dta" if old_stata else found


def read(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    header: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Iterable[str | float] | str | float | None = None,
    fill: Iterable[str] | str | None = None,
    range: str | None = None,
    keep: Iterable[str | float] | str | float | None = None,
) -> pl.DataFrame:
    """Read a data file as a polars DataFrame, with hints for what the file leaves open.

    A column becomes numeric only when nothing is lost: `007` stays text, and so does a column
    with one stray word. The frame's `notes` say what was left out, and pass to a fit of it.

    Parameters
    ----------
    path
        CSV or other text, gzip, Parquet, a pattern matching several of those, a workbook, or an
        SPSS, Stata or SAS file.
    sheet
        A workbook's sheet, by name or by position from 1.
    header
        The line or row that holds the column names, counted from 1.
    separator
        The character between fields, or `"tab"` or `"space"`.
    decimal
        The decimal mark, `"."` or `","`.
    encoding
        The text encoding, such as `"cp1250"`.
    missing
        Further values that mean missing, such as `["n.d.", -99]`.
    fill
        The columns whose blanks take the value above them.
    range
        The cells that hold the table, such as `"D2:E10"`.
    keep
        Values or columns that are data, although they look like codes, summaries or gaps.
    """
    file = File(path, sheet, header, separator, decimal, encoding, missing, fill, range, keep)
    return FileFrame.of(load(file, ()), file.origin)


def load(file: File, wanted: Sequence[str]) -> FrameSource:
    """Every column of `file`, when no formula says what they are for."""
    return collected(open_file(file, wanted))
