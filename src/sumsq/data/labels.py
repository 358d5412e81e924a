"""A column of labels as integer codes.

The codes depend only on the column's values: never on row order, threads or polars' global
categories. That is what lets the same input give the same bits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import polars as pl

from sumsq.arrays import Ints
from sumsq.errors import DataError
from sumsq.threads import in_order

_PIECE = 1 << 17
# So few labels are quicker to look over in Python than in polars.
_FEW_LABELS = 1000


@dataclass(frozen=True, slots=True)
class Coded:
    """Row i holds `labels[lookup[codes[i]]]`, or `labels[codes[i]]` without a lookup.

    A position of -1 is a missing value, and may occur only when there are `gaps`. The labels are
    distinct and may include unused ones; they are sorted unless their order is `declared`.
    """

    codes: Ints
    labels: pl.Series
    lookup: Ints | None = None
    declared: bool = False
    gaps: bool = False

    def take(self, start: int, stop: int) -> Ints:
        """The positions in `labels` of these rows, in a new array."""
        return self.positions(self.codes[start:stop].astype(np.intp))

    def positions(self, codes: Ints) -> Ints:
        """The positions in `labels` that these codes stand for."""
        return codes if self.lookup is None else self.lookup.take(codes)


def encode(column: pl.Series) -> Coded:
    """Code a column of any scalar type."""
    kind = column.dtype
    if isinstance(kind, pl.Enum):
        return encode_enum(column, kind)
    if isinstance(kind, pl.String | pl.Null):
        return encode_text(column.slice, len(column))
    if isinstance(kind, pl.Categorical):
        return _categorical(column, kind)
    if kind.is_numeric() or kind.is_temporal() or kind == pl.Boolean:
        return _sortable(column.fill_nan(None) if kind.is_float() else column)
    raise DataError(
        f"'{column.name}' holds {kind.base_type()} values, which cannot be levels of a factor. "
        "Convert it to text or numbers."
    )


def encode_enum(column: pl.Series, kind: pl.Enum) -> Coded:
    """Code a column of this `kind`, which polars would build afresh if it were asked."""
    codes = _stored(column.to_physical(), len(kind.categories))
    return Coded(codes, kind.categories, declared=True, gaps=column.has_nulls())


def encode_text(piece: Callable[[int, int], pl.Series], rows: int) -> Coded:
    """Code a column of text that `piece(start, length)` gives a piece at a time."""
    if rows <= _FEW_LABELS:
        text = piece(0, rows).to_list()
        labels = sorted(set(text) - {None})
        position = {each: at for at, each in enumerate([None, *labels], -1)}
        codes = np.fromiter(map(position.__getitem__, text), np.int16, rows)
        return Coded(codes, pl.Series(labels, dtype=pl.String), gaps=None in text)
    private = pl.Categorical(pl.Categories.random())
    first, *rest = in_order(lambda at: piece(at, _PIECE).cast(private), range(0, rows or 1, _PIECE))
    return _categorical(pl.concat([first, *rest], rechunk=False) if rest else first, private)


def _categorical(column: pl.Series, kind: pl.Categorical) -> Coded:
    """polars' codes are in order of arrival, and may be shared with other columns."""
    stored = column.to_physical()
    size = cast("int", stored.max() or 0) + 1
    used = used_codes(codes := _stored(stored, size), size)
    if len(used) <= _FEW_LABELS:
        named = dict(sorted((kind.categories[code], code) for code in used.tolist()))
        labels, used = pl.Series(list(named), dtype=pl.String), np.array([*named.values()], int)
    else:
        labels = pl.Series(used, dtype=stored.dtype).cat.to(kind).cast(pl.String)
        order = labels.arg_sort().to_numpy()
        labels, used = labels[order], used[order]
    return Coded(codes, labels, _lookup(used, size), gaps=column.has_nulls())


def tidied(coded: Coded, missing: frozenset[str], *, trim: bool) -> Coded:
    """`coded` without text that is blank or `missing`, and perhaps with the rest trimmed."""
    if coded.labels.dtype != pl.String or not (trim or missing or _may_be_blank(coded.labels)):
        return coded
    if len(coded.labels) <= _FEW_LABELS:
        text = coded.labels.to_list()
        if all(text) and missing.isdisjoint(text) and text == list(map(str.strip, text)):
            return coded
    trimmed = coded.labels.str.strip_chars()
    labels, blank = trimmed if trim else coded.labels, trimmed.is_in(["", *missing])
    if not blank.any() and labels.equals(coded.labels):
        return coded
    return relabelled(coded, labels.set(blank, None))


def _may_be_blank(labels: pl.Series) -> bool:
    """A blank sorts before "!", or after all of ASCII."""
    return not "!" <= str(labels.min()) <= str(labels.max()) < "\x80"


def as_written(singles: pl.Series) -> pl.Series:
    """Float32 as Float64 that reads 0.1, not the 0.10000000149 of its widened value."""
    return singles.cast(pl.String).cast(pl.Float64)


def without_point_zero(labels: pl.Series) -> pl.Series:
    """Whole numbers without the `.0` that pandas writes in a file where some are missing."""
    return labels.str.replace(r"^(-?[0-9]+)\.0$", "$1")


def as_whole_numbers(coded: Coded) -> Coded:
    """`coded` with 1 and 1.0 as one label."""
    if coded.labels.dtype != pl.String or not coded.labels.str.ends_with(".0").any():
        return coded
    return relabelled(coded, without_point_zero(coded.labels))


def relabelled(coded: Coded, labels: pl.Series) -> Coded:
    """`coded` with each label replaced. Equal ones merge, and nulls become missing."""
    if coded.declared:
        kept = labels.drop_nulls().unique(maintain_order=True)
        positions = locate(labels, kept)
    else:
        again = encode(labels)
        kept, positions = again.labels, again.take(0, len(labels))
    lookup = np.append(positions, -1)
    lookup = lookup if coded.lookup is None else lookup[coded.lookup]
    return Coded(coded.codes, kept, lookup, coded.declared, gaps=True)


def unite(parts: Sequence[pl.Series]) -> tuple[pl.Series, list[Ints]]:
    """The sorted union of several sets of labels, and where each set's labels are in it."""
    frames = [part.alias("label").to_frame() for part in parts if len(part)]
    if not frames:
        return parts[0], [np.zeros(0, np.intp) for _ in parts]
    joined = encode(pl.concat(frames, how="vertical_relaxed").to_series())
    positions = joined.take(0, len(joined.codes))
    for part in parts if joined.labels.dtype.is_float() else ():
        if part.dtype.is_integer() and part.cast(pl.Float64).n_unique() < part.n_unique():
            raise DataError(
                f"Labels as long as {part[-1]} are whole numbers in one part of the data and "
                "floats in another, which cannot tell them apart. Store them as text or integers "
                "in all."
            )
    return joined.labels, np.split(positions, np.cumsum([len(part) for part in parts[:-1]]))


def locate(labels: pl.Series, among: pl.Series) -> Ints:
    """The position of each of `labels` in `among`, or -1."""
    union, (wanted, known) = unite([labels, among])
    return _lookup(known, len(union))[wanted]


def _sortable(column: pl.Series) -> Coded:
    """Whole numbers in a short range are their own codes. Other values are looked up."""
    gaps = column.has_nulls()
    if column.dtype.is_integer() and column.count():
        low, high = cast("tuple[int, int]", (column.min(), column.max()))
        if high - low < 4 * len(column) + 4096 and max(-low, high) < 2**63:
            base = 0 if 0 <= low <= 4096 else low
            size = high - base + 1
            codes = _codes(column, size, lambda piece: piece.cast(pl.Int64).to_numpy() - base)
            used = used_codes(codes, size)
            return Coded(codes, pl.Series(used + base), _lookup(used, size), gaps=gaps)
    labels = column.unique().drop_nulls().sort()
    codes = _codes(column, len(labels), labels.search_sorted)
    return Coded(codes, as_written(labels) if labels.dtype == pl.Float32 else labels, gaps=gaps)


def _stored(codes: pl.Series, size: int) -> Ints:
    """polars' own codes. In one chunk they need no copy, and as bytes no narrowing."""
    if not codes.has_nulls() and (codes.n_chunks() == 1 or codes.dtype == pl.UInt8):
        return codes.to_numpy()
    return _codes(codes, size, pl.Series.to_numpy)


def _codes(column: pl.Series, size: int, code: Callable[[pl.Series], Any]) -> Ints:
    """The `code` of each piece, in the narrowest array that holds `size`. Nulls get -1."""
    codes = np.empty(len(column), np.min_scalar_type(-size - 1))

    def fill(start: int) -> None:
        piece, into = column.slice(start, _PIECE), codes[start : start + _PIECE]
        if piece.has_nulls():
            into[:] = -1
            into[piece.is_not_null().to_numpy()] = code(piece.drop_nulls())
        else:
            into[:] = code(piece)

    list(in_order(fill, range(0, len(column), _PIECE)))
    return codes


def _lookup(used: Ints, size: int) -> Ints:
    """For each code below `size`, its position in `used` or -1, and then -1 for the code -1."""
    lookup = np.full(size + 1, -1)
    lookup[used] = np.arange(len(used))
    return lookup


def used_codes(codes: Ints, size: int) -> Ints:
    """The codes below `size` that occur. Most columns show them all in their first rows."""
    seen = np.zeros(size + 1, bool)
    seen[codes[:4096]] = True
    if len(codes) > 4096:
        low = 0 if seen[0] else max(int(codes.min()), 0)
        for start in range(4096, len(codes), _PIECE):
            if seen[low:size].all():
                break
            seen[codes[start : start + _PIECE].astype(np.intp, copy=False)] = True
    return np.flatnonzero(seen[:size])
