"""Whether a peer gave the same answer as sumsq."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

# Named quantities, each an array of numbers or a mapping from terms to numbers.
Answer = Mapping[str, Any]


@dataclass(frozen=True)
class Tolerance:
    relative: float = 1e-6
    absolute: float = 1e-8


def disagreement(ours: Answer, theirs: Answer, tolerance: Tolerance) -> str | None:
    """The first difference in the quantities that the peer gives, or None.

    An answer with nothing in it, or with a missing value, never counts as agreement.

    >>> disagreement({"f": {"a:b": 2.0}}, {"f": {"b:a": 2.0}}, Tolerance())
    >>> disagreement({"f": {"a": 2.0}}, {"f": {"a": 2.001}}, Tolerance())
    'f[0] is 2 in sumsq and 2.001 in the peer'
    >>> disagreement({"f": [None]}, {"f": [None]}, Tolerance())
    'f[0] is nan in sumsq and nan in the peer'
    >>> disagreement({"f": [2.0]}, {}, Tolerance())
    'the peer gave no answer'
    """
    if not theirs:
        return "the peer gave no answer"
    for name in theirs:
        if name not in ours:
            return f"sumsq gave no {name}"
        (our_terms, mine), (their_terms, other) = _ordered(ours[name]), _ordered(theirs[name])
        if our_terms != their_terms:
            return f"{name} has the terms {our_terms} in sumsq and {their_terms} in the peer"
        if mine.size != other.size or not mine.size:
            return f"{name} has {mine.size} values in sumsq and {other.size} in the peer"
        close = np.isclose(mine, other, tolerance.relative, tolerance.absolute)
        if not close.all():
            at = int(close.argmin())
            return f"{name}[{at}] is {mine[at]:.10g} in sumsq and {other[at]:.10g} in the peer"
    return None


def _ordered(quantity: Any) -> tuple[list[str], np.ndarray]:
    """Packages order terms, and the factors within a term, each in their own way."""
    if not isinstance(quantity, Mapping):
        return [], np.asarray(quantity, float).ravel()
    values = {":".join(sorted(term.split(":"))): value for term, value in quantity.items()}
    terms = sorted(values)
    return terms, np.array([values[term] for term in terms], float)
