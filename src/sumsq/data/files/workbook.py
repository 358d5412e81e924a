"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import polars as pl

from sumsq.data.files.columns import Columns
from sumsq.data.files.file import File
from sumsq.data.files.footer import without_footer
from sumsq.data.files.header import (
    FOOTER_ROWS,
    SAMPLE_ROWS,
    SEARCHED_ROWS,
    Row,
    find_header,
    is_units,
    names_found,
)
from sumsq.data.files.typed import Chunk, Dtypes, TypedSource
from sumsq.data.names import folded
from sumsq.data.numbers import is_number
from sumsq.errors import DataError, OptionError, suggest
from sumsq.words import counted, listing, quoted

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_KIND = "a workbook"
_ROW = "row"


def open_workbook(file: File, wanted: Sequence[str]) -> TypedSource:
    """The table on the hinted sheet, or else on the one sheet that has the wanted columns."""
    import fastexcel

    file.allow_hints(_KIND, "sheet", "header", "decimal")
    with file.opened() as stream, file.parsing(_KIND):
        book = fastexcel.read_excel(stream.read())
        sheet = _chosen_sheet(book, file, wanted)
        text = _text(book, sheet)
        # Only a true number, unlike digits typed as text, also reads as a boolean.
        numbers, flags = _cells(book, sheet, "float"), _cells(book, sheet, "boolean")
    stored = [n.set(f.is_null(), None) for n, f in zip(numbers, flags, strict=True)]

    where = f" of sheet {quoted(sheet)}" if len(book.sheet_names) > 1 else ""
    first = _rows(text.head(SEARCHED_ROWS + (file.header or 0)))
    index, names = find_header(first, wanted, file.header, file.name)
    header = first[index]
    repeats = pl.all_horizontal(
        pl.nth(i + 1).fill_null("") == c for i, c in enumerate(header.cells)
    )
    body = text.filter(pl.col(_ROW) > header.number, ~repeats)
    if body.height and is_units(_rows(body.head(1))[0]):
        body = body.slice(1)
    rows = _SheetRows(body, stored, where).without_footer()
    sample = _rows(rows.text.head(SAMPLE_ROWS))
    columns = Columns.under(names, sample, file.missing_spellings)
    return TypedSource(columns, rows, file.decimal)


@dataclass(frozen=True)
class _SheetRows:
    """`text` is each row's number and then its cells; `stored` covers every row of the sheet."""

    text: pl.DataFrame
    stored: Sequence[pl.Series]
    where: str

    def place(self, number: int) -> str:
        return f"row {number}{self.where}"

    def chunks(self, dtypes: Dtypes) -> Iterator[Chunk]:
        numbers = self.text.get_column(_ROW)
        stored = {position: self.stored[position].gather(numbers - 1) for position in dtypes}
        cells = {p: _shown(self.text.to_series(p + 1), stored[p]) for p in dtypes}
        yield Chunk(cells, numbers.to_list(), stored)

    def without_footer(self) -> "_SheetRows":
        first = _rows(self.text.head(SAMPLE_ROWS))
        last = first if len(first) == self.text.height else _rows(self.text.tail(FOOTER_ROWS))
        width = sum(column.null_count() < self.text.height for column in self.text) - 1
        notes = len(last) - len(without_footer(last, first, width, self.place))
        return _SheetRows(self.text.head(self.text.height - notes), self.stored, self.where)


def _chosen_sheet(book: "ExcelReader", file: File, wanted: Sequence[str]) -> str:
    sheets = book.sheet_names
    if file.sheet is not None:
        return _hinted_sheet(file.sheet, sheets, file.name)
    if len(sheets) == 1:
        return sheets[0]
    found: dict[str, tuple[int, bool]] = {}
    for sheet in sheets:
        if rows := _rows(_text(book, sheet, SEARCHED_ROWS + (file.header or 0))):
            # Without names to go by, a sheet with no numbers is taken for notes.
            has_data = bool(wanted) or any(is_number(cell) for row in rows for cell in row.cells)
            found[sheet] = (max(names_found(row, wanted) for row in rows), has_data)
    most = max(found.values(), default=(0, False))
    best = [sheet for sheet, score in found.items() if score == most] or sheets[:1]
    if len(best) == 1:
        return best[0]
    names = listing(map(quoted, best))
    if most[0] == len({folded(name) for name in wanted}):
        finding = f"{'those columns' if wanted else 'data'} on the sheets {names}"
    else:
        finding = f"the sheets {names}, and none has all of {listing(map(quoted, wanted))}"
    raise DataError(f"{file.name} has {finding}. Choose one with sheet=.")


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


def _cells(
    book: "ExcelReader",
    sheet: str,
    dtype: Literal["string", "float", "boolean"],
    count: int | None = None,
) -> pl.DataFrame:
    """The sheet from its very first row, so that positions are row numbers."""
    loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=count, dtypes=dtype)
    return loaded.to_polars()


def _text(book: "ExcelReader", sheet: str, count: int | None = None) -> pl.DataFrame:
    """The number and the trimmed cells of each row that is not blank."""
    cells = _cells(book, sheet, "string", count)
    if not cells.width:
        return pl.DataFrame(schema={_ROW: pl.UInt32})
    # A date is stored with a time, and a time with a date.
    shown = pl.all().str.normalize("NFC").str.strip_chars()
    shown = shown.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    shown = shown.str.replace(r"^1899-12-3[01] (\d\d:\d\d:\d\d)", "$1").replace("", None)
    filled = pl.any_horizontal(pl.exclude(_ROW).is_not_null())
    return cells.select(shown).with_row_index(_ROW, offset=1).filter(filled)


def _rows(text: pl.DataFrame) -> list[Row]:
    return [Row(number, [cell or "" for cell in cells]) for number, *cells in text.iter_rows()]


def _shown(text: pl.Series, stored: pl.Series) -> pl.Series:
    """Numbers at the 15 digits that a spreadsheet shows; as text they were cut to 9 decimals."""
    cut = (text.cast(pl.Float64, strict=False) != stored).arg_true()
    if cut.is_empty():
        return text
    return text.clone().scatter(cut, [f"{value:.15g}" for value in stored.gather(cut).to_list()])
