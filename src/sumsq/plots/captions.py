"""Sentences that more than one figure needs beneath it."""

from collections.abc import Iterable

from sumsq.inference.margins import Margins
from sumsq.models.estimates import Model
from sumsq.tables.numbers import percent


def for_print(notes: Iterable[str]) -> list[str]:
    """A table's notes without their advice on what to type, which a paper's reader cannot take."""
    facts = (note for note in notes if not note.endswith("would keep every row."))
    return [note.partition("; use ")[0] + "." if "; use " in note else note for note in facts]


def grid_notes(margins: Margins) -> list[str]:
    """What was averaged over or held fixed."""
    general = margins.model.follow_up_notes
    return for_print(note for note in margins.notes if note not in general)


def intervals(model: Model, level: float) -> str:
    """Such as '95% confidence intervals, using HC3 robust standard errors'."""
    using = f", using {model.method}" if model.method else ""
    return f"{percent(level)} confidence intervals{using}"


def weights_note(model: Model) -> str:
    """Points all look alike, so a reader must be told when they do not count alike."""
    weights = model.dataset.recipe.weights
    return f"The fit is weighted by {weights}; the points do not show that." if weights else ""
