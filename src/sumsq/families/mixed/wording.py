"""What is said of a mixed fit."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sumsq.families.linear.model import fixed_part_notes
from sumsq.families.mixed.crossing import crossing_notes
from sumsq.families.mixed.groups import uncorrelated_notes
from sumsq.notes import Note
from sumsq.seam.capabilities import ResidualCovariance
from sumsq.seam.wording import WALD, Lesson, Methods, Wording
from sumsq.words import counted, listing

if TYPE_CHECKING:
    from sumsq.families.mixed.model import MixedModel

RANDOM_EFFECTS = (
    "Xβ + Zu + e",
    "Z says which groups each row is in, and u holds the groups' random effects.",
)


class MixedWording(Wording):
    model: "MixedModel"

    @property
    def _unequal(self) -> str:
        factor = self.model.variance_factor if isinstance(self.model, ResidualCovariance) else None
        title = factor and self.model.dataset.labels(factor.name)
        return f" with a residual variance for each level of {title}" if factor else ""

    @property
    def method(self) -> str:
        unequal = f"{self._unequal}," if self._unequal else ""
        return f"a mixed model{unequal} by {self.model.criterion}, with {self.model.ddf_name} df"

    @property
    def lesson(self) -> Lesson:
        tests = [
            "A mixed model has several sources of error, so its F is not a ratio of residual sums "
            f"of squares, and its total does not split into parts for the terms. {WALD}",
            f"C follows from the estimated variances, and the {self.model.ddf_name} "
            "approximation gives error df that allow for those variances being estimates.",
        ]
        return Lesson(tests, *RANDOM_EFFECTS, "generalised")

    @property
    def methods(self) -> Methods:
        restricted = "restricted " if self.model.reml else ""
        return Methods(
            "linear mixed model",
            f"F tests with {self.model.ddf_name} degrees of freedom",
            fitting=f"The model was fitted by {restricted}maximum likelihood{self._unequal}.",
        )


def mixed_notes(model: "MixedModel") -> Iterator[Note]:
    """What every table says of the groups, and of the fit."""
    dataset, random = model.dataset, model.dataset.formula.random
    sizes = (f"{len(each):,} levels of {dataset.labels(each.label)}" for each in model.groupings)
    yield Note("design", f"{counted(dataset.n, 'row')} in {listing(sizes)}.")
    yield from fixed_part_notes(model.plain)
    yield from crossing_notes(dataset, random, "(1 | {})")
    yield from uncorrelated_notes(dataset, random)
    yield from model.ddf_notes()
    if model.several_slopes:
        yield Note(
            "method",
            "An F test of several random slopes is scaled as by Kenward and Roger wherever "
            "Satterthwaite's df alone would reject too often.",
        )
    if singular := model.singular:
        yield Note(
            "fit",
            f"The fit is singular: for {listing(singular)}, a variance is estimated at zero or a "
            "correlation at ±1.",
            severity="caution",
        )
        if model.ddf == "satterthwaite":
            fact = "A test that rests on very few groups keeps their df, not the pooled error's."
            yield Note("method", fact)
