"""The two recommended groups, their core, and how firmly each feature belongs to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cropline.methods.choices import checks_choices
from cropline.methods.feature_groups.associations import (
    Weighting,
    feature_scores,
    pair_weights,
    subset_weights,
    supported_pairs,
)
from cropline.methods.feature_groups.ranking import M1_SLICE, M2_SLICE, Ranking
from cropline.methods.feature_groups.rules import Rules, mine_rules
from cropline.methods.feature_groups.subsets import PAD, flags_of, holding

RESAMPLES = 200
RULES_WALKED = 1000
CELLS_AT_ONCE = 4_000_000


def highest(scores: np.ndarray, size: int) -> list[int]:
    """The features with the highest scores. Those equal but for rounding go by number."""
    scale = np.abs(scores).max() or 1.0
    return np.argsort(-np.round(scores / scale, 11), kind="stable")[:size].tolist()


def walk_rules(
    itemsets: Iterable[Sequence[int]], supports: np.ndarray, size: int
) -> tuple[list[int], int]:
    """The first features that the rules name, and how many had to be added by their own support."""
    group: dict[int, None] = {}
    for itemset in itemsets:
        features = (int(feature) for feature in itemset if feature != PAD)
        group |= dict.fromkeys(sorted(features, key=lambda f: (-supports[f], f)))
        if len(group) >= size:
            return list(group)[:size], 0
    return list(group | dict.fromkeys(highest(supports, size)))[:size], size - len(group)


@dataclass(frozen=True)
class Selection:
    """Features are numbered as in the ranking."""

    g1: list[int]
    g2: list[int]
    topped_up: int  # features of G2 that no rule named
    scores: np.ndarray  # M1, for each feature
    supports: np.ndarray  # in M2's slice
    m1_edges: np.ndarray  # features x features
    m2_edges: np.ndarray
    stability: np.ndarray  # the share of resamples with each feature in G1, in G2 and in the core
    ranked: list[int]  # every feature, by falling M1 score

    @property
    def core(self) -> list[int]:
        return [feature for feature in self.g1 if feature in self.g2]


@checks_choices
def select_groups(
    ranking: Ranking,
    size: int,
    weighting: Weighting = "relative",
    min_support: float = 1e-5,
    longest_rule: int = 4,
    seed: int = 0,
    may_shrink: bool = False,
) -> Selection:
    """The two recommended groups: G1 by weighted co-occurrence, and G2 by association rules.

    Features that tie go by the mean error of the subsets that hold them, never by name.

    Parameters
    ----------
    ranking : From `score_every_subset` or `rank_scored_subsets`.
    size : The features in each group.
    weighting : A subset counts as the best error over its own (`relative`), or as 1 minus its
        error (`paper`).
    min_support : The least share of the best subsets, from 0 to 1, that must hold a rule.
    longest_rule : The most features in a rule.
    seed : For the resamples, which tell how firmly each feature belongs to its group.
    may_shrink : Lower `size` until some retained subset holds the whole core.

    Returns
    -------
    A `Selection`, whose `g1`, `g2` and `core` are positions in `ranking.names`.

    References
    ----------
    Azpiroz, Quartulli and Olaizola (2023), Applied Sciences 13(19), 10987.
    """
    # Every tie below goes to the lowest number, so the features are numbered by merit here.
    by_merit = ranking.by_merit()
    place = np.argsort(by_merit)
    n_good, n_best = ranking.usable_slice(M1_SLICE), ranking.usable_slice(M2_SLICE)
    good = flags_of(ranking.members[:n_good], len(ranking.names))[:, by_merit]
    best, weights = good[:n_best], subset_weights(ranking.rmse[:n_good], weighting)
    rules = mine_rules(best, RULES_WALKED, min_support, longest_rule)
    scores, supports = feature_scores(good, weights), best.mean(axis=0)
    itemsets = rules.ranked_itemsets()
    retained = ranking.members[: ranking.listed(ranking.n_retained)]
    while may_shrink and size > 1:
        core = {*highest(scores, size)} & {*walk_rules(itemsets, supports, size)[0]}
        if holding(retained, by_merit[list(core)].tolist()).any():
            break
        size -= 1
    rng = np.random.default_rng(seed)
    in_g1 = _g1_resampled(good, weights, size, rng)
    in_g2 = _g2_resampled(best, rules, size, rng)
    g2, topped_up = walk_rules(itemsets, supports, size)
    return Selection(
        by_merit[highest(scores, size)].tolist(),
        by_merit[g2].tolist(),
        topped_up,
        scores[place],
        supports[place],
        pair_weights(good, weights)[np.ix_(place, place)],
        supported_pairs(best, min_support)[np.ix_(place, place)],
        np.mean([in_g1, in_g2, in_g1 & in_g2], axis=1)[:, place],
        by_merit[highest(scores, len(scores))].tolist(),
    )


def _times_drawn(count: int, rng: np.random.Generator) -> np.ndarray:
    return np.bincount(rng.integers(count, size=count), minlength=count)


def _g1_resampled(
    baskets: np.ndarray, weights: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    picked = np.zeros((RESAMPLES, baskets.shape[1]), bool)
    shares = baskets * (weights * (baskets.sum(axis=1) - 1))[:, None]
    for row in picked:
        row[highest(_times_drawn(len(baskets), rng) @ shares, size)] = True
    return picked


def _g2_resampled(
    baskets: np.ndarray, rules: Rules, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Resamples only recount the itemsets already mined, which are far more than G2 needs."""
    drawn = np.array([_times_drawn(len(baskets), rng) for _ in range(RESAMPLES)], np.float32)
    counts = np.zeros((RESAMPLES, len(rules.itemsets)), np.int64)
    step = 1 + CELLS_AT_ONCE // max(rules.itemsets.size, 1)
    for first in range(0, len(baskets), step):
        part = slice(first, first + step)
        counts += (drawn[:, part] @ rules.held_by(baskets[part])).astype(np.int64)
    picked = np.zeros((RESAMPLES, baskets.shape[1]), bool)
    for row, recounted, supports in zip(picked, counts, drawn @ baskets, strict=True):
        row[walk_rules(rules.ranked_itemsets(recounted), supports, size)[0]] = True
    return picked
