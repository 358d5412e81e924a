"""Numbers as people type them: `1234.5`, `1,234.5`, `1.234,5`, `1 234,5`, `−3e-2`.

A column has one decimal mark. Most values show which it is; `1,234` alone does not.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import polars as pl

from sumsq.arrays import Floats
from sumsq.data.numbered import amounts
from sumsq.errors import DataError
from sumsq.notes import Option
from sumsq.words import quoted

Place = Callable[[int], str]
TEXT = pl.String | pl.Categorical | pl.Enum

_ERRORS = "N/A DIV/0! VALUE! REF! NAME? NUM! NULL! SPILL! CALC! NV WERT! BEZUG! ZAHL! VALEUR!"
# In a text file or a workbook, which has no missing value of its own.
MISSING_LABELS = frozenset({"", "NA", *(f"#{error}" for error in _ERRORS.split())})
MISSING_NUMBERS = frozenset({"nan", "-nan", "n/a", "null", ".", *map(str.lower, MISSING_LABELS)})

# So many values nearly always include one that shows the decimal mark.
SHOWING_VALUES = 50
# Past this many different amounts such as `$4.20`, a column is not a set of labels.
_MOST_AMOUNT_LABELS = 12

_MINUS_SIGNS = "−–"
_ONLY_NUMBERS = "A response, a weight or a function's argument must be numbers."
_SPACERS = " '’\u00a0\u2009\u202f"
_OTHER_MARK = {".": ",", ",": "."}
_MARK_NAMES = {".": "point", ",": "comma"}


def _grammar(decimal: str) -> str:
    """The numbers written with this decimal mark, in a syntax that `re` and polars share."""
    sign, mark, other = f"[-+{_MINUS_SIGNS}]?", f"[{decimal}]", f"[{_OTHER_MARK[decimal]}]"
    whole = [
        "[0-9]+",
        f"[1-9][0-9]{{0,2}}(?:{other}[0-9]{{3}})+",
        f"[1-9][0-9]{{0,2}}(?:[{_SPACERS}][0-9]{{3}})+",
    ]
    if decimal == ".":
        whole.append("[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # lakhs and crores
    digits = f"(?:(?:{'|'.join(whole)})(?:{mark}[0-9]*)?|{mark}[0-9]+)"
    return f"{sign}(?:{digits}(?:[eE]{sign}[0-9]+)?|(?i:inf|infinity))"


_GRAMMARS = {mark: _grammar(mark) for mark in ".,"}
_MATCHES = {mark: re.compile(grammar).fullmatch for mark, grammar in _GRAMMARS.items()}
_DROPPED = dict.fromkeys(_SPACERS + ".,", "") | dict.fromkeys(_MINUS_SIGNS, "-")
_REPLACEMENTS = {mark: _DROPPED | {mark: "."} for mark in ".,"}
_TRANSLATIONS = {mark: str.maketrans(each) for mark, each in _REPLACEMENTS.items()}
_UNITS = "%‰$€£¥₹ \u00a0\u202f"


def is_number(value: str) -> bool:
    """Whether a trimmed value is a number under either decimal mark."""
    return bool(_MATCHES["."](value) or _MATCHES[","](value))


def is_excluded(value: str) -> bool:
    """Whether a trimmed value is a number with the star by which Prism excludes it."""
    return value.endswith("*") and is_number(value[:-1].rstrip())


def is_amount(value: str) -> bool:
    """Whether a trimmed value is a number with a percent or currency sign."""
    bare = value.lstrip("-").strip(_UNITS)
    return bare != value.lstrip("-") and is_number(bare)


def is_missing(value: str) -> bool:
    """Whether a trimmed value spells a missing number."""
    return value.lower() in MISSING_NUMBERS


def present(cells: Iterable[str], missing: Sequence[str]) -> list[str]:
    """The trimmed cells that are not missing or excluded."""
    kept = [cell for cell in cells if cell.lower() not in MISSING_NUMBERS and cell not in missing]
    return [cell for cell in kept if not is_excluded(cell)] if "*" in "".join(kept) else kept


def mostly_numbers(values: Sequence[str]) -> bool:
    """Whether most values are numbers, so that the others are mistakes rather than labels."""
    # The first half usually settles it, which counts in a wide table.
    half = set(values[: len(values) // 2 + 1])
    if half and all(map(is_number, half)) and not all(map(str.isdigit, half)):
        return True
    numbers = set(filter(is_number, set(values)))
    if 2 * sum(map(numbers.__contains__, values)) > len(values):
        padded = any(number[0] == "0" and len(number) > 1 for number in numbers)
        return not (padded and all(map(str.isdigit, numbers)))
    return sum(map(is_amount, set(values))) > _MOST_AMOUNT_LABELS


def looks_numeric(text: pl.Series) -> pl.Series:
    """Which values are numbers. None is, in a column of zero-padded ids such as `007`."""
    text = text.cast(pl.String).str.strip_chars()
    found = text.cast(pl.Float64, strict=False).is_not_nan().fill_null(False)
    if not found.all():
        found = text.str.contains(f"^(?:{'|'.join(_GRAMMARS.values())})$").fill_null(False)
    numbers = text.filter(found)
    padded = numbers.str.contains("^0[0-9]").any() and numbers.str.contains("^[0-9]+$").all()
    return found & (not padded)


def mark_shown(values: Iterable[str]) -> str | None:
    """The decimal mark of the first value that can be read in only one way."""
    for value in map(str.strip, values):
        point, comma = _MATCHES["."](value), _MATCHES[","](value)
        if bool(point) != bool(comma):
            return "." if point else ","
    return None


def parse_numbers(
    text: pl.Series,
    name: str,
    place: Place,
    decimal: str | None = None,
    guess: bool = True,
    *,
    among_numbers: bool = False,
) -> pl.Series:
    """`text` as correctly rounded floats, null where missing. Any other text is an error.

    Without `decimal` the column may `guess` its own mark; `1.234` alone then has a decimal point.
    It is `among_numbers` if the column has others that are not in `text`.
    """
    if decimal is None:
        marked = text.str.contains(r",|\..*\." if guess else "[.,]").arg_true()
        decimal = mark_shown(text.drop_nulls()) if guess and len(marked) else None
        for row in (row for row in marked if not decimal and is_number(text[row].strip())):
            value = text[row].strip()
            raise DataError(
                f"{quoted(name)} has {quoted(value)} in {place(row)}, which could mean "
                f"{plain(value, '.')} or {plain(value, ',')}. Give the decimal mark: ",
                *(Option("decimal", "."), " or ", Option("decimal", ","), "."),
            )
    values = _converted(text, decimal := decimal or ".")
    if values.null_count() > text.null_count():
        rest = text.str.strip_chars().set(values.is_not_null(), None)
        for row in (~rest.str.to_lowercase().is_in(list(MISSING_NUMBERS))).arg_true():
            raise _stray(name, place(row), rest[row], decimal, among_numbers or values.count() > 0)
    return without_missing(values, ())


def loose_numbers(cells: list[str] | pl.Series) -> Floats:
    """The numbers among some cells, with NaN for the others."""
    decimal = mark_shown(islice(filter(None, cells), SHOWING_VALUES)) or "."
    return _converted(pl.Series(cells, dtype=pl.String), decimal).to_numpy()


def bare_numbers(cells: pl.Series, decimal: str | None) -> pl.Series:
    """The numbers with no padding or thousands separators, and with no `decimal` the whole ones."""
    if cells.dtype == pl.String and not decimal:
        cells = cells.cast(pl.Int64, strict=False)
    if cells.dtype == pl.String and decimal == ",":
        # Doubling a point spoils the value, so that `1.234` is never taken with a decimal point.
        cells = cells.str.replace_many([".", ","], ["..", "."])
    return cells.cast(pl.Float64, strict=False)


def _converted(text: pl.Series, decimal: str) -> pl.Series:
    """The numbers that are written with this decimal mark, and null for all else."""
    values = bare_numbers(text, decimal)
    if values.null_count() == text.null_count():
        return values
    rest = text.set(values.is_not_null(), None).str.extract(rf"^\s*({_GRAMMARS[decimal]})\s*$")
    rest = rest.str.replace_many(_REPLACEMENTS[decimal])
    return values.fill_null(rest.cast(pl.Float64, strict=False))


def trimmed(text: pl.Series, missing: Iterable[str]) -> pl.Series:
    """`text` without padding, and with null for the `missing` spellings."""
    text = text.str.strip_chars()
    return text.set(text.is_in(list(missing)), None)


def without_missing(values: pl.Series, missing: Sequence[str]) -> pl.Series:
    """`values` with null for NaN and for those in `missing`."""
    # A sum finds NaN for a small part of the overhead of `is_nan`, which counts in a wide table.
    if values.dtype.is_float() and math.isnan(values.sum()):
        values = values.fill_nan(None)
    return missing_as_null(values.to_frame().lazy(), missing).collect()[:, 0] if missing else values


def missing_as_null(frame: pl.LazyFrame, missing: Sequence[str]) -> pl.LazyFrame:
    """A frame with null for the values in `missing`, where -999 also covers -999.0."""
    codes = [float(plain(code, mark_shown([code]) or ".")) for code in missing if is_number(code)]
    kept = []
    for index, dtype in enumerate(frame.collect_schema().dtypes() if missing else ()):
        column = pl.nth(index)
        if dtype.is_numeric():
            # In single precision -99.9 is another number.
            exact = pl.Series(codes, dtype=dtype if dtype.is_float() else pl.Float64).to_list()
            kept.append(pl.when(~column.cast(pl.Float64).is_in(exact)).then(column))
        elif isinstance(dtype, TEXT):
            text = column.cast(pl.String).str.strip_chars()
            kept.append(pl.when(~text.is_in(list(missing))).then(column))
    return frame.with_columns(kept) if kept else frame


def plain(value: str, decimal: str | None = None) -> str:
    """A number with a decimal point and no thousands separators; other text as it is."""
    decimal = decimal or mark_shown([value]) or ("," if "," in value else ".")
    return value.translate(_TRANSLATIONS[decimal]) if _MATCHES[decimal](value) else value


def _stray(name: str, where: str, value: str, decimal: str, among_numbers: bool) -> DataError:
    finding = f"{quoted(name)} has {quoted(value)} in {where}"
    if is_number(value):
        return DataError(
            f"{finding}, but is read with a decimal {_MARK_NAMES[decimal]}. Write the whole column "
            "with one decimal mark, or give ",
            *(Option("decimal", _OTHER_MARK[decimal]), "."),
        )
    if not among_numbers and (value[0].isalpha() or not any(map(str.isdigit, value))):
        (score,) = amounts([value]) or [1.0]
        return DataError(
            f"{finding}, which is not a number. If these are ordered answers, give each a score, "
            "as in ",
            Option("levels", {name: {value: int(score) if score.is_integer() else score}}),
            ". If this one marks a missing value, read the file with ",
            *(Option("missing", [value]), f". {_ONLY_NUMBERS}"),
        )
    fix = "Remove the percent or currency signs" if is_amount(value) else "Correct it"
    typed = name if name.replace(".", "_").isidentifier() else f"`{name}`"
    labels = f"For a predictor that holds labels, write factor({typed})."
    labels = labels if among_numbers else _ONLY_NUMBERS
    return DataError(
        f"{finding}, which is not a number. {fix}, or read the file with ",
        *(Option("missing", [value]), f" if it marks a missing value. {labels}"),
    )
