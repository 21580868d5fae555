"""The sort by integer keys, which SORT, LSORT and SORTBY share, on keys of every shape."""

import numpy as np
import pytest

import warpscript_if as ws

LEAST, MOST = np.iinfo(np.int64).min, np.iinfo(np.int64).max


def with_stragglers(draw, size):
    keys = np.arange(size)
    return np.where(draw.random(size) < 0.01, draw.integers(0, size, size), keys)


SHAPES = {
    "nearly sorted": lambda draw, size: 1000 * np.arange(size) + draw.integers(0, 6000, size),
    "stragglers": with_stragglers,
    "shuffled": lambda draw, size: draw.integers(0, 10**11, size),
    "runs": lambda draw, size: np.arange(size) % (size // 3 + 1) * 10 + draw.integers(0, 9, size),
    "falling": lambda draw, size: draw.integers(0, 30, size) - 10 * np.arange(size),
    "few": lambda draw, size: draw.integers(-2, 3, size),
    "any": lambda draw, size: draw.integers(LEAST, MOST, size, endpoint=True),
    "far clusters": lambda draw, size: (
        draw.choice([LEAST, 0, MOST - 99], size) + draw.integers(0, 100, size)
    ),
    "every scale": lambda draw, size: draw.integers(0, MOST, size) >> draw.integers(0, 63, size),
}
SIZES = [8, 9, 33, 200, 5000, 140_000]


@pytest.mark.parametrize("shape", SHAPES)
def test_keys_sort_stably(shape):
    for size in SIZES:
        keys = SHAPES[shape](np.random.default_rng(size), size)
        script = "'keys' STORE [ 0 $keys SIZE 1 - <% %> FOR ] <% $keys SWAP GET %> SORTBY"
        assert ws.run(script, keys.tolist()) == [np.argsort(keys, kind="stable").tolist()]


def hoare(ticks):
    """The order that quicksort about the middle item gives."""
    order, ranges = list(range(len(ticks))), [(0, len(ticks) - 1)]
    while ranges:
        left, right = low, high = ranges.pop()
        pivot = ticks[order[(low + high) // 2]]
        while left <= right:
            if ticks[order[left]] < pivot:
                left += 1
            elif ticks[order[right]] > pivot:
                right -= 1
            else:
                order[left], order[right] = order[right], order[left]
                left, right = left + 1, right - 1
        ranges += [(a, b) for a, b in [(low, right), (left, high)] if a < b]
    return order


def test_a_single_tie_ends_as_a_whole_quicksort_leaves_it():
    draw = np.random.default_rng(0)
    for _ in range(200):
        ticks = 2 * draw.permutation(300)
        pair = draw.choice(300, 2, replace=False)
        ticks[pair] = 301
        assert ws.run("SORT", ws.GTS("g", ticks, np.arange(300)))[0].values.tolist() == hoare(ticks)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("sort", ["SORT", "RSORT"])
def test_points_follow_their_ticks_and_a_copy_stays_as_it_was(shape, sort):
    for size in SIZES:
        ticks = SHAPES[shape](np.random.default_rng(size), size)
        given = ws.GTS("g", ticks, np.arange(size))
        [gts] = ws.run(sort, given)
        assert np.array_equal(gts.ticks, np.sort(ticks)[:: 1 if sort == "SORT" else -1])
        assert np.array_equal(ticks[gts.values], gts.ticks)
        assert len(set(gts.values.tolist())) == size
        assert np.array_equal(given.ticks, ticks)
