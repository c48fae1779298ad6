"""The searches' settings, and what they will cost: known before any compiled code is loaded."""

import math
from typing import Literal

SearchKind = Literal["exhaustive", "halving", "surrogate"]

TREES = 100
FOLDS = 5
REPEATS = 20  # of the comparison
MOST_EXHAUSTIVE = 20_000  # by default
SAMPLE = 5_000
SHORTLIST = 0.05  # of all subsets: what the surrogate passes on, before any widening
HALVING = ((4, 0.20), (16, 0.04))  # trees, and the least share of all subsets that goes on
SCREENING_SECONDS = 5e-6  # for the surrogate to predict one subset
STEP_SECONDS = 2.5e-9  # for one row to pass one level of one tree, with up to eight features


def forest_seconds(n_rows: int, n_features: int, n_folds: int, n_trees: int) -> float:
    """One subset on one core of a recent server."""
    vectors = max(1, math.ceil(n_features / 8))
    return STEP_SECONDS * n_rows * math.log2(n_rows + 1) * vectors * n_folds * n_trees


def sample_size(search: SearchKind, total: int, wanted: int) -> int:
    """Halving learns only a line and a spread from its sample, and so needs a smaller one."""
    return min(total, wanted, max(total // 50, 200) if search == "halving" else wanted)


def search_seconds(
    search: SearchKind, total: int, sample: int, subset_seconds: float, n_trees: int
) -> float:
    """`subset_seconds` is the time of one fully scored subset."""
    if search == "exhaustive":
        return total * subset_seconds
    if search == "surrogate":
        return (sample + SHORTLIST * total) * subset_seconds + total * SCREENING_SECONDS
    return (sample + halving_forests(0, n_trees) * total) * subset_seconds


def halving_forests(step: int, n_trees: int) -> float:
    """The full scores' worth of work that is left, for each subset that enters this round."""
    shares = [1.0, *(kept for _, kept in HALVING)]
    trees = [*(min(few, n_trees) for few, _ in HALVING), n_trees]
    work = sum(share * count for share, count in zip(shares[step:], trees[step:], strict=True))
    return work / (shares[step] * n_trees)


def comparison_forests(n_candidates: int, group_size: int) -> int:
    """Forward selection, then the repeats of five groups, the core and the baseline."""
    return n_candidates * group_size + 7 * (REPEATS + 1)


def duration(seconds: float) -> str:
    for unit, length in (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
