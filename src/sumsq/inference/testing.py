"""The one routine that tests linear functions of the coefficients: together, or one by one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sumsq.algebra import invert_triangle, left_null, norms, solve_triangle, triangle
from sumsq.arrays import Bools, Floats, Ints
from sumsq.design.pieces import Matrix
from sumsq.distributions.central import f_tail, t_quantile
from sumsq.notes import Note
from sumsq.seam.estimates import Denominator, Estimates, Test
from sumsq.words import counted, listing

# The share of a function that may lie in the null space, as rounding, when it is estimable.
ESTIMABLE = 1e-8
# A robust standard error below this share of the classical one is rounding.
_VANISHING = 1e-9
# Functions whose loadings cancel to this share of the largest loading repeat one another.
_REPEATED = 1e-10
# Functions that touch less than this share of the coefficients read only those rows of the root.
_SPARSE = 0.05
# Two fits of one model give residual SS that differ by less than this share.
_NO_DROP = 1e-13

NO_VARIANCE = Note(
    "empty",
    "Some results are empty because the data give no estimate of their variance, as when part of "
    "it rests on a single cluster or row, there are too few clusters or subjects, or a group is "
    "constant.",
)


@dataclass(frozen=True, eq=False)
class Functions:
    """Linear functions L of `estimates`, held as L times its coefficients, root and null basis.

    `sizes` are L's row lengths. `classical_loadings` are L times the classical root, where the
    covariance is another.
    """

    estimates: Estimates
    values: Floats
    loadings: Floats
    null_part: Floats
    sizes: Floats
    classical_loadings: Floats | None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Ints) -> "Functions":
        parts = self.values[rows], self.loadings[rows], self.null_part[rows], self.sizes[rows]
        return Functions(
            self.estimates,
            *parts,
            None if self.classical_loadings is None else self.classical_loadings[rows],
        )

    @property
    def estimable(self) -> Bools:
        return norms(self.null_part) <= ESTIMABLE * self.sizes

    @property
    def for_rule(self) -> Floats:
        """The loadings that the rule for df reads."""
        by_design = self.estimates.df_by_design and self.classical_loadings is not None
        return np.asarray(self.classical_loadings if by_design else self.loadings)

    def combined(self, weights: Matrix) -> "Functions":
        """The combinations with these weights, one in each row of a dense or sparse matrix."""
        return Functions(
            self.estimates,
            weights @ self.values,
            weights @ self.loadings,
            weights @ self.null_part,
            abs(weights) @ self.sizes,
            None if self.classical_loadings is None else weights @ self.classical_loadings,
        )

    def testable(self) -> "Functions":
        """Independent combinations that span whatever is estimable among these functions."""
        scaled = self.combined(np.diag(1 / np.where(self.sizes > 0, self.sizes, 1)))
        if scaled.null_part.size:
            scaled = scaled.combined(left_null(scaled.null_part, ESTIMABLE))
        full = scaled.loadings if scaled.classical_loadings is None else scaled.classical_loadings
        floor = _REPEATED * float(np.abs((self.estimates.classical or self.estimates).root).max())
        repeats = left_null(full, floor)
        if len(repeats):
            return scaled.combined(left_null(repeats.T, 0.5))
        return self if len(scaled) == len(self) else scaled


def functions_of(estimates: Estimates, rows: Floats) -> Functions:
    """The functions whose weights on the working coefficients are `rows`."""
    classical = estimates.classical
    used: slice | Ints = slice(None)
    if np.count_nonzero(rows) < _SPARSE * len(estimates.root):
        used = np.flatnonzero(rows.any(axis=0))
        rows = rows[:, used]
    return Functions(
        estimates,
        rows @ estimates.coefficients[used],
        rows @ estimates.root[used],
        rows @ estimates.null[used],
        norms(rows),
        None if classical is None else rows @ classical.root[used],
    )


def _singular(factor: Floats, classical: Floats) -> bool:
    """Whether a triangular factor has next to no variance where the `classical` one has some."""
    if len(factor) < factor.shape[1] or not factor.diagonal().all():
        return True
    return not np.abs(classical @ invert_triangle(factor)).max() < 1 / _VANISHING


def joint(functions: Functions, rhs: Floats | None = None) -> Test:
    """Test that independent, estimable functions all equal `rhs`, or zero."""
    estimates, df = functions.estimates, len(functions)
    if df == 0:
        return Test(0, np.nan, np.nan, 0.0, np.nan)
    factor = triangle(functions.loadings.T)
    classical = functions.classical_loadings
    reference = factor if classical is None else triangle(classical.T)
    if classical is not None and _singular(factor, reference):
        return Test(df, np.nan, np.nan, np.nan, np.nan)
    below = estimates.rule.joint(functions.for_rule)
    values = functions.values if rhs is None else functions.values - rhs
    standardised = solve_triangle(reference if below.box else factor, values, transposed=True)
    return f_test(estimates, float(standardised @ standardised), df, below)


def f_test(estimates: Estimates, ss: float, df: int, below: Denominator) -> Test:
    """The F for a quadratic form. No error under a real effect is infinite; 0/0 is empty."""
    ss = ss if ss**0.5 > estimates.noise else 0.0
    variance = estimates.variance * below.divisor
    f = ss / df / variance if df and variance != 0 else np.inf if ss else np.nan
    if below.ss_error is None:
        return Test(df, below.df, f, np.nan, np.nan, below.epsilon, below.box, below.divisor)
    return Test(df, below.df, f, ss, below.ss_error, below.epsilon)


def drop(smaller: float, larger: float) -> float:
    """What a larger model takes off a smaller one's residual SS, unless that is only rounding."""
    return smaller - larger if smaller - larger > _NO_DROP * smaller else 0.0


def box_notes(tests: Mapping[str, Test]) -> list[Note]:
    """Which of these tests, by name, are Box's."""
    names = [name for name, test in tests.items() if test.box]
    if not names:
        return []
    reason = "a Wald test on so many small groups rejects too often"
    return [Note("method", f"Box's approximate F is used for {listing(names)}, since {reason}.")]


def not_estimable(estimate: Floats, noun: str) -> list[Note]:
    """How many of these estimates, each a `noun`, are empty."""
    lost = int(np.isnan(estimate).sum())
    fact = f"Not estimable from these data, and so empty: {counted(lost, noun)}."
    return [Note("empty", fact)] if lost else []


def f_columns(tests: Sequence[Test]) -> dict[str, Floats]:
    """The columns `df`, `df_error`, `f` and `p`, with the df as corrected."""
    rows = [(each.df * each.epsilon, each.df_error * each.epsilon, each.f) for each in tests]
    df, df_error, f = np.array(rows, float).reshape(-1, 3).T
    return {"df": df, "df_error": df_error, "f": f, "p": f_tail(f, df, df_error)}


@dataclass(frozen=True, eq=False)
class Singles:
    """Each function's estimate and t test, NaN where it is not estimable."""

    estimate: Floats
    se: Floats
    df: Floats
    t: Floats

    @property
    def notes(self) -> list[Note]:
        lacking = np.isnan(self.se) & ~np.isnan(self.estimate) & (self.df != 0)
        return [NO_VARIANCE] if lacking.any() else []

    def interval(self, critical: Floats) -> dict[str, Floats]:
        margin = np.where(self.se == 0, 0, critical) * self.se
        return {"ci_low": self.estimate - margin, "ci_high": self.estimate + margin}

    def plain_interval(self, level: float) -> dict[str, Floats]:
        return self.interval(t_quantile(level, self.df))

    def with_estimate(self, estimate: Floats) -> "Singles":
        """The same tests about more exact estimates."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return replace(
                self, estimate=estimate, t=np.where(self.se > 0, estimate / self.se, self.t)
            )


def singly(functions: Functions) -> Singles:
    """Test that each function is zero."""
    estimates, lengths = functions.estimates, norms(functions.loadings)
    estimable = functions.estimable
    estimate = np.where(estimable, functions.values, np.nan)
    se = np.where(estimable, lengths * estimates.variance**0.5, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        df = np.where(estimable, estimates.rule.single(functions.for_rule), np.nan)
        if functions.classical_loadings is not None:
            classical = norms(functions.classical_loadings)
            se[(lengths < _VANISHING * classical) | (np.isnan(df) & (classical > 0))] = np.nan
        t = np.where(np.abs(estimate) <= estimates.noise * lengths, 0, estimate) / se
    return Singles(estimate, se, df, t)


def joined(parts: Sequence[Singles]) -> Singles:
    """The tests of several sets of functions, one after another."""
    columns = zip(*((each.estimate, each.se, each.df, each.t) for each in parts), strict=True)
    return parts[0] if len(parts) == 1 else Singles(*map(np.concatenate, columns))
