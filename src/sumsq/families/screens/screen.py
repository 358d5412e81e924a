"""Every outcome's tests, from as few designs as will give them exactly.

All the outcomes are first fitted in batches on the whole design. Where lost rank changes what is
tested, those with one null space share a design of their own. The few that are left share one only
with outcomes that have the same rows. A model that has no batched form is fitted to each in turn.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from sumsq import limits
from sumsq.arrays import Bools, Floats, Ints
from sumsq.design.working import Design, make_design
from sumsq.errors import DataError, ModelError
from sumsq.families.linear.least_squares import LeastSquares, least_squares
from sumsq.families.screens import unequal
from sumsq.families.screens.answers import Answers
from sumsq.families.screens.batch import Covariance, Tested, tested_batch
from sumsq.families.screens.blocks import Blocks
from sumsq.families.screens.fits import SharedDesign, fit_outcomes
from sumsq.families.screens.hypotheses import SharedHypotheses
from sumsq.families.screens.mixed import random_effects
from sumsq.families.screens.questions import Tests
from sumsq.formula.evaluate import ready_to_learn
from sumsq.inference.terms import require_variation
from sumsq.progress import Progress
from sumsq.seam.model import Model
from sumsq.seam.spec import Vcov
from sumsq.summary.dataset import Dataset
from sumsq.threads import in_order

# A batch has about so many values, to stay in the cache, and no array of more entries than this.
_VALUES, _ENTRIES = 1 << 17, 1 << 21
# From this length, an inner loop of NumPy's outweighs the cost of starting it.
_LONG_LOOP = 64
# Past this rank, LAPACK on each set of rows is quicker than factorising across the outcomes.
_BATCHED_RANK = 200
# So is one mixed fit, when an outcome's derivatives would take more products than this.
_BATCHED_PRODUCTS = 200_000


@dataclass(frozen=True, eq=False)
class Outcomes:
    """`values` has a row for each, and those that are `patchy` have missing values.

    Given a response, `dataset` summarises it with the predictors, and `model` fits it.
    """

    values: Floats
    patchy: Bools
    vcov: Vcov
    dataset: Callable[[Floats], Dataset]
    model: Callable[[Floats], Model]

    def absent(self, chosen: Ints | slice = slice(None)) -> Bools:
        """The rows that none of the `chosen` outcomes has."""
        return np.asarray(np.isnan(self.values[chosen]).all(axis=0))

    def design_on(self, chosen: Ints | None = None) -> LeastSquares:
        """The fit of the predictors alone, on all rows or on those that any of `chosen` has."""
        marker = np.zeros(self.values.shape[1])
        if chosen is not None:
            marker[self.absent(chosen)] = np.nan
        dataset = self.dataset(marker)
        design = make_design(dataset, dataset.formula.fixed)
        # Satterthwaite's df depend on which rows state a hypothesis, and so on the numbering.
        design = design if dataset.formula.random else design.compacted()
        limits.DESIGN_ENTRIES.check(dataset.n * design.width, "Testing many outcomes needs")
        return least_squares(design)


def screen(outcomes: Outcomes, whole: LeastSquares, tests: Tests) -> Answers:
    """Make these tests of every outcome. `whole` is the design on all the rows."""
    count = len(outcomes.values)
    with Progress("Testing outcomes", count) as progress:
        work = _Screening(outcomes, tests, Answers.empty(count, len(tests)), progress)
        work.on_design(whole, np.arange(count), first=True)
    return work.answers


@dataclass(frozen=True, eq=False)
class _Screening:
    outcomes: Outcomes
    tests: Tests
    answers: Answers
    progress: Progress

    def on_design(self, fit: LeastSquares, chosen: Ints, *, first: bool = False) -> None:
        """Test the `chosen` outcomes, which have no rows but those of `fit`."""
        hypotheses = SharedHypotheses(SharedDesign(fit), self.tests)
        if (batched := _covariance(hypotheses, self.outcomes.vcov)) is None:
            self.alone(chosen)
            return
        covariance, entries = batched
        values, groups = self.outcomes.values, dict[tuple[bool, bytes], list[int]]()

        def regroup(at: int, null_space: bytes | None = None) -> None:
            key = (True, null_space) if null_space else (False, np.isnan(values[at]).tobytes())
            groups.setdefault(key, []).append(at)

        patchy = self.outcomes.patchy[chosen]
        if fit.dataset.n < values.shape[1]:
            patchy[patchy] = np.isnan(hypotheses.design.own(values[chosen[patchy]])).any(axis=1)
        if fit.rank > _BATCHED_RANK or not _same_on_any_rows(fit.design):
            for at in chosen[patchy].tolist():
                regroup(at)
            chosen, patchy = chosen[~patchy], patchy[~patchy]
        # A few complete outcomes cost less among the others than picking them out would.
        patchy |= 2 * patchy.sum() > len(patchy)
        batches = [
            *self._batches(hypotheses, chosen[~patchy], entries, complete=True),
            *self._batches(hypotheses, chosen[patchy], entries, complete=False),
        ]

        def test(batch: tuple[Ints, bool]) -> Tested:
            own = hypotheses.design.own(_copied(values, batch[0]))
            fits = fit_outcomes(hypotheses.design, own, complete=batch[1])
            return tested_batch(fits, hypotheses, covariance)

        for (batch, _), tested in zip(batches, in_order(test, batches), strict=True):
            self.answers.put(_as_slice(batch), tested.answers)
            self.progress.advance(len(batch) - len(tested.regroup) - len(tested.alone))
            for at in tested.regroup.tolist():
                regroup(int(batch[at]), tested.null_spaces.get(at) if first else None)
            self.alone(batch[tested.alone])
        for members in map(np.array, groups.values()):
            # So few rows may be left that a factor has one level, or none.
            with suppress(DataError, ModelError):
                self.on_design(self.outcomes.design_on(members), members)

    def _batches(
        self, hypotheses: SharedHypotheses, chosen: Ints, entries: int, *, complete: bool
    ) -> Iterator[tuple[Ints, bool]]:
        """The covariance holds so many `entries` for each outcome, or 0 if it is classical."""
        rank, rows = hypotheses.design.columns.shape
        plain = complete and len(hypotheses.rows) == len(self.tests) and not hypotheses.moving
        weights = sum(each.size for each in hypotheses.rows)
        entries = entries or (rank if plain else weights + (0 if complete else rank * rank))
        size = max(1, min(max(16, _VALUES // rows), _ENTRIES // max(entries, 1)))
        return ((chosen[start : start + size], complete) for start in range(0, len(chosen), size))

    def alone(self, chosen: Ints) -> None:
        """Fit each of these outcomes by itself. One that cannot be fitted stays empty."""
        for at in chosen.tolist():
            with suppress(DataError, ModelError):
                model = self.outcomes.model(self.outcomes.values[at])
                require_variation(model.dataset)
                found = self.tests.of_model(model)
                if model.dataset.formula.random:
                    found.singular[:] = any(note.kind == "fit" for note in model.notes)
                self.answers.put(np.array([at]), found)
            self.progress.advance()


def _as_slice(chosen: Ints) -> Ints | slice:
    """Increasing positions as a slice, if they have no gap, which is far quicker to copy."""
    first, last = int(chosen[0]), int(chosen[-1])
    return slice(first, last + 1) if last - first < len(chosen) else chosen


def _copied(values: Floats, chosen: Ints) -> Floats:
    """Some rows. Many short ones are laid out by column, so that NumPy's inner loops are long."""
    by_column = values.flags.f_contiguous and len(chosen) >= _LONG_LOOP
    return np.array(values[_as_slice(chosen)], order="F" if by_column else "C")


def _covariance(hypotheses: SharedHypotheses, vcov: Vcov) -> tuple[Covariance | None, int] | None:
    """The batched covariance and its entries for an outcome, unless single fits are quicker.

    The classical one needs neither.
    """
    fit, widest = hypotheses.design.fit, max(map(len, hypotheses.rows), default=1)
    entries = 2 * fit.dataset.n * max(widest, fit.rank * (widest if vcov == "robust" else 2))
    if fit.dataset.formula.random:
        blocks = Blocks.of(hypotheses.design)
        own = blocks.entries(fit.rank)
        small = own * blocks.width <= _BATCHED_PRODUCTS
        return (partial(random_effects, blocks), entries + 8 * own) if small else None
    if vcov == "classical":
        return None, 0
    if vcov == "robust" and (fit.rank > unequal.ROBUST_RANK or fit.dataset.n > unequal.ROBUST_ROWS):
        return None
    return unequal.welch if vcov == "welch" else partial(unequal.sandwich, vcov), entries


def _same_on_any_rows(design: Design) -> bool:
    """Whether the tests are free of what `center`, `scale` and `poly` learn from the rows."""
    slopes = (each for term in design.dataset.formula.random for each in term.effects.variables)
    if any(list(ready_to_learn(each.node, {})) for each in slopes):
        return False
    for variable in design.variables:
        learned = list(ready_to_learn(variable.node, {}))
        if learned and not (learned == [variable.node] and all(design.layout.centred.values())):
            return False
    return not (design.dataset.formula.random and any(v.width > 1 for v in design.variables))
