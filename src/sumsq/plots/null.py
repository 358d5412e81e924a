"""The observed R² against what chance alone would give."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import betaincinv, betaln

from sumsq.arrays import Floats
from sumsq.errors import ModelError
from sumsq.inference.summaries import stats_table
from sumsq.models.estimates import Model
from sumsq.models.linear import LinearModel
from sumsq.plots.canvas import BLUE, GUIDE, HATCHED, RED, captioned, name_axes, new_figure, styled
from sumsq.plots.text import CAPTION, INK, SMALL, plain
from sumsq.tables.numbers import p_clause, proportion, scientific
from sumsq.words import label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Null:
    """R² is Beta(a, b), with half the model's and half the error's degrees of freedom."""

    a: float
    b: float

    @property
    def mean(self) -> float:
        return self.a / (self.a + self.b)

    def quantiles(self, shares: Floats) -> Floats:
        return np.asarray(betaincinv(self.a, self.b, shares))

    def density(self, x: Floats) -> Floats:
        """Through logarithms, and without `scipy.stats`, which is slow to import."""
        logs = (self.a - 1) * np.log(x) + (self.b - 1) * np.log1p(-x) - betaln(self.a, self.b)
        return np.asarray(np.exp(logs))


def plot_r2_null(model: Model) -> "Figure":
    """The null density of R², with the tail beyond the observed value: the overall p."""
    _require_classical(model)
    stats = stats_table(model).row()
    if not stats["df_model"] or not stats["df_error"] or stats["r2"] is None:
        raise ModelError(
            "R² has a null distribution only with a predictor, a response that varies and some "
            "degrees of freedom for error. Use plot('means') or plot('fit')."
        )
    null, r2 = Null(stats["df_model"] / 2, stats["df_error"] / 2), stats["r2"]
    bulk = null.quantiles(np.array([1e-4, 0.999]))
    figure = new_figure(5.0, 3.4)
    axes, end = styled(figure.subplots()), min(max(bulk[1], r2 * 1.1), 1.0)
    bounded = _draw_density(axes, null, r2, 0, end)
    axes.axvline(r2, color=RED, linewidth=1.5, label=f"observed R² = {_share(r2)}")
    axes.collections[-1].set_label(f"tail: {p_clause(stats['p'])}")
    axes.lines[1].set_label(f"null mean = {_share(null.mean)}")
    name_axes(axes, "R²", "Density with no effect")
    figure.legend(
        loc="outside upper center", ncols=3, frameon=False, fontsize=SMALL, labelcolor=INK
    )
    if bulk[1] - bulk[0] < end / 12:
        inset = styled(axes.inset_axes((0.2 if null.mean < end / 8 else 0.4, 0.45, 0.45, 0.42)))
        _draw_density(inset, null, r2, bulk[0], bulk[1])
        inset.set_title("The null density, enlarged", **plain(CAPTION))
        inset.locator_params(nbins=3)
        inset.tick_params(labelsize=CAPTION)
    notes = [
        f"If no predictor had any effect on {model.dataset.response}, and the errors were "
        f"independent and normal with equal variance, R² would follow this Beta({label(null.a)}, "
        f"{label(null.b)}). The area beyond the observed value is the p of the overall F test.",
        "" if bounded else "The density has no upper bound, and runs off the top.",
    ]
    return captioned(figure, notes)


def _require_classical(model: Model) -> None:
    if not isinstance(model, LinearModel):
        raise ModelError(
            f"The null distribution of R² needs independent rows, which {model.described} does "
            "not have. Use anova() for its tests, and plot('means') or plot('fit')."
        )
    if not model.classical:
        raise ModelError(
            "The null distribution of R² assumes independent errors of equal variance, so its tail "
            f"would not be the p of a fit with {model.method}. Use plot('decomposition'), or fit "
            "without vcov= and cluster=."
        )


def _share(value: float) -> str:
    return scientific(value, 2) if 0 < value < 0.001 else proportion(value)


def _draw_density(axes: "Axes", null: Null, r2: float, start: float, end: float) -> bool:
    """Draw the curve, its tail and its mean. Gives whether all of it fits."""
    quantiles = null.quantiles(np.linspace(0, 1, 202)[1:-1])
    x = np.unique(np.r_[np.linspace(start, end, 400), quantiles, r2].clip(1e-15, 1 - 1e-15))
    x = x[(start <= x) & (x <= end)]
    density, bounded = null.density(x), min(null.a, null.b) >= 1
    axes.plot(x, density, color=BLUE, linewidth=1.5, label="_density")
    axes.fill_between(x, density, color=BLUE, alpha=0.1, linewidth=0)
    tail = x >= r2
    axes.fill_between(x[tail], density[tail], **HATCHED)
    axes.axvline(null.mean, **GUIDE)
    top = density.max() if bounded else null.density(quantiles[[50, -51]]).max() * 1.5
    axes.set(xlim=(start, end), ylim=(0, top * 1.06))
    return bounded
