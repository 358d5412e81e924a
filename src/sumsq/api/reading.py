"""From a formula, data and options to the summarised dataset."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sumsq.data.names import find_column, find_columns, folded
from sumsq.data.recoded import Recoded
from sumsq.data.source import Source
from sumsq.data.sources import Data, open_source
from sumsq.data.stack import stack
from sumsq.design.roles import refuse_stray_text
from sumsq.errors import DataError, FormulaError, OptionError
from sumsq.formula.labelling import bind_labels, labelled_node
from sumsq.formula.syntax import Name, Node, names_in, parse, spelled
from sumsq.formula.terms import Formula, columns_formula, has_dot, read_formula, typed_names
from sumsq.notes import Option, Verb
from sumsq.saved.columns import SavedColumns
from sumsq.seam.family import Request
from sumsq.seam.spec import SETTINGS, Levels, Spec
from sumsq.summary.dataset import Dataset, make_dataset
from sumsq.summary.planning import plan, spelled_twice, summary_of
from sumsq.summary.recipe import Recipe
from sumsq.words import quoted


@dataclass(frozen=True, eq=False)
class FitRequest:
    """A spec bound to a source. `columns` maps each name given in an option to its column.

    It keeps the `datasets` that it has made, which show what there is to save. `location` is the
    full path or pattern of a source that came straight from files. A row that `rows_of` would
    drop is dropped here too.
    """

    spec: Spec
    formula: Formula
    source: Source
    columns: Mapping[str, str]
    location: str | None = None
    labels: Mapping[Node, str] = field(default_factory=dict)
    rows_of: Recipe | None = None
    datasets: list[Dataset] = field(default_factory=list, init=False)

    @property
    def levels(self) -> Levels:
        """The order of each factor's levels. Those that are merged go by their new names."""
        levels = {}
        for column, order in self._given_levels.items():
            if not (self._is_scored(column) and isinstance(order, Mapping)):
                names = _merging(order)
                levels[column] = list(dict.fromkeys(filter(None, names))) if names else order
        return levels

    @property
    def blocks(self) -> tuple[str, ...]:
        return tuple(self.columns[name] for name in self.spec.blocks or ())

    @property
    def for_family(self) -> Request:
        return Request(self.spec, self.formula, self.columns, self.dataset)

    @property
    def _given_levels(self) -> Levels:
        return {self.columns[name]: order for name, order in (self.spec.levels or {}).items()}

    def _is_scored(self, column: str) -> bool:
        response = any(column in each.columns for each in self.formula.responses)
        return response or self.formula.roles.get(column) == "numeric"

    def column_labels(self, columns: Sequence[str]) -> dict[str, str]:
        """The labels of those `columns` that have one, whether or not the formula has them."""
        given = {node.column: text for node, text in self.labels.items() if isinstance(node, Name)}
        known = {**self.source.variable_labels, **given}
        return {column: known[column] for column in filter(known.get, columns)}

    def recoded(self) -> "FitRequest":
        """The request on a source that merges or scores labels, where `levels` does."""
        changes = {
            folded(column): order
            for column, order in self._given_levels.items()
            if isinstance(order, Mapping) and (self._is_scored(column) or _merging(order))
        }
        return replace(self, source=Recoded.of(self.source, changes)) if changes else self

    def recipe(self) -> Recipe:
        """What to read."""
        spec = self.spec
        apart = [self.columns[spec.variances]] if spec.variances else []
        groups = [self.columns[name] for name in (*(spec.within or ()), spec.subject) if name]
        groups += apart
        tags = [self.columns[spec.cluster]] if spec.cluster else []
        weights = spec.weights or spec.n
        factors = {*groups, *tags, *self.blocks, *self.levels}
        computed = (each for each in self.formula.fixed.variables if each.column is None)
        extras = [column for each in computed for column in each.columns] if spec.subject else []
        if other := self.rows_of:
            tags, extras = [*other.factors, *other.tags, *tags], [*other.numbers, *extras]
        recipe = plan(
            self.formula,
            self.source,
            factors=factors,
            groups=groups,
            apart=apart,
            tags=tags,
            weights=self.columns[weights] if weights else None,
            counts=bool(spec.n),
            extras=extras,
        )
        for column in self.levels.keys() - set(recipe.factors):
            if self._is_scored(column):
                scores = {level: at for at, level in enumerate(self.levels[column], 1)}
                raise OptionError(
                    f"{quoted(column)} is used as a number, so its answers need scores and not "
                    "only an order. For equal steps, use ",
                    Option("levels", {column: scores}),
                    ".",
                )
            raise OptionError(
                Option("levels"), f" names {quoted(column)}, which is not a factor of this model."
            )
        return recipe

    def dataset(self, recipe: Recipe | None = None) -> Dataset:
        """Make the pass, and settle the levels."""
        formula, recipe = self.formula, recipe or self.recipe()
        terms = (*formula.groups, *(each.group + each.effects.variables for each in formula.random))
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
        labels = bind_labels(formula, names, self.labels, self.source.variable_labels)
        dataset = make_dataset(
            formula, self.source, recipe, summary, levels=self.levels, names=names, labels=labels
        )
        if self.blocks:
            dataset = replace(dataset, blocks=self.blocks)
        declared = {*formula.roles, *self.columns.values()}
        refuse_stray_text(dataset, [column for column in recipe.factors if column not in declared])
        self.datasets.append(dataset)
        return dataset


def open_request(
    spec: Spec, data: Data, also: Sequence[str] = (), *, every_column: bool = False
) -> FitRequest:
    """Open `data`, which is already stacked, and bind the formula and the options to it."""
    text, options = spec.formula, spec.columns()
    wanted = [*typed_names(text), *(name for _, name in options), *also]
    every_column = every_column or has_dot(parse(text).right)
    saved = isinstance(data, SavedColumns)
    source = data if saved else open_source(data, wanted, every_column=every_column)
    available, columns = tuple(source.names), {}
    for option, name in options:
        try:
            columns[name] = find_column(name, available)
        except DataError as error:
            raise DataError("In ", Option(option), ", ", *error.parts) from None
    reserved = [columns[name] for option, name in options if SETTINGS[option].shape == "column"]
    reserved += find_columns(also, available)
    formula = read_formula(text, available, tuple(reserved))
    if absent := _absent_blocks(formula, {name: columns[name] for name in spec.blocks or ()}):
        formula = read_formula(_with_blocks(text, absent, spec), available, tuple(reserved))
    if spec.matrix:
        formula = columns_formula(available[1:], available[0])
    # Only the columns in use are taken from a dict, or kept in a saved analysis.
    known = tuple(dict.fromkeys([*available, *map(str, data if isinstance(data, Mapping) else ())]))
    labels = dict(_labelled(spec.labels or {}, known, strict=not saved))
    return FitRequest(spec, formula, source, columns, labels=labels).recoded()


def _labelled(
    labels: Mapping[str, str], columns: Sequence[str], *, strict: bool
) -> Iterator[tuple[Node, str]]:
    """What each label is of. It need not be in the model, so that one dict serves many."""
    for key, text in labels.items():
        try:
            yield labelled_node(key, columns), text
        except DataError as error:
            if strict:
                raise DataError("In ", Option("labels"), ", ", *error.parts) from None


def _absent_blocks(formula: Formula, blocks: Mapping[str, str]) -> list[str]:
    """The names of the `blocks` that the formula has neither as terms nor as groups."""
    terms = (formula.fixed.variables, *formula.groups, *(each.group for each in formula.random))
    present = {variable.column for term in terms for variable in term}
    computed = (*formula.responses, *(each for each in formula.fixed.variables if not each.column))
    for name, column in blocks.items():
        if any(column in each.columns for each in computed):
            raise OptionError(
                Option("blocks"), f" names {quoted(name)}, which the formula uses as a number."
            )
    return [name for name, column in blocks.items() if column not in present]


def _with_blocks(text: str, blocks: Sequence[str], spec: Spec) -> str:
    """The formula with `blocks` first. Repeated measures cross them with the within factors."""
    left, _, right = (side.strip() for side in text.partition("~"))
    terms = (" * ".join(map(spelled, (block, *(spec.within or ())))) for block in blocks)
    return f"{left} ~ {' + '.join([*terms, right])}".lstrip()


def _merging(order: object) -> list[str]:
    """The new names in a mapping, if it gives two levels one name, or makes one missing."""
    names = list(order.values()) if isinstance(order, Mapping) else []
    return names if len(set(names) - {""}) < len(names) else []


def stacked(spec: Spec, data: Data) -> Data:
    """`data` in long form, if the spec stacks it."""
    options = spec.given("stacking")
    return stack(data, options.pop("stack"), **options) if options else data


def require_one_response(formula: Formula) -> None:
    """Refuse a formula with no response, or with several."""
    if not formula.responses:
        raise FormulaError(
            "The formula needs a response before '~', as in 'y ~ a * b'. For many outcomes on one "
            "design, use ",
            Verb("anova_many"),
            ".",
        )
    if len(formula.responses) > 1:
        raise FormulaError(
            "cbind() gives several responses. Use ",
            Verb("manova"),
            " for them, or fit one at a time.",
        )


def require_fixed_only(formula: Formula, analysis: str) -> None:
    """Refuse Error(), random effects and covariance structures."""
    if formula.groups or formula.random:
        raise FormulaError(
            f"{analysis} takes fixed terms only. For Error(), random effects or a covariance "
            "structure, fit the raw rows, one response at a time."
        )
