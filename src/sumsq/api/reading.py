"""From a formula, data and options to the summarised dataset."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sumsq.data.names import find_column, find_columns
from sumsq.data.source import Source
from sumsq.data.sources import Data, open_source
from sumsq.design.roles import refuse_stray_text
from sumsq.errors import DataError, FormulaError, OptionError
from sumsq.formula.syntax import names_in, parse
from sumsq.formula.terms import Formula, has_dot, read_formula, typed_names
from sumsq.summary.dataset import Dataset, make_dataset
from sumsq.summary.planning import plan, spelled_twice, summary_of
from sumsq.summary.recipe import Recipe
from sumsq.words import quoted

Levels = Mapping[str, Sequence[object] | Mapping[Any, str]]


@dataclass(frozen=True, eq=False)
class Request:
    """A formula bound to a source. `columns` maps each name given in an option to its column."""

    formula: Formula
    source: Source
    columns: Mapping[str, str]
    levels: Levels

    def recipe(
        self,
        *,
        weights: str | None = None,
        counts: bool = False,
        cluster: str | None = None,
        subject: str | None = None,
        within: Sequence[str] = (),
    ) -> Recipe:
        """What to read, given the options that name columns."""
        groups = [self.columns[name] for name in (*within, *filter(None, [subject]))]
        tags = [self.columns[cluster]] if cluster else []
        factors = {*groups, *tags, *self.levels}
        computed = (each for each in self.formula.fixed.variables if each.column is None)
        recipe = plan(
            self.formula,
            self.source,
            factors=factors,
            groups=groups,
            tags=tags,
            weights=self.columns[weights] if weights else None,
            counts=counts,
            extras=[column for each in computed for column in each.columns] if subject else (),
        )
        for column in self.levels.keys() - set(recipe.factors):
            raise OptionError(
                f"levels= names {quoted(column)}, which is not a factor of this model."
            )
        return recipe

    def dataset(self, recipe: Recipe) -> Dataset:
        """Make the pass, and settle the levels."""
        formula = self.formula
        terms = (*formula.strata, *(each.group + each.effects.variables for each in formula.random))
        variables = (
            *(each for term in terms for each in term),
            *formula.fixed.variables,
            *formula.responses,
        )
        names = {column: name for name, column in self.columns.items()}
        names.update((name.column, name.text) for each in variables for name in names_in(each.node))
        summary = summary_of(self.source, recipe)
        if self.source.from_file and (whole := spelled_twice(recipe, summary)):
            recipe = replace(recipe, whole=whole)
            summary = summary_of(self.source, recipe)
        dataset = make_dataset(
            formula, self.source, recipe, summary, levels=self.levels, names=names
        )
        declared = {*formula.roles, *self.columns.values()}
        refuse_stray_text(dataset, [column for column in recipe.factors if column not in declared])
        return dataset


def open_request(
    text: str,
    data: Data,
    levels: Levels | None,
    also: Sequence[str] = (),
    *,
    every_column: bool = False,
    **named: str | Sequence[str] | None,
) -> Request:
    """Open `data` and bind the formula. `named` are the options whose values name columns."""
    if not isinstance(levels, Mapping | None):
        raise OptionError("levels= takes a dict such as {'dose': ['low', 'high']}.")
    options = [(option, name) for option, value in named.items() for name in _names(option, value)]
    options += [("levels", name) for name in _names("levels", list(levels or ()))]
    wanted = [*typed_names(text), *(name for _, name in options), *also]
    source = open_source(data, wanted, every_column=every_column or has_dot(parse(text).right))
    available, columns = tuple(source.names), {}
    for option, name in options:
        try:
            columns[name] = find_column(name, available)
        except DataError as error:
            raise DataError(f"In {option}=, {error}") from None
    reserved = tuple(
        columns[name] for option, name in options if option not in ("levels", "within")
    )
    formula = read_formula(text, available, (*reserved, *find_columns(also, available)))
    return Request(
        formula, source, columns, {columns[name]: order for name, order in (levels or {}).items()}
    )


def require_one_response(formula: Formula) -> None:
    """Refuse a formula with no response, or with several."""
    if not formula.responses:
        raise FormulaError(
            "The formula needs a response before '~', as in 'y ~ a * b'. For many outcomes on one "
            "design, use anova_many."
        )
    if len(formula.responses) > 1:
        raise FormulaError(
            "cbind() gives several responses. Use manova for them, or fit one at a time."
        )


def require_fixed_only(formula: Formula, verb: str) -> None:
    """Refuse Error() and random effects."""
    if formula.strata or formula.random:
        raise FormulaError(
            f"{verb} takes fixed terms only. For Error() or random effects, use fit on the raw "
            "rows, one response at a time."
        )


def _names(option: str, value: object) -> list[str]:
    several = option in ("within", "levels") and not isinstance(value, str)
    names = list(value) if several and isinstance(value, Iterable) else [value]
    if value is not None and not all(isinstance(name, str) and name for name in names):
        raise OptionError(
            f"{option}= takes the name of a column, not {type(value).__name__} values. Put them "
            "in the data as a column."
        )
    return [] if value is None else list(map(str, names))
