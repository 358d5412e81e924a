"""What the tests on ranks share: the values before ranking, the table of terms, its working."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sumsq.arrays import Floats
from sumsq.design.working import Design
from sumsq.document.blocks import Block, Equation, Section
from sumsq.errors import whole_number
from sumsq.families.linear.model import fit_linear
from sumsq.families.ranks.ranking import midranks, pseudo_ranks
from sumsq.families.ranks.wording import RankWording
from sumsq.families.repeated.model import fit_repeated
from sumsq.families.repeated.subjects import Subjects
from sumsq.inference.terms import term_tests
from sumsq.inference.testing import f_columns
from sumsq.notes import Note
from sumsq.seam.capabilities import Alternatives, Medians, OwnStatistic
from sumsq.seam.estimates import TermTest
from sumsq.seam.model import Model
from sumsq.summary.dataset import Dataset
from sumsq.summary.revisit import Rows, gather
from sumsq.tables import Method, Table
from sumsq.tables.numbers import degrees, number, p_clause
from sumsq.words import listing


@dataclass(frozen=True, eq=False)
class RankModel(Medians, OwnStatistic, Alternatives):
    """`dataset` has the ranks for its response.

    With `subjects`, each row is a subject's mean in a within cell: one of `values`, ranked as
    `scores`. Otherwise the rows are read again when they are needed.
    """

    dataset: Dataset
    design: Design
    measured: Dataset
    _: KW_ONLY
    subjects: Subjects | None = None
    values: Floats | None = None
    scores: Floats | None = None

    # Ranks have no SD of their own, and so no standardised differences.
    observation_sd = np.nan

    @property
    @abstractmethod
    def wording(self) -> RankWording: ...

    @abstractmethod
    def permuted_p(self, count: int, seed: int) -> Floats:
        """Each term's p from this many random orders of the ranks."""

    @property
    def occasions(self) -> Sequence[str]:
        return self.subjects.within if self.subjects else ()

    @property
    def averaging(self) -> str:
        return self.subjects.averaging if self.subjects else ""

    def measured_rows(self) -> Rows:
        if self.values is None:
            return gather(self.measured)
        every = np.arange(len(self.values))
        return Rows(every, every, self.values[None], {}, None)

    def rows(self) -> Rows:
        rows = self.measured_rows()
        if self.scores is not None:
            return replace(rows, values=self.scores[None])
        values, one_way = rows.values[-1], len(self.dataset.factors) == 1
        scores = midranks(values) if one_way else pseudo_ranks(values, rows.cell)
        return replace(rows, values=scores[None])

    def listed_rows(self) -> Rows:
        return self.rows()[self.subjects.data_order()] if self.subjects else self.rows()

    def alternatives(self) -> Mapping[str, Callable[[], Model]]:
        if subjects := self.subjects:
            return {
                "unranked": partial(
                    fit_repeated, subjects.original, subjects.column, self.occasions
                )
            }
        return {
            "unranked": partial(fit_linear, self.measured),
            "welch": partial(fit_linear, self.measured, "welch"),
        }

    def anova_table(self, permutations: int | None, seed: int) -> Table:
        rows, test = term_tests(self, 3, {}), self.wording.table_method
        columns = _columns(rows)
        notes = [Note("method", f"Terms are tested by {self.wording.methods.tests}."), *self.notes]
        if untested := [row.term for row in rows if np.isnan(row.test.f)]:
            fact = f"There is no test of {listing(untested)}: the ranks give it no error variance."
            notes.append(Note("empty", fact))
        if permutations is not None:
            count = whole_number("permutations", permutations, 1)
            columns["p_permutation"] = self.permuted_p(count, whole_number("seed", seed, 0))
            fact = (
                f"The permutation p is from {count:,} random orders of the ranks, with seed {seed}."
            )
            notes.append(Note("method", fact))
        return Table(
            {"term": [row.term for row in rows], **columns},
            title=f"ANOVA of {self.dataset.response}: {test}",
            notes=notes,
            method=Method("anova", test, symbol=self.wording.symbol),
        )

    def worked(self, rows: Sequence[TermTest], most: int) -> tuple[Table, list[Section]]:
        """Each statistic, with the `ss` and the `divisor` whose quotient it is, and its working."""
        variance = self.estimates.variance
        divisors = [row.test.divisor * row.test.df if row.test.box else variance for row in rows]
        sums = [row.test.f * row.test.df * row.test.divisor * variance for row in rows]
        columns: dict[str, Any] = {
            "term": [row.term for row in rows],
            "ss": sums,
            "divisor": divisors,
        }
        title = f"Steps to each statistic for {self.dataset.response}: {self.wording.table_method}"
        steps = Table(columns | _columns(rows), title=title, notes=self.notes)
        return steps, list(self._sections(steps, most))

    def _sections(self, steps: Table, most: int) -> Iterator[Section]:
        """The method, and the working of the first `most` terms."""
        wording = self.wording
        yield Section("How each term is tested", list(wording.lesson.tests))
        for row in list(steps)[:most]:
            blocks: list[Block] = [
                "This fit gives no test of it: its ranks have no error variance."
            ]
            if row["p"] is not None and np.isfinite(row["statistic"]):
                numbers = f"{number(row['ss'])} / {number(row['divisor'])}"
                sides = [wording.symbol, wording.quotient, numbers, number(row["statistic"])]
                df = " and ".join(degrees(row[name]) for name in ("df", "df_error") if row[name])
                blocks = [Equation(sides), f"On {df} df, {p_clause(row['p'])}."]
            yield Section(f"The test of {self.dataset.labels(row['term'])}", blocks)


def _columns(rows: Sequence[TermTest]) -> dict[str, Floats]:
    """`df`, `statistic`, `df_error` and `p`. A χ² has no error df."""
    tested = f_columns([row.test for row in rows])
    chi2 = np.isinf(tested["df_error"])
    return {
        "df": tested["df"],
        "statistic": tested["f"] * np.where(chi2, tested["df"], 1),
        "df_error": np.where(chi2, np.nan, tested["df_error"]),
        "p": tested["p"],
    }
