"""Random regression forests, grown once for a whole grid of sizes and depths.

The trees are scikit-learn's: bootstrap, squared error, every feature at every split, leaves of one
row. Its time goes into sorting each node again; here the rows are sorted once for all the trees.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numba
import numpy as np

from cropline.methods.trees import LEAF, Trees
from cropline.progress import Progress, silent

MAX_TREE_ROWS = 10_000  # bootstrap draws for one tree, which so has under twice as many nodes

# A key is a value's rank within its feature, followed by the row that holds it.
ROW_BITS = np.uint64(32)
ROW = np.uint64(2**32 - 1)


class RegressionTree(NamedTuple):
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    mean: np.ndarray  # of the target, at inner nodes too
    gain: np.ndarray  # per feature: the squared error that its splits removed


def grid_predictions(
    trees: Iterator[RegressionTree], rows: np.ndarray, sizes: Sequence[int], depths: Sequence[int]
) -> np.ndarray:
    """The predictions of every forest in the grid, as sizes x depths x rows.

    `sizes` and `depths` must rise. A smaller forest is the first trees of a larger one, and a
    shallower tree the top of a deeper one, so one set of trees serves them all.
    """
    total, cuts, means = np.zeros((len(depths), len(rows))), np.array(depths), []
    for count, tree in enumerate(trees, 1):
        _add_by_depth(rows, tree.feature, tree.threshold, tree.children, tree.mean, cuts, total)
        if count in sizes:
            means.append(total / count)
    return np.array(means)


def importances(trees: Sequence[RegressionTree]) -> np.ndarray:
    """The mean decrease in impurity, summing to 1."""
    shares = [tree.gain / tree.gain.sum() for tree in trees if tree.gain.any()]
    return np.mean(shares, axis=0) if shares else trees[0].gain


def as_stored(trees: Sequence[RegressionTree]) -> Trees:
    feature, threshold, children, mean, _ = map(np.concatenate, zip(*trees, strict=True))
    sizes = np.array([len(tree.mean) for tree in trees])
    value = np.where(feature == LEAF, mean / len(trees), 0)[:, None]
    return Trees(len(trees[0].gain), sizes, feature, threshold, children, value, np.zeros(1))


def grow_forest(
    rows: np.ndarray,
    target: np.ndarray,
    size: int,
    depth: int,
    seed: int | Sequence[int],
    progress: Progress = silent,
) -> Iterator[RegressionTree]:
    random = np.random.default_rng(seed)
    keys = sort_keys(rows)
    for done in range(size):
        progress(done / size)
        draws = random.integers(len(rows), size=min(len(rows), MAX_TREE_ROWS))
        counts = np.bincount(draws, minlength=len(rows))
        yield grow_tree(rows, keys, target, counts, depth, random.permutation(len(keys)))


def sort_keys(rows: np.ndarray) -> np.ndarray:
    """Features x rows, each feature's keys in rising order."""
    order = np.argsort(rows.T, axis=1, kind="stable")
    values = np.take_along_axis(rows.T, order, axis=1)
    ranks = (np.diff(values, axis=1, prepend=values[:, :1]) > 0).cumsum(axis=1, dtype=np.uint64)
    return np.ascontiguousarray(ranks << ROW_BITS | order.astype(np.uint64))


def grow_tree(
    rows: np.ndarray,
    keys: np.ndarray,
    target: np.ndarray,
    counts: np.ndarray,
    depth: int,
    tie_order: np.ndarray,
) -> RegressionTree:
    """A tree on each row taken `counts` times. `tie_order` settles equally good features."""
    drawn = np.flatnonzero(counts)
    place = np.full(len(rows), ROW)
    place[drawn] = np.arange(len(drawn))
    sides = np.empty((2, len(keys), len(drawn) + 1), np.uint64)
    _keep_drawn(keys, place, sides[0])
    most = 2 * len(drawn)
    tree = RegressionTree(
        np.full(most, LEAF, np.int32),
        np.zeros(most),
        np.zeros((most, 2), np.int32),
        np.empty(most),
        np.zeros(len(keys)),
    )
    weight = counts[drawn].astype(float)
    used = _grow(rows, drawn, target[drawn], weight, sides, depth, tie_order, *tree)
    return RegressionTree._make([*(nodes[:used] for nodes in tree[:-1]), tree.gain])


@numba.njit(cache=True, nogil=True)
def _keep_drawn(keys: np.ndarray, place: np.ndarray, kept: np.ndarray) -> None:
    """The keys of the drawn rows, each now ending in the row's `place` among them."""
    for feature in range(len(keys)):
        end = 0
        for key in keys[feature]:
            kept[feature, end] = key & ~ROW | place[key & ROW]
            end += place[key & ROW] != ROW


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _grow(
    rows: np.ndarray,
    drawn: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    sides: np.ndarray,
    max_depth: int,
    tie_order: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    mean: np.ndarray,
    gain: np.ndarray,
) -> int:
    """Fills the last five arrays, and returns the number of nodes.

    A node is one stretch of every feature's keys. Splitting copies it to the other of the two
    `sides`, left rows first, which keeps both halves sorted.
    """
    residual, goes_right = np.empty(len(drawn)), np.empty(len(drawn), np.uint64)
    pending = [(0, 0, len(drawn), 0)]
    used = 1
    while pending:
        node, start, stop, depth = pending.pop()
        keys = sides[depth % 2]
        mean[node], total, error = _centre(keys[0, start:stop], target, weight, residual)
        if error == 0 or depth == max_depth:
            continue
        best, chosen, cut = -1.0, LEAF, 0
        for turn in range(len(keys)):
            candidate = tie_order[(node + turn) % len(keys)]
            score, at = _best_cut(keys[candidate, start:stop], residual, weight, total, best)
            if at:
                best, chosen, cut = score, candidate, start + at
                if best * total >= error * (1 - 1e-12):  # both halves are pure
                    break
        if chosen == LEAF:
            continue
        below = rows[drawn[keys[chosen, cut - 1] & ROW], chosen]
        above = rows[drawn[keys[chosen, cut] & ROW], chosen]
        middle = (below + above) / 2
        feature[node], threshold[node] = chosen, middle if middle < above else below
        gain[chosen] += best * total
        for index in range(start, stop):
            goes_right[keys[chosen, index] & ROW] = index >= cut
        _partition(keys, sides[1 - depth % 2], start, cut, stop, goes_right)
        children[node, 0], children[node, 1] = used, used + 1
        pending.append((used + 1, cut, stop, depth + 1))
        pending.append((used, start, cut, depth + 1))
        used += 2
    return used


@numba.njit(inline="always")
def _centre(
    keys: np.ndarray, target: np.ndarray, weight: np.ndarray, residual: np.ndarray
) -> tuple[float, float, float]:
    """A node's mean, weight and squared error. Leaves its rows' weighted residuals behind."""
    origin = target[keys[0] & ROW]  # so that the error of equal targets is exactly 0
    total = offset = error = 0.0
    for key in keys:
        total += weight[key & ROW]
        offset += weight[key & ROW] * (target[key & ROW] - origin)
    mean = origin + offset / total
    for key in keys:
        residual[key & ROW] = weight[key & ROW] * (target[key & ROW] - mean)
        error += residual[key & ROW] * (target[key & ROW] - mean)
    return mean, total, error


@numba.njit(inline="always")
def _best_cut(
    keys: np.ndarray, residual: np.ndarray, weight: np.ndarray, total: float, best: float
) -> tuple[float, int]:
    """The gain per unit of weight and the rows that go left; no rows if nothing beats `best`."""
    left_sum = left_weight = 0.0
    at = 0
    for index in range(len(keys) - 1):
        key = keys[index]
        left_sum += residual[key & ROW]
        left_weight += weight[key & ROW]
        balance = left_weight * (total - left_weight)
        if left_sum * left_sum > best * balance and (key ^ keys[index + 1]) > ROW:
            best, at = left_sum * left_sum / balance, index + 1
    return best, at


@numba.njit(inline="always")
def _partition(
    keys: np.ndarray, into: np.ndarray, start: int, cut: int, stop: int, goes_right: np.ndarray
) -> None:
    # Unsigned indices spare numba's check for negative ones, and no branch is left to mispredict.
    one = np.uint64(1)
    for feature in range(len(keys)):
        left, right = np.uint64(start), np.uint64(cut)
        for index in range(np.uint64(start), np.uint64(stop)):
            key = keys[feature, index]
            side = goes_right[key & ROW]
            into[feature, left + (right - left) * side] = key
            left += one - side
            right += side


@numba.njit(cache=True, nogil=True)
def _add_by_depth(
    rows: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    mean: np.ndarray,
    depths: np.ndarray,
    total: np.ndarray,
) -> None:
    for row in range(len(rows)):
        node = depth = 0
        for cut in range(len(depths)):
            while depth < depths[cut] and feature[node] != LEAF:
                node = children[node, int(rows[row, feature[node]] > threshold[node])]
                depth += 1
            total[cut, row] += mean[node]
