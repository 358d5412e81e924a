"""Covariance matrices over the visits, as functions of their parameters.

`us` is its own entries. The others are S R S: the logarithms of one SD, or of one for each visit,
and then the parameters of a correlation that depends on the lag between two visits' positions.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from sumsq.arrays import Floats, Ints
from sumsq.families.likelihood.covariance import pattern_of
from sumsq.families.likelihood.stacks import combined, flat

Correlation = Literal["none", "constant", "power", "free"]


@dataclass(frozen=True, eq=False)
class Structure(ABC):
    """A family of matrices over so many `visits`."""

    visits: int

    @property
    @abstractmethod
    def parameters(self) -> int:
        """How many numbers give one matrix."""

    @abstractmethod
    def matrix(self, theta: Floats) -> Floats:
        """The covariance."""

    @abstractmethod
    def slopes(self, theta: Floats) -> Floats:
        """Its derivative in each parameter."""

    @abstractmethod
    def curvature(self, theta: Floats, weights: Floats) -> Floats:
        """The second derivatives of the sum of its entries times these symmetric weights."""

    @abstractmethod
    def near(self, sds: Floats, correlations: Floats, counts: Floats) -> Floats:
        """Parameters that roughly give these moments, of which each rests on `counts` subjects."""


@dataclass(frozen=True, eq=False)
class Unstructured(Structure):
    """Any variances and covariances."""

    @property
    def parameters(self) -> int:
        return self.visits * (self.visits + 1) // 2

    def matrix(self, theta: Floats) -> Floats:
        return combined(theta, self.slopes(theta))

    def slopes(self, theta: Floats) -> Floats:
        return pattern_of((self.visits,)).units

    def curvature(self, theta: Floats, weights: Floats) -> Floats:
        return np.zeros((self.parameters, self.parameters))

    def near(self, sds: Floats, correlations: Floats, counts: Floats) -> Floats:
        pattern = pattern_of((self.visits,))
        return np.asarray((correlations * sds * sds[:, None])[pattern.rows, pattern.columns])


@dataclass(frozen=True, eq=False)
class Lagged(Structure):
    """A `correlation` that depends on the lag alone, with one SD unless it is `heterogeneous`."""

    correlation: Correlation
    heterogeneous: bool

    @property
    def parameters(self) -> int:
        return len(self._owners) + len(self._bands)

    @cached_property
    def _lags(self) -> Ints:
        return np.asarray(np.abs(np.arange(self.visits) - np.arange(self.visits)[:, None]))

    @cached_property
    def _owners(self) -> Floats:
        """For each SD, how many times it is a factor of each entry."""
        own = np.eye(self.visits) if self.heterogeneous else np.ones((1, self.visits))
        return own[:, :, None] + own[:, None, :]

    @cached_property
    def _bands(self) -> Floats:
        """For each parameter of the correlation, the entries that it reaches."""
        if self.correlation == "free":
            return np.asarray(self._lags == np.arange(1, self.visits)[:, None, None], float)
        return np.asarray(self._lags > 0, float)[None][: self.correlation != "none"]

    def _parts(self, theta: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The products of the SDs; R; and R's first and unmixed second derivatives."""
        logs, rho = theta[: len(self._owners)], theta[len(self._owners) :]
        products = np.exp(combined(logs, self._owners))
        if self.correlation != "power":
            matrix = (self._lags == 0) + combined(rho, self._bands)
            return products, matrix, self._bands, np.zeros_like(self._bands)
        lags = self._lags
        once = lags * rho ** np.maximum(lags - 1, 0)
        twice = lags * (lags - 1) * rho ** np.maximum(lags - 2, 0)
        return products, rho**lags, once[None], twice[None]

    def matrix(self, theta: Floats) -> Floats:
        products, correlations, _, _ = self._parts(theta)
        return products * correlations

    def slopes(self, theta: Floats) -> Floats:
        products, correlations, once, _ = self._parts(theta)
        return np.concatenate([self._owners * correlations, once]) * products

    def curvature(self, theta: Floats, weights: Floats) -> Floats:
        products, correlations, once, twice = self._parts(theta)
        sds, weights = len(self._owners), weights * products
        curvature = np.diag(np.concatenate([np.zeros(sds), flat(twice) @ flat(weights)]))
        slopes = np.concatenate([self._owners * correlations, once])
        curvature[:sds] = flat(self._owners * weights) @ flat(slopes).T
        curvature[:, :sds] = curvature[:sds].T
        return curvature

    def near(self, sds: Floats, correlations: Floats, counts: Floats) -> Floats:
        shares = self._owners.diagonal(0, 1, 2) * counts.diagonal()
        logs = np.log(shares @ sds**2 / shares.sum(axis=1)) / 2
        bands, lag = self._bands, 1
        if self.correlation == "power":
            lag = int(self._lags[counts * bands[0] > 0].min())
            bands = bands * (self._lags == lag)
        rho = flat(bands) @ flat(counts * correlations) / (flat(bands) @ flat(counts))
        return np.concatenate([logs, np.sign(rho) * np.abs(rho) ** (1 / lag)])


_CORRELATIONS: dict[str, Correlation] = {"cs": "constant", "ar1": "power", "toep": "free"}


def structure_of(name: str | None, visits: int) -> Structure:
    """The structure that a formula calls `name`; without one, a single variance."""
    if name == "us":
        return Unstructured(visits)
    if name is None:
        return Lagged(visits, "none", False)
    return Lagged(visits, _CORRELATIONS[name.removesuffix("h")], name.endswith("h"))


def is_special_case(small: str, large: str, visits: int) -> bool:
    """Whether every matrix of the structure `small` is also one of `large`."""
    if large == "us":
        return True
    if small == "us":
        return visits == 2 and large.endswith("h")
    correlation = visits == 2 or large.removesuffix("h") in ("toep", small.removesuffix("h"))
    return correlation and large.endswith("h") >= small.endswith("h")
