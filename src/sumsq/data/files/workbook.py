"""Excel and OpenDocument workbooks."""

import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache, partial
from typing import Any
from xml.etree import ElementTree

import numpy as np

from sumsq.data.about import About
from sumsq.data.files.file import File
from sumsq.data.files.grid import CellGrid
from sumsq.data.files.header import SEARCHED_ROWS
from sumsq.data.files.layout import lay_out
from sumsq.data.files.typed import TypedSource
from sumsq.data.names import count_found, folded
from sumsq.data.numbers import is_number
from sumsq.errors import DataError, OptionError, suggest
from sumsq.notes import Option
from sumsq.words import counted, listing, quoted

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_DURATION = re.compile(r"(-?)PT(\d+)H(\d+)M([\d.]+)S")
_FORMULA = re.compile(rb'<c r="(\w+)"([^>]*)><f\b(?:[^>]*/>|[^<]*</f>)(?:<v>([^<]*)</v>)?')
# A time of 24 hours or more that is formatted as a time of day comes as a date in January 1900.
_DAY_ZERO, _FIRST_DATE = datetime(1899, 12, 31), datetime(1900, 2, 1)

# The first and the last cell, each as a row and a column from 0.
Merge = tuple[tuple[int, int], tuple[int, int]]


def open_workbook(file: File, wanted: Sequence[str]) -> TypedSource:
    """The table on the hinted sheet, or else on the one sheet that has the wanted columns."""
    from python_calamine import load_workbook

    with file.opened("a workbook") as stream:
        book = load_workbook(io.BytesIO(content := stream.read()))
        name = _chosen_sheet(book, file, wanted)
        index, archive = book.sheet_names.index(name), _archive(content)
        ods, xlsx = archive("content.xml"), _sheet_xml(archive, index)
        # Finding the merged cells takes calamine a second pass.
        merged = b"mergeCell" in xlsx if xlsx else not ods
        sheet = book.get_sheet_by_name(name, load_merged_cells=merged)
        merges = sheet.merged_cell_ranges if merged else _ods_merges(ods, index)
        grid = _grid(sheet.to_python(skip_empty_area=False), merges)
        unsaved = _unsaved(xlsx, archive("xl/workbook.xml"))

    where = f" of sheet {quoted(name)}" if len(book.sheet_names) > 1 else ""
    table = lay_out(grid, file, wanted, About(file.keep), partial("row {1}{0}".format, where))
    names = {table.rows.left + at + 1: name for name, at in table.positions.items()}
    for cell in reversed(unsaved if table.rows else []):
        row, _, column, _ = File(b"", range=f"{cell}:{cell}").bounds
        if column in names and table.header.number < row <= table.rows.first[-1]:
            table.about.unusable[names[column]] = (
                f"{quoted(names[column])} has a formula with no saved value in cell {cell}{where}. "
                "Open the workbook in a spreadsheet and save it, or take it as it stands with ",
                *(Option("keep", [names[column]]), "."),
            )
    return table


def _chosen_sheet(book: Any, file: File, wanted: Sequence[str]) -> str:
    sheets: list[str] = book.sheet_names
    if file.sheet is not None:
        return _hinted_sheet(file.sheet, sheets, file.name)
    found: dict[str, tuple[int, bool, bool]] = {}
    for each in book.sheets_metadata if len(sheets) > 1 else ():
        sheet = book.get_sheet_by_name(each.name, load_merged_cells=False)
        if rows := _grid(sheet.to_python(nrows=SEARCHED_ROWS + (file.header or 0)), ()):
            # Without names to go by, a sheet with no numbers is taken for notes.
            has_data = bool(wanted) or any(map(is_number, rows.cells.ravel()))
            named = max(count_found(wanted, row) for row in rows.cells.tolist())
            found[each.name] = (named, has_data, each.visible == type(each.visible).Visible)
    most = max(found.values(), default=(0, False, False))
    best = [sheet for sheet, score in found.items() if score == most] or sheets[:1]
    if len(best) == 1:
        return best[0]
    names = listing(map(quoted, best))
    if most[0] == count_found(wanted, wanted):
        finding = f"{'those columns' if wanted else 'data'} on the sheets {names}"
    else:
        finding = f"the sheets {names}, and none has all of {listing(map(quoted, wanted))}"
    choices = [part for sheet in best[:20] for part in (" or ", Option("sheet", sheet))]
    raise DataError(f"{file.name} has {finding}. Choose ", *choices[1:], ".")


def _hinted_sheet(hint: str | int, sheets: Sequence[str], name: str) -> str:
    """A name wins over a position, since the command line gives both as text."""
    text = str(hint)
    close = [sheet for sheet in sheets if folded(sheet) == folded(text)]
    if close and (isinstance(hint, str) or hint > len(sheets)):
        return text if text in close else close[0]
    if text.isdecimal() and 1 <= int(text[:9]) <= len(sheets):
        return sheets[int(text) - 1]
    raise OptionError(
        f"{name} has {counted(len(sheets), 'sheet')}, and no sheet {quoted(text)}. "
        f"{suggest(text, sheets, 'sheets')}"
    )


def _grid(rows: list[list[Any]], merges: Iterable[Merge]) -> CellGrid:
    """The rows that are not blank. A merged value holds for its cells, unless it is a title."""
    cells = np.array(rows or [[]], object)
    for (top, left), (bottom, right) in merges:
        for value in cells[top : top + 1, left : left + 1].ravel():
            over_numbers = set(map(type, cells[top + 1 : top + 2].flat)) == {float}
            if left == right or over_numbers or (cells[top] != "").sum() > (value != ""):
                cells[top : bottom + 1, left : right + 1] = value
    values, shown = cells.ravel().tolist(), lru_cache(typed=True, maxsize=None)(_shown)
    # Numbers are shown to the 15 digits of a spreadsheet.
    text = np.array([f"{v:.15g}" if type(v) is float else shown(v) for v in values], object)
    stored = np.array([v if type(v) is float or type(v) is int else np.nan for v in values], float)
    lines, widths = np.arange(1, len(cells) + 1), np.full(len(cells), cells.shape[1])
    grid = CellGrid(text.reshape(cells.shape), stored.reshape(cells.shape), widths, lines, lines)
    return grid.without_blanks()


def _shown(value: object) -> str:
    if isinstance(value, str):
        if not (value.endswith("S") and (found := _ODS_DURATION.fullmatch(value))):
            return unicodedata.normalize("NFC", value).strip()
        seconds = 3600 * int(found[2]) + 60 * int(found[3]) + float(found[4])
        value = timedelta(seconds=-seconds if found[1] else seconds)
    if isinstance(value, time):
        value = datetime.combine(_DAY_ZERO, value)
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        if not _DAY_ZERO <= moment < _FIRST_DATE:
            return str(moment).removesuffix(" 00:00:00")
        value = moment - _DAY_ZERO
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds()), 3), 60)
        clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return "-" * (value < timedelta()) + clock
    return str(value).lower()


def _ods_merges(content: bytes, index: int) -> Iterator[Merge]:
    """calamine gives merged cells for Excel's formats only."""
    tables = ElementTree.XML(content).findall(f".//{_TABLE}table") if b"-spanned" in content else []
    top = 0
    for row in tables[index].iter(f"{_TABLE}table-row") if tables else ():
        left = 0
        for cell in row:
            down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if down * across > 1:
                yield (top, left), (top + down - 1, left + across - 1)
            left += _count(cell, "columns-repeated")
        top += _count(row, "rows-repeated")


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _archive(content: bytes) -> Callable[[str], bytes]:
    """Reads the members of a zipped workbook. Those that it lacks are empty."""
    archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
    return lambda name: archive.read(name) if archive and name in archive.namelist() else b""


def _sheet_xml(archive: Callable[[str], bytes], index: int) -> bytes:
    if not (book := archive("xl/workbook.xml")):
        return b""
    sheet = ElementTree.XML(book).findall(".//{*}sheet")[index]
    links = ElementTree.XML(archive("xl/_rels/workbook.xml.rels"))
    link = next(each for each in links if each.get("Id") in sheet.attrib.values())
    return archive("xl/" + link.get("Target", "").removeprefix("/xl/"))


def _unsaved(sheet: bytes, book: bytes) -> list[str]:
    """The cells of an xlsx sheet whose formulas were written by a program and never calculated."""
    formulas = _FORMULA.findall(sheet) if b"</f>" in sheet else []
    # XlsxWriter saves 0 for every formula, and asks the spreadsheet to calculate them.
    zeros = b"fullCalcOnLoad" in book and all(value == b"0" for _, _, value in formulas)
    empty = (cell for cell, kind, value in formulas if zeros or not (value or b'"str"' in kind))
    return [cell.decode() for cell in empty]
