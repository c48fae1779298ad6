"""Predictions of extremely randomised trees for held-out rows, without ever storing a tree.

Held-out rows travel down with the training rows, and a branch that holds none is dropped. A row is
a few vectors of eight features, so one pass over a node tries eight splits.

Most nodes are small, and taken one at a time they cost more in mispredicted loop ends than in
arithmetic. So many trees grow together, and their nodes wait in one list for each size. The
largest go first, a list at a time, and each pass then runs the same number of steps for every node.

All of this compiles to one kernel, and stays in one file since numba's cache watches no other.
"""

import numba
import numpy as np

from cropline.methods.feature_groups import simd
from cropline.methods.feature_groups.simd import WIDTH

ROWS_AT_ONCE = 10_000  # over all the trees that grow together, so that they stay in the cache
NONE = 0  # node numbers start at 1
U = np.uintp  # numba tests every signed index for being negative
ONE = U(1)

NODE = np.dtype(
    [
        ("start", np.uint32),  # of its rows in `order`
        ("next", np.uint32),  # the node after it in its list
        ("count", np.float32),  # training rows
        ("mean", np.float32),
    ]
)
SPLIT = np.dtype(
    [
        ("start", np.uint32),
        ("column", np.uint32),
        ("count", np.float32),
        ("floor", np.float32),  # the least target, taken off before summing to keep precision
        ("threshold", np.float32),
        ("left_count", np.float32),
        ("left_sum", np.float32),
        ("right_sum", np.float32),
    ]
)

kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
stage = numba.njit(inline="always")


@kernel
def fold_errors(
    columns: np.ndarray,
    target: np.ndarray,
    held: np.ndarray,
    subsets: np.ndarray,
    n_trees: int,
    seed: np.uint64,
) -> np.ndarray:
    """The RMSE of each subset (a row of column numbers, padded with -1) on each fold of `held`."""
    errors = np.empty((len(subsets), len(held)))
    for index, subset in enumerate(subsets):
        chosen = np.empty(((subset >= 0).sum(), len(target)), np.float32)
        stream = seed
        for place in range(len(chosen)):
            stream = _mixed(stream, subset[place])
            for row in range(len(target)):
                chosen[place, row] = columns[subset[place], row]
        for fold in range(len(held)):
            found = held_out_predictions(chosen, target, held[fold], n_trees, _mixed(stream, fold))
            squares, place = 0.0, 0
            for row in range(len(target)):
                if held[fold, row]:
                    squares += (found[place] - target[row]) ** 2
                    place += 1
            errors[index, fold] = np.sqrt(squares / place)
    return errors


@kernel
def held_out_predictions(
    columns: np.ndarray, target: np.ndarray, held: np.ndarray, n_trees: int, stream: np.uint64
) -> np.ndarray:
    """The forest's prediction for each `held` row, in order, after training on the others.

    `columns` is features x rows. It and `target` are finite float32, and some row must train.
    """
    n_columns, n_rows = columns.shape
    blocks = -(-n_columns // WIDTH)
    # Held-out rows are NaN here, so that every comparison passes them over.
    rows = _aligned_zeros(blocks * n_rows * WIDTH).reshape(blocks, n_rows, WIDTH)
    known = target.copy()
    count, total = 0, 0.0
    for row in range(n_rows):
        if held[row]:
            known[row] = np.nan
            for column in range(blocks * WIDTH):
                rows[column // WIDTH, row, column % WIDTH] = np.nan
        else:
            count, total = count + 1, total + target[row]
            for column in range(n_columns):
                rows[column // WIDTH, row, column % WIDTH] = columns[column, row]

    together = -(-n_trees // -(-n_trees * n_rows // max(ROWS_AT_ONCE, n_rows)))
    half = together * n_rows  # a split moves a node's rows to the other half of `order`
    order = np.empty(2 * half, np.uint32)
    nodes = np.empty(2 * half + 1, NODE)
    splits, leaves = np.empty(half // 2 + 1, SPLIT), np.empty(half // 2 + 1, np.uint32)
    thresholds = _aligned_zeros((half // 2 + 1) * blocks * WIDTH)
    lists = np.zeros(n_rows + 1, np.uint32)
    state = _seeded(stream)
    sums = np.zeros(n_rows)
    for grown in range(0, n_trees, together):
        used = U(min(together, n_trees - grown))
        for tree in range(np.intp(used)):
            for row in range(n_rows):
                order[U(tree * n_rows + row)] = row
            root = nodes[tree + 1]
            root.start, root.next, root.count, root.mean = tree * n_rows, tree, count, total / count
        lists[n_rows] = used
        for size in range(n_rows, 1, -1):
            first, lists[size] = lists[size], NONE
            if first != NONE:
                n_splits, n_leaves = _draw(
                    rows, known, order, nodes, first, U(size), state, thresholds, splits, leaves
                )
                _settle(order, nodes, leaves, n_leaves, U(size), sums)
                _choose(rows, known, order, U(size), state, thresholds, splits, n_splits)
                used = _divide(columns, order, U(size), splits, n_splits, nodes, used, lists)
    found = 0
    for row in range(n_rows):
        if held[row]:
            sums[found] = sums[row] / n_trees
            found += 1
    return sums[:found]


@stage
def _draw(
    rows: np.ndarray,
    known: np.ndarray,
    order: np.ndarray,
    nodes: np.ndarray,
    number: np.uint32,
    size: np.uintp,
    state: np.ndarray,
    thresholds: np.ndarray,
    splits: np.ndarray,
    leaves: np.ndarray,
) -> tuple[np.uintp, np.uintp]:
    """Sort one list into leaves and nodes to split, and draw each feature's threshold for those."""
    blocks, n_rows = U(rows.shape[0]), U(rows.shape[1])
    random = simd.load(state, 0)
    n_splits = n_leaves = U(0)
    while number != NONE:
        node = nodes[number]
        start, varied = U(node.start), False
        floor, ceiling = np.float32(np.inf), np.float32(-np.inf)
        for block in range(blocks):
            low, high = simd.repeat(np.inf), simd.repeat(-np.inf)
            for place in range(start, start + size):
                row = order[place]
                values, value = simd.load(rows, block * n_rows + row), known[row]
                low, high = simd.least(values, low), simd.greatest(values, high)
                floor = value if value < floor else floor
                ceiling = value if value > ceiling else ceiling
            random = simd.next_random(random)
            drawn = simd.add(low, simd.multiply(simd.uniform(random), simd.subtract(high, low)))
            # Rounding can reach the maximum, which would leave the right side empty.
            drawn = simd.where_below(drawn, high, drawn, low)
            simd.store(thresholds, n_splits * blocks + block, drawn)
            varied |= simd.any_below(low, high)
        # Both are written and one is kept: a branch here could not be predicted.
        split, leaves[n_leaves] = splits[n_splits], number
        split.start, split.count, split.floor = start, node.count, floor
        divisible = U(varied & (floor < ceiling))
        n_splits, n_leaves = n_splits + divisible, n_leaves + ONE - divisible
        number = node.next
    simd.store(state, 0, random)
    return n_splits, n_leaves


@stage
def _settle(
    order: np.ndarray,
    nodes: np.ndarray,
    leaves: np.ndarray,
    n_leaves: np.uintp,
    size: np.uintp,
    sums: np.ndarray,
) -> None:
    for index in range(n_leaves):
        leaf = nodes[leaves[index]]
        start, mean = U(leaf.start), leaf.mean
        for place in range(start, start + size):
            sums[order[place]] += mean


@stage
def _choose(
    rows: np.ndarray,
    known: np.ndarray,
    order: np.ndarray,
    size: np.uintp,
    state: np.ndarray,
    thresholds: np.ndarray,
    splits: np.ndarray,
    n_splits: np.uintp,
) -> None:
    """Find each node's threshold that lowers the squared error most."""
    blocks, n_rows = U(rows.shape[0]), U(rows.shape[1])
    random, scratch = simd.load(state, 0), state.view(np.float32)
    zero, one = simd.repeat(0), simd.repeat(1)
    for index in range(n_splits):
        split = splits[index]
        start, floor, best = U(split.start), simd.repeat(split.floor), np.int32(-1)
        for block in range(blocks):
            cut = simd.load(thresholds, index * blocks + block)
            n_left = left = right = zero
            for place in range(start, start + size):
                row = order[place]
                values = simd.load(rows, block * n_rows + row)
                value = simd.subtract(simd.repeat(known[row]), floor)
                n_left = simd.where_at_most(values, cut, simd.add(n_left, one), n_left)
                left = simd.where_at_most(values, cut, simd.add(left, value), left)
                right = simd.where_below(cut, values, simd.add(right, value), right)
            # With both sides summed, a split and its mirror image tie exactly.
            n_right = simd.subtract(simd.repeat(split.count), n_left)
            gap = simd.subtract(simd.multiply(left, n_right), simd.multiply(right, n_left))
            gain = simd.divide(simd.multiply(gap, gap), simd.multiply(n_left, n_right))
            random = simd.next_random(random)
            key = simd.best_key(simd.where_below(zero, n_right, gain, simd.repeat(-1)), random)
            if key > best:
                best, lane = key, U(key & (WIDTH - 1))
                simd.store(scratch, 1, n_left)
                simd.store(scratch, 2, left)
                simd.store(scratch, 3, right)
                split.column = block * U(WIDTH) + lane
                split.threshold = thresholds[(index * blocks + block) * U(WIDTH) + lane]
                split.left_count = scratch[U(WIDTH) + lane]
                split.left_sum = scratch[U(2 * WIDTH) + lane]
                split.right_sum = scratch[U(3 * WIDTH) + lane]
    simd.store(state, 0, random)


@stage
def _divide(
    columns: np.ndarray,
    order: np.ndarray,
    size: np.uintp,
    splits: np.ndarray,
    n_splits: np.uintp,
    nodes: np.ndarray,
    used: np.uintp,
    lists: np.ndarray,
) -> np.uintp:
    """Part each node's rows, and list its children. Returns the number of nodes in use."""
    half = U(len(order) // 2)
    for index in range(n_splits):
        split = splits[index]
        start, column, threshold = U(split.start), split.column, split.threshold
        moved = start + half if start < half else start - half
        left, last = moved, moved + size - ONE
        for step in range(size):
            row = order[start + step]
            order[left] = order[last - step + left - moved] = row
            left += U(columns[column, row] <= threshold)
        n_left, n_right = split.left_count, split.count - split.left_count
        left_mean = split.floor + split.left_sum / n_left
        right_mean = split.floor + split.right_sum / n_right
        _enlist(nodes, used + ONE, lists, moved, left - moved, n_left, left_mean)
        used += U(2)
        _enlist(nodes, used, lists, left, moved + size - left, n_right, right_mean)
    return used


@stage
def _enlist(
    nodes: np.ndarray,
    number: np.uintp,
    lists: np.ndarray,
    start: np.uintp,
    size: np.uintp,
    count: np.float32,
    mean: np.float32,
) -> None:
    # A node with no held-out row goes to list 0, which is never read.
    wanted = size * U(np.int32(size) > np.int32(count))
    node = nodes[number]
    node.start, node.next, node.count, node.mean = start, lists[wanted], count, mean
    lists[wanted] = number


@stage
def _aligned_zeros(length: int) -> np.ndarray:
    """No vector then lies across two cache lines."""
    room = np.zeros(length + WIDTH, np.float32)
    skipped = -np.intp(room.ctypes.data // U(4)) % WIDTH
    return room[skipped : skipped + length]


@stage
def _seeded(stream: np.uint64) -> np.ndarray:
    """A random state for each lane, then scratch room for three vectors."""
    state = np.zeros(4 * WIDTH, np.uint32)
    for lane in range(WIDTH):
        stream = _mixed(stream, lane)
        state[lane] = (stream >> np.uint64(32)) | np.uint64(1)
    return state


@stage
def _mixed(stream: np.uint64, number: int) -> np.uint64:
    """Another random stream for each `number`, by the SplitMix64 hash."""
    bits = stream + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
