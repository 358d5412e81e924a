"""What a model hands to inference, and the tests that come back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from sumsq.arrays import Bools, Floats, PerFit
from sumsq.design.working import Design
from sumsq.distributions.central import f_tail
from sumsq.notes import Note


@dataclass(frozen=True, slots=True)
class Denominator:
    """F is the Wald statistic over df·variance·`divisor`, with both df times `epsilon`.

    `ss_error` is given when that is a ratio of sums of squares. In `box`'s test, the classical
    sum of squares takes the place of the Wald statistic.
    """

    df: PerFit
    divisor: PerFit = 1.0
    epsilon: PerFit = 1.0
    ss_error: float | None = None
    box: PerFit = False


def either(where: Bools, chosen: Denominator, other: Denominator) -> Denominator:
    """`chosen` for some fits of a stack, and `other` for the rest."""
    if (count := np.count_nonzero(where)) in (0, where.size):
        return chosen if count else other
    df, divisor, epsilon, box = (
        np.where(where, getattr(chosen, name), getattr(other, name))
        for name in ("df", "divisor", "epsilon", "box")
    )
    return Denominator(df, divisor, epsilon, box=box)


class Rule(Protocol):
    """Degrees of freedom, from the *loadings* L @ root of some linear functions."""

    def single(self, loadings: Floats) -> Floats:
        """The df of each function's own t test."""

    def joint(self, loadings: Floats) -> Denominator:
        """How to test independent functions together."""


@dataclass(frozen=True, slots=True)
class FixedDf:
    """The same df for every test."""

    df: float
    ss_error: float | None = None

    def single(self, loadings: Floats) -> Floats:
        return np.full(len(loadings), float(self.df))

    def joint(self, loadings: Floats) -> Denominator:
        return Denominator(self.df, ss_error=self.ss_error)


@dataclass(frozen=True, eq=False)
class Estimates:
    """Coefficients of the working `design`, with covariance `variance` * root @ root'.

    A function is estimable when it is orthogonal to the orthonormal columns of `null`. An effect
    whose root sum of squares is within `noise` is rounding. When the covariance is not the
    classical one, `classical` has the estimates that are, for sums of squares. They also show
    where the covariance vanishes in some direction, as it does with too few clusters.
    `ordinary_root` is the root under least squares, kept when a family replaces `root`. With
    `df_by_design`, the rule reads the classical loadings. `pairs_adjustment` is the default for
    every pair of means.
    """

    design: Design
    coefficients: Floats
    root: Floats
    variance: float
    null: Floats
    rule: Rule
    noise: float = 0.0
    classical: "Estimates | None" = None
    ordinary_root: Floats | None = None
    df_by_design: bool = False
    pairs_adjustment: Literal["tukey", "sidak", "holm"] = "tukey"

    @property
    def design_root(self) -> Floats:
        """The root of (X'X)⁻, on which hypotheses are built. The response has no part in it."""
        return (self.classical or self).root if self.ordinary_root is None else self.ordinary_root


@dataclass(frozen=True, slots=True)
class Test:
    """An F test. `ss` and `ss_error` are NaN where F is not a ratio of sums of squares.

    `df` and `df_error` are before the correction `epsilon`, for sphericity or by `box`'s test.
    A Wald statistic is F times df times the `divisor`.
    """

    df: int
    df_error: float
    f: float
    ss: float
    ss_error: float
    epsilon: float = 1.0
    box: bool = False
    divisor: float = 1.0

    @property
    def p(self) -> float:
        return float(f_tail(self.f, self.df * self.epsilon, self.df_error * self.epsilon))

    @property
    def partial_eta2(self) -> float:
        """Without sums of squares it is about df·F / (df·F + df_error), or NaN for a χ²."""
        if self.df_error == np.inf:
            return np.nan
        if not np.isfinite(self.f):
            return 1.0 if self.f == np.inf else np.nan
        return self.df * self.f / (self.df * self.f + self.df_error)


@dataclass(frozen=True, eq=False)
class Stratum:
    """The terms that are tested on one set of estimates, and its residual df and SS, if shown.

    A family that tests those terms in its own way gives `own_tests`, which takes the arguments of
    `inference.terms.wald_tests`.
    """

    estimates: Estimates
    residual: tuple[int, float] | None = None
    name: str | None = None
    own_tests: Callable[["Stratum", int, Mapping[str, float], bool], list["TermTest"]] | None = None


@dataclass(frozen=True, slots=True)
class TermTest:
    """`sums` is the classical test, which is `test` itself unless the covariance is robust.

    `columns` is the df that the term would have if nothing were aliased. A `note` qualifies
    the test, or says why there is none.
    """

    term: str
    stratum: Stratum
    test: Test
    sums: Test
    columns: int
    note: Note | None = None
