import numpy as np
import pytest

from sumsq.summary.bins import LONG, Bins
from sumsq.summary.cells import find_cells


def test_long_bins_agree_with_bincount():
    random = np.random.default_rng(0)
    key, values = random.integers(0, 7, LONG), random.normal(size=LONG)
    assert np.array_equal(Bins(key, 9).add(values), np.bincount(key, values, 9))
    assert np.array_equal(Bins(key, 9).counts(), np.bincount(key, minlength=9))


@pytest.mark.parametrize("key", [-1, 3])
def test_a_key_out_of_range_never_reaches_scipy(key):
    with pytest.raises(ValueError, match="outside"):
        Bins(np.full(LONG, key), 3).add(np.ones(LONG))


@pytest.mark.parametrize("levels", [1, 3, 200])
@pytest.mark.parametrize("kind", [np.uint8, np.int16, np.intp])
def test_lanes_change_no_cell(levels, kind):
    random = np.random.default_rng(0)
    codes, values = random.integers(1, levels + 1, 4 * LONG), random.normal(size=4 * LONG)
    cells = find_cells([codes.astype(kind)], [levels + 1], len(codes), in_lanes=True)
    assert cells.bins.lanes > 1
    assert np.array_equal(cells.codes[0][cells.of], codes)
    assert np.array_equal(cells.counts, np.bincount(codes)[1:])
    np.testing.assert_allclose(cells.sum(values), np.bincount(codes, values)[1:], atol=1e-11)


@pytest.mark.parametrize("rows", [61 * 2**15 - 62, 61 * 2**15 - 60, 61 * 2**15 + 1])
@pytest.mark.parametrize("size", [4, 5, 256])
def test_narrow_keys_and_counts_do_not_overflow(rows, size):
    cells = find_cells([np.full(rows, size - 1, np.uint8)], [size], rows, in_lanes=True)
    assert (cells.counts.tolist(), cells.codes[0].tolist()) == ([rows], [size - 1])


@pytest.mark.parametrize(
    ("rows", "levels", "size"),
    [(LONG, 30, 5000), (LONG, 500, 5000), (LONG, 200, 200), (600_001, 4000, 4000)],
)
def test_cells_are_numpys_distinct_rows(rows, levels, size):
    random = np.random.default_rng(0)
    codes, values = random.integers(levels, size=(2, rows)), random.normal(size=(2, rows))
    cells = find_cells(list(codes), [size, size], rows)
    keys, of, counts = np.unique(codes[0] * size + codes[1], False, True, True)
    assert np.array_equal(cells.codes, np.divmod(keys, size))
    assert np.array_equal(cells.of, of)
    assert np.array_equal(cells.counts, counts)
    assert np.array_equal(cells.sum(values), [np.bincount(of, each) for each in values])
    places, shared, among = cells.shared()
    assert np.array_equal(np.sort(shared), np.flatnonzero(counts[of] > 1))
    assert np.array_equal(places[among], of[shared])
