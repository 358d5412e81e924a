"""One table of terms, as sumsq makes it through Python and through the command line."""

import json
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any

import sumsq as sq
from benchmarks.agreement import Answer
from benchmarks.contenders import Python, output_of


@dataclass(frozen=True)
class Analysis:
    """A formula and the keywords of `sumsq.anova`, or of `sumsq.manova` for several responses."""

    formula: str
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def multivariate(self) -> bool:
        return self.formula.startswith("cbind")

    def in_python(self, form: str = "polars") -> Python:
        """The call on one form of the sample, such as "pandas_text" or "csv"."""
        table = sq.manova if self.multivariate else sq.anova
        return Python(
            name="sumsq",
            given=attrgetter(form),
            call=lambda data: table(self.formula, data, **self.options),
            answer=terms_answer,
        )

    def on_command_line(self) -> Python:
        """The whole process, on the sample as a CSV file."""
        program = Path(sys.executable).with_name("sumsq")
        flags = [word for name, value in self.options.items() for word in (f"--{name}", value)]
        return Python(
            name="sumsq",
            given=attrgetter("csv"),
            call=lambda path: output_of(
                program, "anova", path, self.formula, *flags, "--format", "json"
            ),
            answer=lambda text: terms_answer(json.loads(text)["rows"]),
        )


def terms_answer(rows: Iterable[Mapping[str, Any]]) -> Answer:
    """The F and its error df for each term of a table."""
    tested = [row for row in rows if row["f"] is not None]
    return {name: {row["term"]: row[name] for row in tested} for name in ("f", "df_error")}


def columns_answer(table: sq.Table) -> Answer:
    """Every column of a table, under its own name."""
    return table.to_polars().to_dict()
