"""A table of means or slopes, with the verbs that compare them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

from sumsq.api.drawable import Contrasts
from sumsq.api.verbs import verb
from sumsq.errors import OptionError, choice, probability
from sumsq.inference import contrasts
from sumsq.inference.adjust import Adjustment
from sumsq.inference.contrast_tests import contrast_table
from sumsq.inference.deciding import comparison_of
from sumsq.inference.letter_table import LetterTable
from sumsq.inference.margins import Margins
from sumsq.inference.means import means_table, tests_table
from sumsq.notes import Option, Verb
from sumsq.tables import Table
from sumsq.tables.comparison import USUAL, Alternative, Comparison
from sumsq.tables.table import content_of

if TYPE_CHECKING:
    from sumsq.plots import ErrorBars, Mark, Style
    from sumsq.plots.figure import CaptionedFigure


class Means(Table):
    """Model-based means or slopes. Each `by` group is one family of tests."""

    def __init__(self, margins: Margins) -> None:
        self._content, self._margins = content_of(means_table(margins)), margins

    @verb
    def pairs(
        self,
        adjust: Adjustment | None = None,
        *,
        only: Sequence[tuple[object, object]] | None = None,
        null: float | None = None,
        alternative: Alternative = "two-sided",
        equivalence: tuple[float, float] | None = None,
    ) -> Contrasts:
        """Every pair, as first minus second, or after a logarithm as first over second.

        Parameters
        ----------
        adjust
            The default is Tukey's, which under `vcov="welch"` is Games-Howell. It is Šidák's with
            `only`, for one-sided and equivalence tests, under `vcov="robust"` and `cluster=`, and
            for Welch cells that are very small, or many and small.
        only
            The pairs of levels that make up the family, such as `[("a", "b"), ("a", "c")]`.
        null, alternative
            The value to test against, and "greater" or "less" for a one-sided test.
        equivalence
            A lower and an upper bound, for two one-sided tests. Like `null`, they are ratios when
            the comparisons are.
        """
        comparison = comparison_of(null, alternative, equivalence)
        method = self._for_pairs(adjust, comparison)
        if only is not None and adjust is None and method == "tukey":
            method = "sidak"
        build = contrasts.all_pairs if only is None else contrasts.chosen_pairs(only)
        return self._compare(build, method, comparison)

    @verb
    def versus(
        self,
        control: object,
        adjust: Adjustment | None = None,
        *,
        relative: bool = False,
        null: float | None = None,
        alternative: Alternative = "two-sided",
        equivalence: tuple[float, float] | None = None,
    ) -> Contrasts:
        """Each other level against `control`, by Dunnett's method, or Šidák's for equivalence.

        With `relative`, each is a lift: its mean over the control's, less 1, on the response's own
        scale. `null`, `alternative` and `equivalence` are as in `pairs`.
        """
        comparison = comparison_of(null, alternative, equivalence)
        if choice("relative", relative, (True, False)):
            comparison = replace(comparison, scale="lift")
        default = "sidak" if comparison.bounds else "dunnett"
        method = _adjustment(default if adjust is None else adjust, "dunnett", comparison)
        build = contrasts.against(control)
        return self._compare(build, method, comparison)

    @verb
    def contrast(
        self,
        weights: Mapping[str, Mapping[Any, float] | Sequence[float]],
        adjust: Adjustment = "none",
        *,
        null: float | None = None,
        alternative: Alternative = "two-sided",
        equivalence: tuple[float, float] | None = None,
    ) -> Contrasts:
        """Planned contrasts, such as `{"drug": {"placebo": -1, "low": 0.5, "high": 0.5}}`.

        `null`, `alternative` and `equivalence` are as in `pairs`.
        """
        comparison = comparison_of(null, alternative, equivalence)
        method = _adjustment(adjust, None, comparison)
        return self._compare(contrasts.planned(weights), method, comparison)

    @verb
    def test(
        self,
        null: float | None = None,
        *,
        alternative: Alternative = "two-sided",
        equivalence: tuple[float, float] | None = None,
    ) -> Contrasts:
        """Each mean or slope against `null`, or 0, on the scale that it is shown on. Unadjusted."""
        table = tests_table(self._margins, comparison_of(null, alternative, equivalence))
        return Contrasts.of(table).from_inputs(self._inputs)

    @verb
    def trend(self, adjust: Adjustment = "none") -> Contrasts:
        """Polynomial trends, spaced by the levels' numbers or dates, or by their declared order."""
        return self._compare(contrasts.trends, _adjustment(adjust))

    @verb
    def interaction(self, adjust: Adjustment = "none") -> Contrasts:
        """Differences of differences, for the means of two factors."""
        return self._compare(contrasts.differences_of_differences, _adjustment(adjust))

    @verb
    def letters(
        self, alpha: float = 0.05, adjust: Adjustment | None = None, *, sort: bool = False
    ) -> "Letters":
        """The means with letters: two share one exactly when their pair is not significant.

        `sort` ranks them from the largest. The notes give the standard error of a difference, and
        the least significant difference under the adjustment.
        """
        alpha, sort = probability("alpha", alpha), choice("sort", sort, (True, False))
        table = Letters(self._margins, alpha, self._for_pairs(adjust), ranked=sort)
        return table.from_inputs(self._inputs)

    @verb
    def plot(
        self,
        mark: "Mark | None" = None,
        points: bool = True,
        *,
        versus: object = None,
        tests: Table | None = None,
        style: "Style" = "points",
        error: "ErrorBars | None" = None,
        width: str | None = None,
        caption: bool | str | None = None,
        ax: Any = None,
    ) -> "CaptionedFigure":
        """The first factor along the axis, the second as series, and the rest and `by` as panels.

        Parameters
        ----------
        mark
            "letters", "brackets" with p-values, or "stars", to show the results of `pairs()`.
        points
            Whether to draw the observations behind the means. Slopes have none.
        versus
            A control, to mark the results of `versus()`.
        tests
            Your own table from `pairs()`, `versus()` or `letters()`, to take the marks from.
        style
            "points", "bars", "box" or "violin". A fit on ranks shows the measured values with their
            medians and quartiles, and "ranks" gives its mean ranks or relative effects instead.
        error
            For means: "ci" for confidence intervals, which is the default, "sem" or "sd".
        width, caption, ax
            The printed width, such as "85mm"; False to leave the caption undrawn, as text in
            `figure.caption`; and your own matplotlib axes to draw in, one for each panel.
        """
        from sumsq.plots import Look, MeansLook, plot_means

        options = MeansLook(style, error, mark, points, tests, versus)
        return plot_means(self._margins, Look.of(width, caption, ax), options)

    def _for_pairs(self, given: Adjustment | None, comparison: Comparison = USUAL) -> Adjustment:
        if given is not None:
            return _adjustment(given, "tukey", comparison)
        default = self._margins.pairs_adjustment
        return "sidak" if default == "tukey" and comparison.one_sided else default

    def _compare(
        self, build: contrasts.Builder, method: Adjustment, comparison: Comparison = USUAL
    ) -> Contrasts:
        table = contrast_table(self._margins, build, method, comparison)
        return Contrasts.of(table).from_inputs(self._inputs)


class Letters(LetterTable):
    """Means with their letters."""

    @verb
    def plot(
        self,
        points: bool = True,
        *,
        style: "Style" = "points",
        error: "ErrorBars | None" = None,
        width: str | None = None,
        caption: bool | str | None = None,
        ax: Any = None,
    ) -> "CaptionedFigure":
        """The means under these letters. Ranked ones keep their order, beside the LSD's bar."""
        from sumsq.plots import Look, MeansLook, plot_means

        options = MeansLook(style, error, "letters", points, self)
        return plot_means(self.margins, Look.of(width, caption, ax), options)


def _adjustment(
    given: str, special: Adjustment | None = None, comparison: Comparison = USUAL
) -> Adjustment:
    """Tukey's and Dunnett's methods each suit one kind of family."""
    method: Adjustment = choice("adjust", given, get_args(Adjustment))
    if method in ("tukey", "dunnett") and method != special:
        raise OptionError(
            Option("adjust", method),
            " is for ",
            Verb("pairs" if method == "tukey" else "versus"),
            ". Here use 'holm', 'holm-sidak', 'sidak', 'bonferroni', 'scheffe', 'fdr' or 'none'.",
        )
    # Dunnett's correlations change sign when some levels lie at each bound of equivalence.
    unsuited = ["tukey", "scheffe", *["dunnett"] * bool(comparison.bounds)]
    if comparison.one_sided and method in unsuited:
        raise OptionError(
            Option("adjust", method),
            " does not go with ",
            Option("equivalence" if comparison.bounds else "alternative"),
            ". Use 'sidak', 'holm', 'holm-sidak', 'bonferroni', 'fdr' or 'none'.",
        )
    return method
