"""The data file, the hints for reading it, and the stacking of a wide sheet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated

import sumsq as sq
from sumsq.cli.declaring import argument, option
from sumsq.cli.streams import read_input
from sumsq.cli.values import given, items, refuse
from sumsq.data.files import File
from sumsq.data.sources import Data, open_source

_hint = partial(option, section="Reading the file")
_wide = partial(option, section="Wide sheets")


@dataclass(frozen=True)
class Input:
    """Where the data come from."""

    file: Annotated[
        str, argument("FILE", "CSV, text, xlsx, Parquet, SPSS, Stata or SAS; - for standard input.")
    ]
    sheet: Annotated[str | None, _hint("NAME", "The sheet of a workbook, or its number.")] = None
    header: Annotated[int | None, _hint("N", "The row of column names, counting from 1.")] = None
    separator: Annotated[str | None, _hint("MARK", "Between fields, such as ';' or tab.")] = None
    decimal: Annotated[str | None, _hint("MARK", "The decimal mark: '.' or ','.")] = None
    encoding: Annotated[str | None, _hint("NAME", "Such as utf-8 or cp1252.")] = None
    missing: Annotated[list[str] | None, _hint("LIST", "More marks of a missing value.")] = None
    stack: Annotated[
        list[str] | None, _wide("COLUMNS", "Stack these columns, or a pattern such as 'pre*'.")
    ] = None
    names: Annotated[
        list[str] | None, _wide("LIST", "The new factor or factors. Default: name.")
    ] = None
    values: Annotated[str | None, _wide("NAME", "The new response. Default: value.")] = None
    sep: Annotated[str | None, _wide("MARK", "Split each column's name among the --names.")] = None
    row: Annotated[
        str | None, _wide("NAME", "A new column that numbers the rows, for --subject.")
    ] = None

    @cached_property
    def data(self) -> Data:
        """What to fit. A pipe is read once, however many models use it."""
        if (columns := items("stack", self.stack)) is None:
            refuse(
                "goes with --stack.",
                names=self.names,
                values=self.values,
                sep=self.sep,
                row=self.row,
            )
            return self._file
        options = given(
            names=items("names", self.names), values=self.values, sep=self.sep, row=self.row
        )
        return sq.stack(self._file, columns, **options)

    @property
    def paths(self) -> tuple[Path, ...]:
        """The files that no output may replace."""
        return input_files(self.file)

    def columns(self, wanted: Sequence[str]) -> Sequence[str]:
        """The names of the columns. The `wanted` ones show which row is the header."""
        return open_source(self.data, wanted, every_column=True).names

    @cached_property
    def _file(self) -> File:
        hints = File(
            self.file,
            sheet=self.sheet,
            header=self.header,
            separator=self.separator,
            decimal=self.decimal,
            encoding=self.encoding,
            missing=items("missing", self.missing),
        )
        if self.file == "-":
            return replace(hints, path=read_input())
        first = hints.parts()[0]
        return first if isinstance(first.path, bytes) else hints


def input_files(name: str) -> tuple[Path, ...]:
    """The files behind a name. Standard input may be redirected from one."""
    return (Path("/dev/stdin"),) if name == "-" else File(name).paths
