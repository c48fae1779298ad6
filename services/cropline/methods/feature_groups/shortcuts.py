"""Which subsets deserve a full score, when scoring them all would take too long."""

import math
from dataclasses import dataclass

import numpy as np

from cropline.methods.feature_groups.costs import FOLDS, SHORTLIST
from cropline.methods.feature_groups.ranking import M1_SLICE, retained_size, slice_size
from cropline.methods.feature_groups.subsets import SubsetSpace, flags_of
from cropline.methods.preparation.folds import shuffled_folds, splits
from cropline.methods.trees import Trees, from_sklearn_boosting

TOP = 0.01  # of all subsets: the least that a shortcut must find
RECALL = 0.95
ROUND_RECALL = 0.985  # two rounds of halving then leave a margin over RECALL
BOOSTING_ROUNDS = 150
CALIBRATION = 50_000  # subsets whose predictions turn a share into a cut
CELLS_AT_ONCE = 2_000_000


def needed_share(total: int, sample_rmse: np.ndarray, max_rmse: float | None) -> float:
    """The best share of all subsets that the groups are read from."""
    within = None if max_rmse is None else round(total * float(np.mean(sample_rmse <= max_rmse)))
    return max(TOP, slice_size(retained_size(total, within), M1_SLICE) / total)


def survivors(
    rough: np.ndarray,
    sample_rough: np.ndarray,
    sample_rmse: np.ndarray,
    best: float,
    least: float,
    most: float,
) -> tuple[np.ndarray, float]:
    """The places of the `rough` scores that go on, and the share of the `best` few among them.

    The sample has both scores. A line through its better half predicts the full score from the
    rough one, and the scatter about that line gives each subset's chance of being among the best.
    """
    from scipy.optimize import brentq
    from scipy.special import expit

    order, half = np.argsort(rough, kind="stable"), np.argsort(sample_rough, kind="stable")
    x, y = (scores[half[: len(half) // 2]].astype(float) for scores in (sample_rough, sample_rmse))
    slope = max(np.cov(x, y)[0, 1] / (x.var(ddof=1) or 1), 0)
    # Logistic, since a few trees are now and then further off than a normal curve allows.
    scale = np.std(y - slope * x) * math.sqrt(3) / math.pi or 1e-9 * (np.ptp(rough) or 1)
    expected = slope * rough[order].astype(float) / scale
    best = min(best, len(rough) - 0.5)
    cut = brentq(lambda at: expit(at - expected).sum() - best, expected[0] - 40, expected[-1] + 40)
    found = expit(cut - expected).cumsum() / best
    count = math.ceil(np.clip(np.searchsorted(found, ROUND_RECALL) + 1, least, most))
    return np.sort(order[:count]), min(float(found[:count][-1]), 1.0)


@dataclass(frozen=True)
class Surrogate:
    """Predicts a subset's rank from which features it holds."""

    space: SubsetSpace
    model: Trees
    cut: float  # subsets predicted at or under it are shortlisted
    share: float  # of all subsets, that this shortlists
    passed: np.ndarray  # for each of the sample: whether it would be, had it not been seen
    recall: float  # the estimated share of the best subsets that are shortlisted

    def shortlist(self, first: int, end: int) -> np.ndarray:
        numbers = np.arange(first, end, dtype=np.int32)
        return numbers[_predicted(self.model, self.space, numbers) <= self.cut]


def fit_surrogate(
    space: SubsetSpace, sample: np.ndarray, rmse: np.ndarray, needed: float, most: float, seed: int
) -> Surrogate:
    """Shortlist enough to find 95% of the best `needed` share, up to the share `most`."""
    from scipy.stats import rankdata
    from sklearn.ensemble import HistGradientBoostingRegressor

    flags = flags_of(space.members(sample), space.n_candidates).astype(np.float32)
    ranks = rankdata(rmse) / len(rmse)

    def fitted(rows: np.ndarray) -> HistGradientBoostingRegressor:
        model = HistGradientBoostingRegressor(max_iter=BOOSTING_ROUNDS, early_stopping=False)
        return model.fit(flags[rows], ranks[rows])

    unseen = np.empty(len(sample))
    for train, test in splits(shuffled_folds(len(sample), FOLDS, seed)):
        unseen[test] = fitted(train).predict(flags[test])
    depth = rankdata(unseen, "max") / len(sample)  # the share that must be scored to reach each
    depths = np.sort(depth[np.argsort(rmse, kind="stable")[: math.ceil(needed * len(sample))]])
    # Cutting at the k-th of m draws finds k / (m + 1) of their kind on average, not k / m.
    enough = depths[min(math.ceil(RECALL * (len(depths) + 1)), len(depths)) - 1]
    share = max(SHORTLIST, min(max(float(enough), 2 * needed), most, 1.0))
    model = from_sklearn_boosting(fitted(np.arange(len(sample))))
    calibration = _predicted(model, space, space.sample(CALIBRATION, seed + 1))
    cut = math.inf if share == 1 else float(np.quantile(calibration, share, method="higher"))
    recall = 1.0 if share == 1 else np.count_nonzero(depths <= share) / (len(depths) + 1)
    return Surrogate(space, model, cut, share, depth <= share, recall)


def _predicted(model: Trees, space: SubsetSpace, numbers: np.ndarray) -> np.ndarray:
    pieces = np.array_split(numbers, 1 + len(numbers) * space.n_candidates // CELLS_AT_ONCE)
    flags = (flags_of(space.members(piece), space.n_candidates) for piece in pieces)
    ranks = np.concatenate([model.predict(rows.astype(np.float32))[:, 0] for rows in flags])
    # Equal predictions are put in a scattered order, or a tie at the cut could let all through.
    return ranks + 1e-9 * (numbers * math.pi % 1)


def sampling_weights(total: int, sampled_only: np.ndarray) -> np.ndarray:
    """Weights for scored subsets, of which some were scored only for being in the sample."""
    sampled = int(sampled_only.sum())
    passed_over = total - len(sampled_only) + sampled
    return np.where(sampled_only, passed_over / max(sampled, 1), 1.0)
