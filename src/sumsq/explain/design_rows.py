"""A few rows of y and X: real ones where the data are short and at hand, or else cell averages."""

from collections.abc import Iterator, Sequence

import numpy as np

from sumsq.arrays import Floats, Ints
from sumsq.data.frames import FrameSource
from sumsq.data.loaded import Loaded
from sumsq.data.pandas_frames import PandasSource
from sumsq.design.coding import CodedDesign
from sumsq.document.blocks import Tabular, TabularColumn
from sumsq.document.inline import Inline
from sumsq.document.text import padded, width
from sumsq.errors import SumsqError
from sumsq.explain.cell_means import DesignCells
from sumsq.explain.wording import short
from sumsq.seam.capabilities import WithinSubjects
from sumsq.seam.model import Model
from sumsq.summary.revisit import Rows
from sumsq.words import counted

# Entries of an inverse, and of a product, below these shares of the largest are rounding.
_INVERSE_NOISE, _PRODUCT_NOISE = 1e-12, 1e-13
_MOST_ROWS_READ = 20_000
_ROWS_IN_FULL, _ROWS_IF_ABRIDGED = 10, 6
_TABLE_WIDTH = 80
# Enough for a 4 × 4 or a 2 × 2 × 2 × 2 factorial.
_MOST_IN_FULL = 16


def short_rows(model: Model) -> Rows | None:
    """Every row, if reading them again costs next to nothing."""
    source = model.dataset.source
    if model.dataset.summarised or isinstance(model, WithinSubjects):
        return None
    local = isinstance(source, FrameSource | PandasSource | Loaded) or source.from_file
    if not local or model.dataset.summary.ledger.read > _MOST_ROWS_READ:
        return None
    try:
        return model.listed_rows()
    except SumsqError:
        return None  # The rows have gone or changed. The summary is still that of the fit.


def sample(coded: CodedDesign, rows: Rows) -> Ints:
    """All the rows of short data, or else a few that lie in different cells where they can."""
    if len(rows) <= _ROWS_IN_FULL:
        return np.arange(len(rows))
    cells = DesignCells.of(coded.design).groups.of[rows.cell]
    # With a cell left out, a column of its interaction would show only zeros.
    filled = len(np.unique(cells))
    count = max(filled, _ROWS_IF_ABRIDGED) if filled <= _MOST_IN_FULL else _ROWS_IF_ABRIDGED
    order = cells.argsort(kind="stable")
    turn = np.arange(len(rows)) - cells[order].searchsorted(cells[order])
    return np.sort(order[turn.argsort(kind="stable")[:count]])


def real_rows(coded: CodedDesign, rows: Rows, chosen: Ints) -> list[Tabular]:
    """The chosen rows of y and X, beside their levels."""
    cells = DesignCells.of(coded.design)
    matrix = np.hstack([coded.encode(rows[at : at + 1]) for at in chosen.tolist()])
    leading = _levels(cells, cells.groups.of[rows.cell[chosen]])
    leading.append(_response(coded, rows.values[-1, chosen]))
    title = "y and X" + _some_of(len(chosen), len(rows), "row")
    return _tables(title, leading, coded.names, matrix)


def cell_rows(coded: CodedDesign) -> list[Tabular]:
    """The average row of y and X in the first few cells."""
    cells, summary = DesignCells.of(coded.design), coded.design.dataset.summary
    chosen = np.arange(len(cells) if len(cells) <= _MOST_IN_FULL else _ROWS_IF_ABRIDGED)
    matrix = _cleaned(cells.rows(chosen), coded.from_working()).T
    counts = cells.groups.sum(summary.counts.astype(float))[chosen]
    means = cells.means[-1, chosen] + summary.origin[-1]
    leading = [
        *_levels(cells, chosen),
        TabularColumn("rows", [f"{count:.0f}" for count in counts]),
        _response(coded, means),
    ]
    average = "weighted average" if coded.design.dataset.recipe.weights else "average"
    title = f"The {average} row of y and X"
    if coded.design.factors:
        title += " in each cell" + _some_of(len(chosen), len(cells), "cell")
    return _tables(title, leading, coded.names, matrix)


def inverse_rows(coded: CodedDesign, rows: Rows, chosen: Ints, inverse: Floats) -> list[Tabular]:
    """The weight of each chosen row's y in each coefficient."""
    sizes = np.abs(inverse)
    inverse = np.where(sizes > _INVERSE_NOISE * sizes.max(1, keepdims=True), inverse, 0)
    response = _response(coded, rows.values[-1, chosen])
    title = "y and X⁺ transposed" + _some_of(len(chosen), len(rows), "row")
    return _tables(title, [response], coded.names, inverse[:, chosen])


def _cleaned(left: Floats, right: Floats) -> Floats:
    """The product, with exact zeros where only rounding is left."""
    product = left @ right
    size = np.abs(left).max(axis=1, keepdims=True) * np.abs(right).max(axis=0)
    return np.where(np.abs(product) > _PRODUCT_NOISE * size, product, 0.0)


def _levels(cells: DesignCells, chosen: Ints) -> list[TabularColumn]:
    pairs = zip(cells.design.factors.values(), cells.levels(chosen), strict=True)
    return [TabularColumn(factor.name, list(levels), numeric=False) for factor, levels in pairs][:4]


def _response(coded: CodedDesign, values: Floats) -> TabularColumn:
    return TabularColumn(f"y: {coded.design.dataset.response_name}", list(map(short, values)))


def _some_of(shown: int, total: int, noun: str) -> str:
    return "" if shown == total else f", for {shown} of the {counted(total, noun)}"


def _tables(
    title: str, leading: list[TabularColumn], names: Sequence[str], matrix: Floats
) -> list[Tabular]:
    """All of a small design's columns, in tables that each fit a terminal; or else the first."""
    parts = _fitting(leading, names, matrix)
    first = next(parts)
    if len(first) < len(names) and len(names) > _MOST_IN_FULL:
        title += f" (the first {len(first)} of {len(names):,} columns)"
        return [Tabular(title, [*leading, *first, TabularColumn("...", ["..."] * matrix.shape[1])])]
    further = (Tabular("The same rows, further columns", [*leading, *part]) for part in parts)
    return [Tabular(title, [*leading, *first]), *further]


def _fitting(
    leading: list[TabularColumn], names: Sequence[str], matrix: Floats
) -> Iterator[list[TabularColumn]]:
    """The matrix's columns, cut wherever they would pass the edge."""
    room = _TABLE_WIDTH - _span(leading) - (len("  ...") if len(names) > _MOST_IN_FULL else 0) + 2
    part: list[TabularColumn] = []
    for name, values in zip(names, matrix, strict=True):
        column = TabularColumn(name, list(map(short, values)))
        if len(part) >= 2 and _span([*part, column]) > room:
            yield part
            part = []
        part.append(column)
    yield part


def _span(columns: Sequence[TabularColumn]) -> int:
    return sum(width(padded(each, Inline())[0]) + 2 for each in columns)
