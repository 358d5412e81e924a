"""Letters and brackets that show which means differ, from the tests of `letters` and `pairs`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from sumsq.arrays import Floats
from sumsq.errors import ModelError, OptionError
from sumsq.inference.contrasts import adjustment_name, against, all_pairs, tested
from sumsq.inference.means import letter_display
from sumsq.limits import Limit
from sumsq.models.pieces import dense
from sumsq.plots import text
from sumsq.plots.canvas import STYLES
from sumsq.plots.layout import Layout
from sumsq.plots.text import CAPTION, INK, SMALL, plain
from sumsq.tables.numbers import ALPHA, p_clause
from sumsq.words import listing, quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Mark = Literal["letters", "brackets"]

BRACKETS = Limit(15, "brackets in one panel", "Use mark='letters', or split the means with by=.")

# With no more pairs than this in a panel, there is room to give each its p.
_FEW_PAIRS = 3
# Inches between one tier of brackets and the next.
_TIER = 0.22


@dataclass(frozen=True)
class Bracket:
    """The adjusted p for two means, by their positions among all the means."""

    first: int
    second: int
    p: float


def require_families(layout: Layout, mark: Mark) -> None:
    """Refuse marks that would have nothing to compare, or would have to span panels."""
    margins = layout.margins
    if not margins.keys:
        raise OptionError("mark= compares the levels of a factor. Name one, as in means('g').")
    if np.isnan(margins.tests.se).all():
        raise ModelError(
            "The data give no estimate of variance, so no pair can be tested. Leave out mark=, or "
            "fit a model with fewer terms."
        )
    apart = [quoted(key.name) for key in layout.facets if key in margins.keys]
    if mark == "brackets" and apart:
        raise OptionError(
            f"Brackets cannot cross the panels of {listing(apart)}. Move that to by=, to compare "
            "within each panel, or use mark='letters'."
        )


def draw_letters(
    layout: Layout, panels: Sequence["Axes"], x: Floats, tops: Floats, slot: float
) -> str:
    """Letters above each mean, on end if wider than its `slot` in inches. Gives their meaning."""
    letters = letter_display(layout.margins, ALPHA, "tukey")
    longest = text.width(letters, SMALL)
    upright = longest < slot * 0.9
    for axes, rows in zip(panels, layout.panels, strict=True):
        for row in rows[np.isfinite(tops[rows])]:
            axes.annotate(
                letters[row],
                (x[row], tops[row]),
                (0, 4),
                textcoords="offset points",
                ha="center",
                va="bottom",
                rotation=0 if upright else 90,
                **plain(SMALL, STYLES[layout.lines.of[row]].color if layout.series else INK),
            )
    _make_room(panels[0], 0.15 if upright else longest + 0.05)
    subject = "Slopes" if layout.margins.slope else "Means"
    return (
        f"{subject} that share a letter do not differ significantly at {ALPHA:g} "
        f"({_family(layout)}); that does not show them to be equal.{_untested(layout)}"
    )


def draw_brackets(
    layout: Layout, panels: Sequence["Axes"], x: Floats, tops: Floats, control: object
) -> str:
    """Brackets with their p: for every pair if they are few, or else for the significant ones.

    With a `control`, the pairs are those of `versus`.
    """
    pairs = _pairs(layout, control)
    every = max(map(len, pairs)) <= _FEW_PAIRS
    chosen = [[each for each in family if every or each.p < ALPHA] for family in pairs]
    BRACKETS.check(max(map(len, chosen)), "The significant pairs would need")
    tiers = [_tiers(family, x) for family in chosen]
    step = _make_room(panels[0], _TIER * max(map(len, tiers))) * _TIER
    for axes, rows, stack in zip(panels, layout.panels, tiers, strict=True):
        for at, tier in enumerate(stack):
            for each in tier:
                _bracket(axes, each, x, np.nanmax(tops[rows]) + (at + 0.6) * step, step)
    if every:
        meaning = "Brackets give each pair's p"
    elif any(chosen):
        meaning = f"Brackets join the pairs that differ significantly at {ALPHA:g}"
    else:
        meaning = f"There are no brackets, as no pair differs significantly at {ALPHA:g}"
    return f"{meaning} ({_family(layout, control)}).{_untested(layout)}"


def _pairs(layout: Layout, control: object) -> list[list[Bracket]]:
    """The pairs that have a test, for each family."""
    margins, found = layout.margins, list[list[Bracket]]()
    for rows in margins.families:
        found.append([])
        if len(rows) > 1:
            family = (all_pairs if control is None else against(control))(margins, rows)
            p = tested(margins, rows, family, "tukey" if control is None else "dunnett")[1]
            ends = rows[dense(family.weights).nonzero()[1]].reshape(-1, 2).tolist()
            found[-1] = [
                Bracket(a, b, each) for (a, b), each in zip(ends, p, strict=True) if each == each
            ]
    return found


def _untested(layout: Layout) -> str:
    tests = layout.margins.tests
    lacking = (np.isnan(tests.se) & ~np.isnan(tests.estimate)).any()
    return " Pairs with no estimate of their variance are not tested." if lacking else ""


def _family(layout: Layout, control: object = None) -> str:
    margins = layout.margins
    within = listing(key.name for key in margins.by)
    scope = f" within each level of {within}" if within else ""
    if control is not None:
        return f"Dunnett-adjusted against {quoted(control)}{scope}"
    return f"{adjustment_name(margins, 'tukey')}-adjusted{scope or ' over all pairs'}"


def _tiers(brackets: Sequence[Bracket], x: Floats) -> list[list[Bracket]]:
    """Short brackets lowest, sharing a tier where neither they nor their labels would touch."""
    label_reach = 0.085 * (np.ptp(x) + 1)

    def clear(one: Bracket, other: Bracket) -> bool:
        ends = [x[[each.first, each.second]] for each in (one, other)]
        reach = sum(max(np.ptp(each) / 2, label_reach) for each in ends)
        return bool(abs(ends[0].mean() - ends[1].mean()) > reach + 1e-9)

    tiers: list[list[Bracket]] = []
    for each in sorted(brackets, key=lambda each: round(abs(x[each.first] - x[each.second]), 9)):
        home = next((tier for tier in tiers if all(clear(each, other) for other in tier)), None)
        if home is None:
            tiers.append([each])
        else:
            home.append(each)
    return tiers


def _bracket(axes: "Axes", bracket: Bracket, x: Floats, y: float, step: float) -> None:
    ends, tip = x[[bracket.first, bracket.second]], y - step / 5
    axes.plot(ends.repeat(2), [tip, y, y, tip], color=INK, linewidth=0.7, label="_bracket")
    middle, above = ends.mean(), y + step / 15
    axes.text(middle, above, p_clause(bracket.p), ha="center", va="bottom", **plain(CAPTION))


def _make_room(axes: "Axes", inches: float) -> float:
    """Grow the figure to put this much space above the data. Gives the data units in an inch."""
    figure, place = axes.get_figure(), axes.get_subplotspec()
    assert figure is not None and place is not None
    lines, whole = place.get_gridspec().nrows, figure.figure
    low, high = axes.get_ylim()
    per_inch = (high - low) / (whole.get_figheight() / lines - 0.6)
    axes.set_ylim(low, high + inches * per_inch)
    whole.set_figheight(whole.get_figheight() + inches * lines)
    return per_inch
