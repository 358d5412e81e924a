"""What is said of a linear fit."""

from typing import TYPE_CHECKING

from sumsq.families.linear.small_cells import Guarded
from sumsq.notes import Note
from sumsq.seam.wording import FEW_DF, ON_SUMS, WALD, Lesson, Methods, Wording, eta_squared

if TYPE_CHECKING:
    from sumsq.families.linear.model import LinearModel

_SMALL_SAMPLE_DF = (
    "The error df were Satterthwaite's, or for several constraints those of the approximate "
    "Hotelling test (Pustejovsky and Tipton, 2018)."
)
_GUARD = (
    "Where a test rests so much on a small cell's variance that it would reject over 7% of true "
    "nulls, its error df {} lowered to what the cells' own variances support."
)


class LinearWording(Wording):
    model: "LinearModel"

    @property
    def described(self) -> str:
        return f"a fit with {self.method}" if self.method else "a linear fit"

    @property
    def method(self) -> str:
        vcov, cluster = self.model.vcov, self.model.dataset.labels(self.model.cluster or "")
        if cluster:
            return (
                f"cluster-robust ({'CR1' if vcov == 'CR1' else 'CR2'}) standard errors by {cluster}"
            )
        if vcov == "robust":
            return "robust (HC2) standard errors"
        if vcov == "welch":
            return f"{self._welch} unequal variances"
        return "" if vcov == "classical" else f"{vcov} robust standard errors"

    @property
    def _welch(self) -> str:
        return "Welch-Johansen" if len(self.model.dataset.factors) > 1 else "Welch"

    @property
    def follow_up_notes(self) -> tuple[Note, ...]:
        return (*super().follow_up_notes, *self.model.remarks)

    @property
    def few_df(self) -> str:
        return FEW_DF if self.model.estimates.df_by_design else ""

    @property
    def tukey(self) -> str:
        return "Games-Howell" if self.model.vcov == "welch" else "Tukey"

    @property
    def lesson(self) -> Lesson:
        reason = (
            "Comparing residual sums of squares assumes independent errors of one variance, and "
            f"this fit does not assume that. {WALD}"
        )
        tests = [reason, _covariance(self.model)] if self.method else []
        tests += [_GUARD.format("are")] if self._guarded else []
        return Lesson(tests, least_squares="ordinary")

    @property
    def methods(self) -> Methods:
        if not self.method:
            return Methods("", ON_SUMS, eta_squared(), independent_rows=True)
        tests = f"Wald F tests with {self.method}"
        if self.model.vcov == "welch":
            tests = f"{self._welch} tests, which do not assume equal variances"
        sizes = eta_squared(", from the classical sums of squares")
        tests += ", on the hypotheses of least squares"
        fitting = [_SMALL_SAMPLE_DF] if self.model.estimates.df_by_design else []
        fitting += [_GUARD.format("were")] if self._guarded else []
        return Methods("", tests, sizes, " ".join(fitting), independent_rows=not self.model.cluster)

    @property
    def _guarded(self) -> bool:
        return isinstance(self.model.estimates.rule, Guarded)


def _covariance(model: "LinearModel") -> str:
    adjusted = (
        "The error df are Satterthwaite's, and for several constraints the divisor of W is "
        "Hotelling's. Both depend on the design alone, and allow for C being an estimate."
    )
    cluster = model.dataset.labels(model.cluster or "")
    if cluster and model.vcov != "CR1":
        return (
            "C is the CR2 sandwich estimate, which lets the errors within a level of "
            f"{cluster} be correlated, and enlarges each cluster's residuals to allow for "
            f"its leverage. {adjusted}"
        )
    if model.vcov == "robust":
        return (
            "C is the HC2 sandwich estimate, which takes each row's variance from its own squared "
            f"residual, enlarged to allow for its leverage. {adjusted}"
        )
    if model.cluster:
        return (
            f"C is the CR1 sandwich estimate, which lets the errors within a level of "
            f"{cluster} be correlated. The error df are the number of clusters less 1."
        )
    if model.vcov == "welch":
        return (
            "C uses each cell's own variance. The divisor of W and the error df are Welch's "
            "(Johansen's, beyond one factor), and allow for those variances being estimates."
        )
    return (
        f"C is the {model.vcov} sandwich estimate, which takes each row's variance from its own "
        "squared residual. The error df are the usual residual df."
    )
