"""Evenly spread directions, from a rank-1 lattice with a fixed shift."""

from math import pi

import numpy as np

from sumsq.arrays import Floats, Ints

# Primes, each with a primitive root. One less than each factors well, which suits the FFT.
_PRIMITIVE_ROOTS = {1153: 5, 3457: 7, 7681: 17, 18433: 5, 40961: 3, 65537: 3}


def directions(dimensions: int, most: float) -> Floats:
    """Unit vectors as columns: up to `most` of them, but never fewer than the smallest lattice."""
    count = max((prime for prime in _PRIMITIVE_ROOTS if prime <= most), default=1153)
    pairs = (dimensions + 1) // 2
    shift = np.random.default_rng(0).random((2 * pairs, 1))
    points = np.outer(_generator(2 * pairs, count), np.arange(count)) % count / count + shift
    points -= np.floor(points)
    # Lattices integrate periodic functions best. Angles are periodic; folding makes radii so.
    angles, folded = 2 * pi * points[::2], np.abs(2 * points[1::2] - 1)
    radii = np.sqrt(-2 * np.log(folded))
    normals = np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1)
    normals = normals.reshape(-1, count)[:dimensions]
    return np.asarray(normals / np.linalg.norm(normals, axis=0))


def _generator(dimensions: int, count: int) -> Ints:
    """A generating vector, each component chosen to minimise the worst-case error so far.

    With points and candidates both listed as powers of a primitive root, the errors of all the
    candidates are one circular correlation. Half of them mirror the other half and are left out.
    """
    half = (count - 1) // 2
    powers = np.ones(1, dtype=np.int64)
    while len(powers) < half:
        powers = np.append(
            powers, powers * pow(_PRIMITIVE_ROOTS[count], len(powers), count) % count
        )
    powers = powers[:half]
    kernel = 2 * pi**2 * ((powers / count - 0.5) ** 2 - 1 / 12)
    spectrum = np.fft.rfft(kernel)
    product = np.ones(half)
    chosen = [0]
    for dimension in range(1, dimensions):
        product *= 1 + 0.3 / dimension * np.roll(kernel, -chosen[-1])
        errors = np.fft.irfft(spectrum * np.fft.rfft(product).conj(), half)
        # Rounding makes exact ties fall the same way on every platform.
        chosen.append(int(errors.round(9).argmin()))
    return powers[chosen]
