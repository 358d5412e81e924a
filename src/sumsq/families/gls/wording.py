"""What is said of a generalised least-squares fit."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from sumsq.families.gls.schedule import Schedule
from sumsq.families.likelihood.variances import many_small
from sumsq.notes import Note, Option
from sumsq.seam.wording import STRUCTURE_NAMES, WALD, Lesson, Methods, Wording
from sumsq.words import counted, listing

if TYPE_CHECKING:
    from sumsq.families.gls.model import GlsModel

_CORRELATIONS = {
    "us": "every pair of visits has its own correlation",
    "cs": "all pairs of visits share one correlation",
    "ar1": "the correlation of two visits k apart is ρ to the power k",
    "toep": "there is one correlation for each distance between visits",
}
# Gaps between numbered visits that agree to this share are equal.
_EVEN = 1e-6
# An inverse variance has no mean on 2 df, and the scaled F then rejects next to nothing.
_DF_FOR_POWER = 2.5


class GlsWording(Wording):
    model: "GlsModel"

    @property
    def covariance(self) -> str:
        """Such as 'an unstructured covariance for each level of arm'."""
        schedule, factor = self.model.errors.schedule, self.model.variance_factor
        each = f" for each level of {self.model.dataset.labels(factor.name)}" if factor else ""
        if schedule is None:
            return f"a variance{each}"
        return f"{STRUCTURE_NAMES[schedule.term.structure]} covariance{each}"

    @property
    def method(self) -> str:
        criterion, ddf = self.model.criterion, self.model.ddf_name
        return f"generalised least squares with {self.covariance}, by {criterion} with {ddf} df"

    @property
    def lesson(self) -> Lesson:
        schedule = self.model.errors.schedule
        errors = f"The errors are independent, with {self.covariance}."
        if schedule:
            variance = "its own" if schedule.term.heterogeneous else "the same"
            errors = (
                f"Subjects are independent, and one subject's errors have {self.covariance}: each "
                f"visit has {variance} variance, and "
                f"{_CORRELATIONS[schedule.term.structure.removesuffix('h')]}. A subject who missed "
                "some visits has the rows and columns of that matrix for the rest."
            )
        tests = [
            "The rows do not count equally, and what each counts for is itself estimated. So F is "
            "not a ratio of residual sums of squares, and the total does not split into parts for "
            f"the terms. {WALD}",
            f"C follows from the estimated covariance of the errors, and the "
            f"{self.model.ddf_name} approximation gives error df that allow for its being an "
            "estimate.",
        ]
        return Lesson(tests, errors=errors, least_squares="generalised")

    @property
    def methods(self) -> Methods:
        schedule, model = self.model.errors.schedule, self.model
        fitting = f"The errors had {self.covariance}"
        if schedule:
            visits, subjects = map(
                model.dataset.labels, (schedule.visits.name, schedule.subjects.name)
            )
            fitting += f", over the levels of {visits} within {subjects}"
        fitting += f", estimated by {'restricted ' if model.reml else ''}maximum likelihood."
        if schedule and schedule.complete < len(schedule.subjects):
            fitting += " Every observed visit was used, and the rest taken to be missing at random."
        return Methods(
            "mixed model for repeated measures" if schedule else "generalised least-squares model",
            f"F tests with {model.ddf_name} degrees of freedom",
            fitting=fitting,
        )


def gls_notes(model: "GlsModel") -> Iterator[Note]:
    """What every table says of the errors."""
    factor, df = model.variance_factor, model.errors.panel.df.max(axis=1)
    if factor and many_small(df) and np.median(df) < _DF_FOR_POWER:
        yield Note(
            "fit",
            f"The {len(factor):,} levels of {model.dataset.labels(factor.name)} have so few rows "
            "each that an F test across them has almost no power.",
            (
                "Merge levels, or use ",
                Option("vcov", "robust"),
                " in place of ",
                Option("variances"),
                ".",
            ),
            "caution",
        )
    if schedule := model.errors.schedule:
        yield from _visit_notes(schedule, model.dataset.n)
        if model.few_subjects and schedule.complete < len(schedule.subjects):
            wider = (", or use ", Option("ddf", "kenward-roger")) * (model.ddf != "kenward-roger")
            yield Note(
                "fit",
                "Few subjects bear on the unstructured covariance, and some visits are missing, so "
                "p-values can be too small.",
                ("Choose a simpler structure", *wider, "."),
            )
        if np.linalg.eigvalsh(model.matrices).min() <= 0:
            yield Note(
                "fit",
                "The covariance is positive definite for each subject's own visits, but not over "
                "all the visits at once.",
                ("A simpler structure may suit these data better.",),
                "caution",
            )


def _visit_notes(schedule: Schedule, rows: int) -> Iterator[Note]:
    visits, subjects, complete = schedule.visits, len(schedule.subjects), schedule.complete
    fact = f"{counted(rows, 'row')} from {counted(subjects, 'subject')}"
    if complete == subjects:
        yield Note("design", f"{fact}, each at all {len(visits)} visits.")
    else:
        yield Note(
            "design",
            f"{fact}, of whom {complete:,} have all {len(visits)} visits. The other visits are "
            "taken to be missing at random: for reasons that the observed rows account for.",
        )
    if not schedule.term.ordered:
        return
    yield Note(
        "design",
        f"The visits are taken as evenly spaced, in the order "
        f"{listing(schedule.visit_names, most=12)}.",
        ("For another order, use ", Option("levels"), "."),
    )
    levels = visits.factors[0].levels
    if all(isinstance(each, int | float) for each in levels):
        gaps = np.diff(np.array(levels, float))
        if not np.allclose(gaps, gaps[0], _EVEN, 0):
            yield Note(
                "design",
                f"The values of {visits.name} are not evenly spaced, but {schedule.term.structure} "
                "counts only how many visits apart two rows are.",
                ("us, cs and csh do not depend on the spacing.",),
                "caution",
            )
