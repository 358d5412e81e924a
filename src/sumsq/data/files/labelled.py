"""SPSS, Stata and SAS files, whose value labels name and order the levels of a factor."""

import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import polars as pl

from sumsq.data.files.file import File
from sumsq.data.frames import FrameSource, row_number
from sumsq.data.numbers import missing_as_null
from sumsq.data.source import Batch
from sumsq.errors import DataError
from sumsq.words import label, quoted

Package = Literal["sav", "dta", "sas7bdat"]
_KINDS = {"sav": "an SPSS file", "dta": "a Stata file", "sas7bdat": "a SAS file"}

# A scale labelled only at its ends, or a measurement with a labelled code, stays numeric.
_LEAST_LABELLED_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class LabelledSource:
    """`codes` is the data as stored; `labelled` has an Enum for each column with value labels."""

    codes: pl.DataFrame
    labelled: Mapping[str, pl.Series]
    factors: frozenset[str]
    from_file = True

    @property
    def names(self) -> Sequence[str]:
        return self.codes.columns

    def is_numeric(self, name: str) -> bool:
        return name not in self.factors and self.codes.get_column(name).dtype.is_numeric()

    def batches(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        for batch in FrameSource(self.codes).batches(numbers, labels):
            named = {name: self.labelled.get(name, codes) for name, codes in batch.labels.items()}
            yield Batch(batch.numbers, named, batch.height)

    def place(self, row: int) -> str:
        return row_number(row)


def open_labelled(file: File, package: Package) -> LabelledSource:
    """The table in a statistics package's file, with its own missing-value codes as missing."""
    file.allow_hints(_KINDS[package], "encoding")
    codes, value_labels = _read(file, package)
    codes = missing_as_null(codes.lazy().fill_nan(None), file.missing_spellings).collect()
    labelled, factors = {}, set()
    for name, labels in value_labels.items():
        column = codes.get_column(name)
        used = column.drop_nulls().unique().sort().to_list()
        if known := sum(code in labels for code in used):
            labelled[name] = _levels(column, used, labels)
            if known > _LEAST_LABELLED_SHARE * len(used):
                factors.add(name)
    return LabelledSource(codes, labelled, frozenset(factors))


def _read(file: File, package: Package) -> tuple[pl.DataFrame, dict[str, dict[Any, str]]]:
    try:
        import pyreadstat
    except ImportError:
        raise DataError(
            f"{file.name} is {_KINDS[package]}, which needs one more package to read: "
            "pip install pyreadstat"
        ) from None
    options: dict[str, Any] = {"output_format": "polars", "encoding": file.encoding}
    catalog = _catalog(file) if package == "sas7bdat" else None
    with file.opened() as stream, file.parsing(_KINDS[package]):
        frame, about = getattr(pyreadstat, f"read_{package}")(io.BytesIO(stream.read()), **options)
        if catalog is None:
            return frame, about.variable_value_labels
        formats = pyreadstat.read_sas7bcat(catalog, **options)[1].value_labels
    return frame, {name: formats[f] for name, f in about.variable_to_label.items() if f in formats}


def _catalog(file: File) -> Path | None:
    """SAS keeps value labels in a file of their own, beside the data."""
    paths = [p.with_name(f"{stem}.sas7bcat") for p in file.paths for stem in (p.stem, "formats")]
    return next((path for path in paths if path.is_file()), None)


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
