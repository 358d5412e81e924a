"""The mixed fit as a whole, and the table of its predicted effects."""

from typing import TYPE_CHECKING

import numpy as np

from sumsq.design.solve import chunks, sufficient_rows
from sumsq.families.mixed.effects import conditional_covariance
from sumsq.families.mixed.groups import Grouping
from sumsq.inference.summaries import information, wald_statistics
from sumsq.notes import Note
from sumsq.tables import Table

if TYPE_CHECKING:
    from sumsq.families.mixed.model import MixedModel


def mixed_statistics(model: "MixedModel") -> tuple[dict[str, float], list[Note]]:
    dataset, estimates = model.dataset, model.estimates
    constant = np.eye(model.design.width)[0] if model.design.layout.constant else None
    cells, basis, _ = sufficient_rows(dataset, centred=True)
    slopes = estimates.coefficients * (1 if constant is None else 1 - constant) / model.sigma
    pieces = chunks(len(cells), model.design.width)
    fitted = np.concatenate(
        [slopes @ model.design.encode_cells(cells[at], basis[:, at]) for at in pieces]
    )
    fitted -= basis[0] * (basis[0] @ fitted) / dataset.weight
    # Each variance is in units of the residual variance of a row of average weight.
    fixed = float(fitted @ fitted) / (dataset.n - 1)
    random = model.random_variance
    found = (
        wald_statistics(model)
        | {"sigma": model.sigma}
        | information(model.loglik, model.parameters, dataset.n)
    )
    found |= {
        "icc": random / (random + 1),
        "r2_marginal": fixed / (fixed + random + 1),
        "r2_conditional": (fixed + random) / (fixed + random + 1),
    }
    note = (
        "Marginal R² is the share of variance due to the fixed terms, and conditional R² adds the "
        "random ones; the ICC is their share of what the fixed terms leave."
    )
    return found, [Note("method", note)]


def written_order(model: "MixedModel") -> list[tuple[int, Grouping]]:
    """The groupings with their positions, from the one with most levels."""
    return sorted(enumerate(model.groupings), key=lambda pair: -len(pair[1]))


def random_effects_table(mixed: "MixedModel") -> Table:
    """Each level's predicted effects, with their conditional SDs."""
    parts = mixed.optimum.roots, mixed.optimum.sds, mixed.derivatives.diagonals
    covariances = list(map(conditional_covariance, *parts))
    keys: dict[str, list[str]] = {"group": [], "level": [], "term": []}
    estimate, se = [], []
    for at, grouping in written_order(mixed):
        pairs = zip(grouping.levels.factors, grouping.levels.cells.codes, strict=True)
        order = np.lexsort([factor.rank[codes] for factor, codes in pairs][::-1])
        names = grouping.levels.names(order)
        keys["group"] += [grouping.label] * (len(names) * grouping.width)
        keys["level"] += [name for name in names for _ in grouping.names]
        keys["term"] += grouping.names * len(names)
        # Along a direction whose variance is zero, the effects are exactly zero.
        axes = mixed.roots[at] / np.maximum(
            np.linalg.norm(mixed.roots[at], axis=0), np.finfo(float).tiny
        )
        to_user = grouping.transform @ axes @ axes.T
        variances = np.einsum("ab,gbc,ac->ga", to_user, covariances[at][order], to_user)
        estimate.append((mixed.modes[at][order] @ to_user.T).ravel())
        se.append(np.sqrt(np.maximum(variances, 0)).ravel() * mixed.sigma)
    note = (
        "Estimates are conditional means (BLUPs); se is their conditional SD, given the fixed "
        "effects."
    )
    return Table(
        {**keys, "estimate": np.concatenate(estimate), "se": np.concatenate(se)},
        title=f"Random effects on {mixed.dataset.response}",
        notes=[Note("method", note), *mixed.notes],
        keys=3,
    )
