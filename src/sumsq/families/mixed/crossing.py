"""Grouping factors whose ids may have been reused under each treatment."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sumsq.errors import ModelError
from sumsq.families.likelihood.level_sets import level_sets
from sumsq.formula.terms import RandomTerm, Term, term_label
from sumsq.notes import Note
from sumsq.summary.dataset import Dataset
from sumsq.words import quoted

# Ids that restart under each treatment are few: many shared ones are nearly always real subjects.
_FEW_LEVELS = 10


def crossing_notes(dataset: Dataset, random: Sequence[RandomTerm], written: str) -> Iterator[Note]:
    """Say where a small grouping was taken as crossed. `written` has {} for a nested group."""
    formula = dataset.formula
    factors = [each for each in formula.fixed.variables if each.column in dataset.recipe.factors]
    for group in dict.fromkeys(term.group for term in random if len(term.group) == 1):
        levels = len(dataset.factor(group[0].columns[0]))
        related = [term for term in random if group[0] in term.group]
        # A slope or a finer grouping shows that the crossing is meant.
        meant = any(len(t.group) > 1 or {*t.effects.variables} & {*factors} for t in related)
        if meant or levels > _FEW_LEVELS:
            continue
        for factor in factors:
            pairs, own = (len(level_sets(dataset, each)) for each in ((factor, *group), (factor,)))
            if factor not in group and pairs == levels * own < dataset.n:
                name, nested = group[0].label, _written(dataset, (factor, *group))
                yield Note(
                    "design",
                    f"The same {levels} levels of {name} occur under every level of "
                    f"{factor.label}, so they were taken as crossed with it: the same {levels} "
                    "units each time.",
                    (f"If they are different units, nest them: {written.format(nested)}.",),
                )


def refuse_fixed_groups(dataset: Dataset, random: Sequence[RandomTerm]) -> None:
    """Refuse a grouping that is also a fixed term, as in (1 | trt / rat), naming the finer one."""
    formula = dataset.formula
    fixed = [set(term) for term in formula.fixed.terms]
    for term in random:
        finer = (each.group for each in random if set(term.group) < set(each.group))
        inner = next((group for group in finer if set(group) not in fixed), None)
        if inner and term.effects.intercept and set(term.group) in fixed:
            name, effects = term_label(term.group), formula.written(term.effects.terms)
            bar = "|" if term.correlated else "||"
            raise ModelError(
                f"The random effects of {quoted(name)} cannot be told apart from the fixed term "
                f"{name}. Keep only the groups within it: "
                f"({effects} {bar} {_written(dataset, inner)})."
            )


def _written(dataset: Dataset, group: Term) -> str:
    """Groups are always factors, so they need no factor()."""
    return replace(dataset.formula, roles={}).written([group])
