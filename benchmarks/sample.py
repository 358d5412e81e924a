"""One data set, in each form that a contender may want. A form is made on first use, untimed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import polars as pl


@dataclass(frozen=True, eq=False)
class Sample:
    """`folder` takes the files of this data set, and goes when it does."""

    polars: pl.DataFrame
    folder: Path

    @property
    def factors(self) -> list[str]:
        return [name for name, kind in self.polars.schema.items() if kind == pl.Enum]

    @cached_property
    def polars_text(self) -> pl.DataFrame:
        return self.polars.cast(dict.fromkeys(self.factors, pl.String))

    @cached_property
    def pandas(self) -> pd.DataFrame:
        frame = self.polars.to_pandas()
        return frame.assign(**{name: frame[name].cat.as_unordered() for name in self.factors})

    @cached_property
    def pandas_text(self) -> pd.DataFrame:
        return self.polars_text.to_pandas()

    @cached_property
    def csv(self) -> Path:
        self.polars.write_csv(path := self.folder / "data.csv")
        return path

    @cached_property
    def parquet(self) -> Path:
        self.polars_text.write_parquet(path := self.folder / "data.parquet")
        return path


@contextmanager
def sampled(make: Callable[[], pl.DataFrame]) -> Iterator[Sample]:
    with TemporaryDirectory(prefix="sumsq-benchmark-") as folder:
        yield Sample(make().rechunk(), Path(folder))
