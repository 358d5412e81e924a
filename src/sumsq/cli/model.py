"""The formula, and the options of `sumsq.fit`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import sumsq as sq
from sumsq.api.fitting import fit_spec
from sumsq.api.loading import refit
from sumsq.api.saving import SUFFIX
from sumsq.api.verbs import verb
from sumsq.cli.declaring import Settings, argument, option
from sumsq.cli.inputs import Input
from sumsq.data.names import folded
from sumsq.formula.syntax import parse
from sumsq.formula.terms import has_dot, typed_names
from sumsq.saving import require_suffix, require_writable
from sumsq.seam.capabilities import ResidualCovariance, VarianceComponents
from sumsq.seam.spec import Spec

FormulaArgument = Annotated[
    str, argument("FORMULA", "R's notation, in quotes: 'y ~ a * b + x'.", optional=True)
]
TypeOption = Annotated[int | None, option("1|2|3", "The type of sums of squares. Default: 2.")]
LevelOption = Annotated[float | None, option("P", "The confidence level. Default: 0.95.")]
SeedOption = Annotated[int | None, option("N", "The seed of the permutations. Default: 0.")]


@dataclass(frozen=True)
class ModelOptions:
    """The keywords of `sumsq.fit`, as typed."""

    keywords: Annotated[dict[str, Any], Settings(("model",))]

    save: Annotated[
        str | None, option("FILE", "Keep the analysis in a .sumsq file.", section="The model")
    ] = None

    def __post_init__(self) -> None:
        if self.save is not None:
            require_suffix("--save", self.save, [SUFFIX])

    def options(self, formula: str, source: Input, others: Sequence[str] = ()) -> dict[str, Any]:
        """The typed options over any saved ones.

        `levels` loses the columns that only the saved formula, or one of the `others`, uses.
        """
        options = dict(self.keywords)
        if saved := source.saved:
            kept = saved.spec.given("model", "summaries")
            for name in {"levels", "labels"} & kept.keys() & options.keys():
                typed = set(map(folded, options[name]))
                rest = {key: each for key, each in kept[name].items() if folded(key) not in typed}
                options[name] = rest | options[name]
            options = kept | options
            others = [*others, saved.spec.formula]
        if "levels" in options and not has_dot(parse(formula).right):
            named = replace(Spec(formula, **options), levels=None).columns()
            used = {*map(folded, typed_names(formula)), *(folded(name) for _, name in named)}
            unused = {folded(name) for each in others for name in typed_names(each)} - used
            levels = options["levels"].items()
            options["levels"] = {name: each for name, each in levels if folded(name) not in unused}
        return options

    def fit(self, formula: str, source: Input, others: Sequence[str] = ()) -> sq.Fit:
        """The fit. An option that few models take is refused by the rest, even at its default."""
        formula, typed = source.formula(formula), self.keywords.keys() & {"method", "ddf"}
        options = self.options(formula, source, others)
        if saved := source.saved:
            matrix = saved.spec.matrix and formula == saved.spec.formula
            spec = replace(saved.spec, formula=formula, matrix=matrix, **options)
            fit = verb(refit)(replace(saved, spec=spec), source.paths, typed)
        else:
            spec = Spec(formula, **options, **source.hints)
            fit = verb(fit_spec)(spec, source.opened, typed)
        if self.save is not None:
            require_writable(self.save, () if saved else source.paths)
            fit.save(self.save)
        return fit


def variance_tables(fit: sq.Fit) -> list[str]:
    """The table that has the fit's estimated variances, if it has several."""
    if isinstance(fit._model, VarianceComponents):
        return ["variance-components"]
    return ["residual-variances"] if isinstance(fit._model, ResidualCovariance) else []
