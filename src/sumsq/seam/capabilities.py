"""What only some models can do. A family subclasses those that it has.

A verb that cannot do without one asks for it with `model.need`, which words the refusal.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from sumsq.arrays import Floats, Ints
from sumsq.data.levels import Factor
from sumsq.design.coding import CodedDesign, Coefficients
from sumsq.design.new_rows import NewRows
from sumsq.design.working import Design
from sumsq.document.blocks import Section
from sumsq.formula.terms import Term
from sumsq.notes import Note, Option, Part, Verb
from sumsq.seam.estimates import Stratum, TermTest
from sumsq.seam.model import Capability, Model
from sumsq.seam.residuals import NullResiduals, Observations
from sumsq.summary.dataset import Dataset
from sumsq.summary.revisit import Rows
from sumsq.tables import Table


class Measured(Capability):
    """Its estimates are in the unit of a measured response, and not positive scores for it."""

    needs = "the response's own values"
    remedy: tuple[Part, ...] = ("Use ", Verb("anova"), " and ", Verb("means"), ".")


class Medians(Capability):
    """It is fitted to scores for the `measured` values, which their quartiles describe."""

    needs = "a fit on ranks"
    remedy: tuple[Part, ...] = ("Fit with ", Option("ranks", True), ".")
    measured: Dataset

    @abstractmethod
    def measured_rows(self) -> Rows:
        """Its rows, with those values."""

    @property
    def averaging(self) -> str:
        """A sentence, if those values are means of replicates."""
        return ""


class OwnStatistic(Model):
    """Its terms are tested by a statistic other than F, whose tables it writes itself."""

    @abstractmethod
    def anova_table(self, permutations: int | None, seed: int) -> Table:
        """The test of each term."""

    @abstractmethod
    def effect_size_table(self) -> Table:
        """The size of each term's effect."""

    @abstractmethod
    def worked(self, rows: Sequence[TermTest], most: int) -> tuple[Table, Sequence[Section]]:
        """The steps to each of these tests, and the working of the first `most`."""


class SumsOfSquares(Measured):
    """Its terms have sums of squares, which are set against those of one or more errors."""

    @property
    @abstractmethod
    def error_sums(self) -> Sequence[tuple[float, float]]:
        """The df and SS of each error term, outermost first."""

    @property
    def total(self) -> tuple[int, float] | None:
        """The total df and SS, where there is one error and the table shows them."""
        return None

    def subjects_for(self, term: str, stratum: Stratum) -> int | None:
        """How many subjects, or outermost groups, there are, if `term` varies only between them."""
        return None


class FitStatistics(Model):
    """It has more to say of the fit as a whole than the overall F."""

    @abstractmethod
    def statistics(self) -> tuple[dict[str, float], list[Note]]:
        """Columns of `stats`, and notes on them."""


class Likelihood(Measured):
    """It has a likelihood, by which models that are nested can be compared."""

    needs = "sums of squares or likelihoods that test its models"
    remedy: tuple[Part, ...] = (
        "Use ",
        Verb("anova"),
        " or ",
        Verb("test"),
        " on the larger model.",
    )

    @property
    @abstractmethod
    def loglik(self) -> float:
        """The greatest log likelihood, which is restricted if `reml`."""

    @property
    @abstractmethod
    def parameters(self) -> int:
        """How many coefficients and variance parameters it has."""

    @property
    @abstractmethod
    def ordinary(self) -> "IndependentRows":
        """The ordinary least-squares fit of its fixed terms."""

    @abstractmethod
    def covariance_includes(self, other: "Likelihood") -> bool:
        """Whether the covariance that `other` gives the rows is a special case of this one's."""


class RestrictedLikelihood(Likelihood):
    """It has variance parameters, estimated by `reml` or else by maximum likelihood."""

    reml: bool

    @property
    @abstractmethod
    def ddf_name(self) -> str:
        """The name of the rule that its tests use for their df."""

    @abstractmethod
    def refitted(self, *, reml: bool) -> Self:
        """The same model by this criterion."""

    @abstractmethod
    def covariance_ratio(self, smaller: Likelihood) -> float:
        """REML's likelihood-ratio χ² against `smaller`'s covariance, on these fixed terms."""


class IndependentRows(SumsOfSquares, Likelihood):
    """Ordinary least squares, with independent errors of one variance."""

    needs = "independent rows of equal variance"
    remedy: tuple[Part, ...] = (
        "Use ",
        Verb("anova"),
        " and ",
        Verb("sensitivity"),
        " for its tests.",
    )

    @property
    @abstractmethod
    def total(self) -> tuple[int, float]:
        """The total df and SS: about the mean, or about zero if the model has no constant."""

    @property
    def centred(self) -> bool:
        return self.total[0] < self.dataset.n

    @property
    def df_error(self) -> int:
        return int(self.error_sums[0][0])

    @property
    def ss_error(self) -> float:
        return self.error_sums[0][1]

    @property
    def rank(self) -> int:
        return self.dataset.n - self.df_error

    @abstractmethod
    def submodel(self, terms: Sequence[Term], *, intercept: bool) -> Self:
        """The fit of only these terms."""

    @abstractmethod
    def includes(self, smaller: Self) -> bool:
        """Whether every column of `smaller` is a combination of this fit's, on the same rows."""

    @abstractmethod
    def beyond(self, smaller: Self) -> Floats:
        """The functions of the coefficients that are zero in `smaller`, which this includes."""

    @abstractmethod
    def residual_ss(self, rows: Rows) -> Callable[[Floats], float]:
        """The residual SS that any other response would have, given all of the fit's rows."""

    @abstractmethod
    def constrained(self, type: int, point: Mapping[str, float]) -> dict[str, tuple[int, float]]:
        """By term, the rank lost and the residual SS gained by imposing its hypothesis.

        A term that can be tested only by fitting a submodel is left out.
        """

    @abstractmethod
    def permuted(
        self, type: int, point: Mapping[str, float], count: int, seed: int
    ) -> tuple[Floats, Note]:
        """Each term's permutation p, and how it was found."""


class WithinSubjects(SumsOfSquares):
    """Each subject has one value in every cell of the within factors."""

    needs = "repeated measures"
    remedy: tuple[Part, ...] = ("Fit with ", Option("subject"), " and ", Option("within"), ".")

    @property
    @abstractmethod
    def within_factors(self) -> int:
        """The mask of the within factors among the design's variables."""

    @property
    @abstractmethod
    def subject_cells(self) -> Ints:
        """The dataset's cells, with a row for each subject."""

    @property
    @abstractmethod
    def epsilon_name(self) -> str:
        """Whose estimate of ε corrects the df, or '' if they are not corrected."""

    @abstractmethod
    def corrected(self, correction: str) -> Self:
        """The model under another sphericity correction."""

    @abstractmethod
    def sphericity(self) -> Table:
        """Mauchly's test and both epsilons, for each term that holds a within factor."""


class VarianceComponents(Capability):
    """It has random effects."""

    needs = "random effects"
    remedy: tuple[Part, ...] = ("Fit a mixed model, with a term such as (1 | subject).",)

    @abstractmethod
    def variance_components(self, level: float) -> Table:
        """Each random effect's variance, share and interval, and last the residual's."""

    @abstractmethod
    def reliability(self, group: str | None) -> Table:
        """How well the levels' effects are estimated, for one grouping factor or for all."""

    @abstractmethod
    def random_effects(self) -> Table:
        """Each level's predicted effects, with their conditional SDs."""


class ResidualCovariance(Capability):
    """Its errors have a covariance over a subject's visits, or a variance for each level."""

    needs = "a covariance structure or unequal variances"
    remedy: tuple[Part, ...] = (
        "Fit with a term such as us(visit | id), or with ",
        Option("variances"),
        ".",
    )

    @property
    @abstractmethod
    def variance_factor(self) -> Factor | None:
        """The factor whose levels each have their own matrix."""

    @abstractmethod
    def residual_covariance(self) -> Floats:
        """The matrix over the visits for each of those levels, or for the only one."""

    @abstractmethod
    def covariance_table(self) -> Table:
        """The same, as variances and correlations."""

    @abstractmethod
    def relative_variance(self, cells: Ints) -> Floats:
        """The residual variance in these cells of the dataset, over that of the estimates."""


@dataclass(frozen=True, eq=False)
class SecondOpinion:
    """Another `model` of the same terms, with its `name`, the `reason` for it, and how to ask."""

    model: Model
    name: str
    reason: str
    remedy: tuple[Part, ...]


class Alternatives(Model):
    """There are other defensible analyses of its terms."""

    @abstractmethod
    def alternatives(self) -> Mapping[str, Callable[[], Model]]:
        """How to make each, by a short name."""

    def second_opinion(self) -> SecondOpinion | None:
        """One that is cheap enough to try for every table, in case it changes a verdict."""
        return None


class Simulation(Measured):
    """The residuals that it would have under its assumptions can be drawn."""

    @abstractmethod
    def null_residuals(self, seen: Observations) -> NullResiduals | None:
        """What the residuals are judged against, or None if this fit's cannot be drawn."""


class Leverage(Capability):
    """Each of its rows has an influence of its own."""

    needs = "a leverage for each row"
    remedy: tuple[Part, ...] = (
        *("Use ", Verb("check"), " and ", Verb("plot", ("residuals",))),
        ", or fit a mixed model, with a term such as (1 | subject).",
    )

    @property
    @abstractmethod
    def rank(self) -> int:
        """How many independent fixed coefficients there are."""

    @abstractmethod
    def leverage(self, rows: Rows) -> Floats:
        """How much each of the model's own rows moves its own fitted value."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """A prediction is `functions` of the coefficients plus an independent `shift` of `variance`."""

    functions: Floats
    shift: Floats
    variance: Floats


class GroupEffects(Model):
    """It predicts effects of groups that have no columns in its design."""

    @property
    @abstractmethod
    def grouping(self) -> Sequence[Design | Factor]:
        """What a prediction for particular groups reads beyond the design."""

    @abstractmethod
    def for_groups(self, new: NewRows, functions: Floats) -> Prediction:
        """The predictions that `functions` give, moved to the new rows' own groups."""


class PredictionIntervals(Capability):
    """It knows the variance of a row that it has not seen."""

    needs = "one residual variance"
    remedy: tuple[Part, ...] = (
        "Use ",
        Option("interval", "confidence"),
        ", or a classical or mixed fit.",
    )

    @property
    def variance_factors(self) -> Sequence[Factor]:
        """The factors that the variance depends on."""
        return ()

    @abstractmethod
    def new_variance(self, new: NewRows, *, in_groups: bool) -> Floats:
        """The variance of a new observation about its prediction."""


class Refinement(Model):
    """It can go back to the rows for digits that rounding took."""

    @abstractmethod
    def refined(self, coded: CodedDesign, solved: Coefficients, values: Floats) -> Floats:
        """The coded coefficients `values`, to full precision."""


def total_of(model: Model) -> tuple[int, float] | None:
    """The total df and SS, if the model's table shows them."""
    return model.total if isinstance(model, SumsOfSquares) else None
