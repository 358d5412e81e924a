"""The formula, and the options of `sumsq.fit`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import sumsq as sq
from sumsq.cli.declaring import argument, option
from sumsq.cli.inputs import Input
from sumsq.cli.values import assignments, given, items, refuse

_model = partial(option, section="The model")

Formula = Annotated[str, argument("FORMULA", "R's notation, in quotes: 'y ~ a * b + x'.")]
Type = Annotated[int | None, option("1|2|3", "The type of sums of squares. Default: 2.", "--type")]
Level = Annotated[float | None, option("P", "The confidence level. Default: 0.95.")]
Seed = Annotated[int | None, option("N", "The seed of the permutations. Default: 0.")]


@dataclass(frozen=True)
class ModelOptions:
    """The keywords of `sumsq.fit`, as typed."""

    weights: Annotated[str | None, _model("COLUMN", "Precision weights.")] = None
    levels: Annotated[
        list[str] | None,
        _model("NAME=LIST", "Order or name levels: dose=low,high or 'dose=0 as none,1 as low'."),
    ] = None
    coding: Annotated[
        str | None, _model("NAME", "treatment (default), sum, helmert, poly or indicator.")
    ] = None
    vcov: Annotated[
        str | None, _model("NAME", "classical (default); HC0 to HC3 or welch if variances differ.")
    ] = None
    cluster: Annotated[str | None, _model("COLUMN", "Cluster-robust errors (CR1).")] = None
    subject: Annotated[str | None, _model("COLUMN", "The subjects of repeated measures.")] = None
    within: Annotated[list[str] | None, _model("LIST", "The within-subject factors.")] = None
    method: Annotated[str | None, _model("NAME", "For mixed models: reml (default) or ml.")] = None
    ddf: Annotated[
        str | None, _model("NAME", "For mixed models: satterthwaite (default) or kenward-roger.")
    ] = None

    @property
    def keywords(self) -> dict[str, Any]:
        """The options that were typed."""
        orders = assignments("levels", self.levels) or {}
        lists = {
            "levels": {name: _with_names(each) for name, each in orders.items()} or None,
            "within": items("within", self.within),
        }
        return given(**vars(self) | lists)

    def fit(self, formula: str, source: Input) -> sq.Fit:
        """The fit. The library cannot tell a default that was typed, so that is checked here."""
        keywords = self.keywords
        if not is_mixed(formula):
            reason = "is for mixed models, with a term such as (1 | g). Remove it."
            refuse(reason, method=self.method, ddf=self.ddf)
        return sq.fit(formula, source.data, **keywords)


def _with_names(levels: list[str]) -> list[str] | dict[str, str]:
    """The levels, or a name for each code when they are all written as `0 as control`."""
    parts = [level.partition(" as ") for level in levels]
    return {code: name for code, _, name in parts} if all(name for _, _, name in parts) else levels


def is_mixed(formula: str) -> bool:
    """Whether the formula has random effects: a bar outside backticks."""
    return "|" in "".join(formula.split("`")[::2])
