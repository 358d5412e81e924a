"""From a grid of cells to a table: the rows that are observations, and the columns' names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from statistics import mode

import numpy as np

from sumsq.data.about import About
from sumsq.data.files.file import File
from sumsq.data.files.grid import CellGrid
from sumsq.data.files.header import Header, find_header
from sumsq.data.files.several_tables import later_titles, refuse_side_tables
from sumsq.data.files.summaries import without_footnotes, without_summaries
from sumsq.data.files.typed import TypedSource
from sumsq.data.names import find_column
from sumsq.data.numbers import Place, mostly_numbers
from sumsq.errors import DataError
from sumsq.notes import Note, Option, Part
from sumsq.words import counted, listing, quoted

# Labels that are written once: a group may have a single row, but this share must have more.
_LEAST_ABOVE_BLANKS = 0.6


def lay_out(
    grid: CellGrid,
    file: File,
    wanted: Sequence[str],
    about: About,
    line: Place,
    separator: str = "",
    *,
    whole: bool = True,
    row_names: bool = False,
) -> TypedSource:
    """The table in a grid that is `whole`, or is a long file's start. It may have `row_names`."""
    grid = grid.cropped(*file.bounds) if file.range or not separator else grid
    header = find_header(grid, wanted, file)
    rows = grid[header.end :]
    usual = mode(rows.widths[rows.widths > 1].tolist() or [len(header.names)])
    if row_names and usual == len(header.names) + 1:
        regular = rows.cells[rows.widths == usual]
        if any(regular[:, usual - 1]) and len(set(regular[:, 0])) == len(regular):
            header = replace(header, names=["", *header.names])
    titles = frozenset(filter(None, grid.cells[: header.top].ravel()))
    header = replace(header, usual=max(usual, header.width), titles=titles, chosen=bool(file.range))
    rows = observations(rows, header, rows, line, ending=whole)
    if header.of_numbers:
        where = line(grid.first[header.top + 1])
        remedy = ("If they are an observation, name one of them in ", Option("keep"), ".")
        fact = f"Took the numbers in {where} as part of the header."
        about.notes[where] = Note("reading", fact, remedy)
    if skipped := listing(line(grid.first[at]) for at in header.described):
        fact = f"Skipped the descriptions of the columns in {skipped}."
        about.notes[skipped] = Note("reading", fact)
    if not file.range and not all(header.names):
        refuse_side_tables(header, rows, wanted, file)
    rows = without_summaries(rows, about, line) if whole else rows
    table = TypedSource(file, header, rows, line, separator, from_file=True, about=about)
    headings = _headings(table, wanted)
    copies, positions = Counter(headings.values()), dict[str, int]()
    for position, name in headings.items():
        # Every copy of a name is numbered, so that the bare name picks none of them.
        if copies[name] > 1:
            shared = about.replicates.setdefault(name, [])
            name = f"{name}_{len(shared) + 1}"
            while name in copies or name in positions:
                name += "_"
            shared.append(name)
        positions[name] = position
    for name in file.fill:
        at = positions[find_column(name, list(positions))]
        above = np.maximum.accumulate(np.arange(len(rows)) * rows.filled[:, at])
        rows.cells[:, at] = rows.cells[above, at]
    table = replace(table, positions=positions)
    about.written_once = partial(_written_once, table)
    about.header = [line(header.number + at) for at in range(len(header.typed))]
    for at in range(header.top):
        about.above.append((line(grid.first[at]), " ".join(filter(None, grid.row(at)))))
    return table


def observations(
    rows: CellGrid, header: Header, sample: CellGrid, line: Place, *, ending: bool = False
) -> CellGrid:
    """`rows` without comments, repeats of the header and its title, or an `ending` of footnotes.

    A row of another length than usual has its values in the wrong columns, and is an error.
    """
    width, usual = header.width, header.usual
    repeats = np.zeros(len(rows), bool)
    for cells in header.typed:
        same = rows.cells[:, 0] == cells[0]
        same[same] = (rows.cells[same, : len(cells)] == np.array(cells, object)).all(axis=1)
        repeats |= same
    if width > 1:
        repeats |= later_titles(header, rows, repeats, line)
    rows = rows.only(~repeats)
    rows = without_footnotes(rows, sample, width) if ending else rows
    fits = (rows.widths == usual) & ~rows.cells[:, len(header.names) :].astype(bool).any(axis=1)
    if fits.all():
        return rows
    # An empty extra field may be the last column, pushed along by a stray separator.
    last_is_filled = sample.filled[sample.widths == usual, width - 1].all()
    padded = (rows.widths >= width) & ((rows.widths < usual) | last_is_filled)
    fits |= padded & ~rows.filled[:, width:].any(axis=1)
    for at in np.flatnonzero(~fits).tolist():
        if not (cells := rows.row(at))[0].startswith("# "):
            remedy: tuple[Part, ...] = (
                "Put quotes around a value that holds the separator, such as a decimal comma, ",
                *("or give ", Option("separator"), " or ", Option("header"), "."),
            )
            if len(cells) < width:
                remedy = ("Give the row a field for each column, empty where it has no value.",)
            raise DataError(
                f"The header has {counted(width, 'field')}, but {line(rows.first[at])} has "
                f"{len(cells)}: {quoted(' | '.join(cells))}. ",
                *remedy,
            )
    return rows[fits]


def _written_once(table: TypedSource, name: str, as_labels: bool) -> bool:
    """Whether each label of a column stands above blanks, and differs from the one before."""
    at = table.positions.get(name)
    # Numbers above blanks may be sparse measurements, unless they head the rows.
    if at is None or not (as_labels or (at == 0 and len(table.values(at)) > 1)):
        return False
    if all(cells := table.sample.column(at)) or not cells[0]:
        return False
    labels = list(filter(None, cells))
    above_blanks = sum(bool(cell) and not below for cell, below in pairwise(cells))
    changing = all(first != second for first, second in pairwise(labels))
    return changing and above_blanks >= _LEAST_ABOVE_BLANKS * len(labels)


def _headings(table: TypedSource, wanted: Sequence[str]) -> dict[int, str]:
    """The name over each column. A blank over numbers continues the name on its left."""
    names, sample, headings = table.header.names, table.sample, dict[int, str]()
    for at, name in enumerate(names):
        own = f"column_{at + 1}"
        twin = at and name == names[at - 1] and sample.column(at) == sample.column(at - 1)
        if twin and not mostly_numbers(table.values(at)):
            continue  # One column of labels, merged over two.
        if name or not any(names[:at]):
            if name or any(sample.column(at)):
                headings[at] = name.replace("\n", " ") or own
        elif any(sample.column(at)):
            values, left = table.values(at), table.values(at - 1)
            numeric = at - 1 in headings and mostly_numbers(values) and mostly_numbers(left)
            # A few numbers beside the last column are more often sums than replicates.
            many = 2 * len(values) >= len(left) or "" in names[1:at] or any(names[at:])
            headings[at] = headings[at - 1] if numeric and many else own
            if numeric and not many and own not in wanted:
                where = sample.address(table.header.number, at)
                fact = f"The numbers under {where} have no name, and are the column {quoted(own)}."
                table.about.notes[own] = Note("reading", fact)
    first, distinct = min(headings), len(set(headings.values())) == len(headings)
    unnamed = not names[first] and distinct and headings[first] not in wanted
    if unnamed and _numbers_rows(table, first, list(headings)):
        del headings[first]
    return headings


def _numbers_rows(table: TypedSource, at: int, columns: Sequence[int]) -> bool:
    """Whether a column has the row numbers that R and pandas write, with gaps after a filter.

    Beside nothing but measurements, numbers that are mostly gaps are times, doses or ids.
    """
    cells = table.sample.column(at)
    if not all(cell.isascii() and cell.isdigit() and len(cell) < 19 for cell in cells):
        return False
    if ((steps := np.diff(list(map(int, cells)))) <= 0).any():
        return False
    labelled = (not mostly_numbers(table.values(each)) for each in columns if table.values(each))
    return bool(2 * np.count_nonzero(steps == 1) >= len(steps)) or any(labelled)
