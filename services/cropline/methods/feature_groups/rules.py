"""M2: association rules among the features of the best subsets.

As is usual in rule mining, a subset is a "basket": a row that is true for the features it holds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
from mlxtend.frequent_patterns import association_rules, fpgrowth

from cropline.methods.feature_groups.associations import pair_weights
from cropline.methods.feature_groups.subsets import PAD, joined_names, members_of, sizes_of

FIRST_PAIRS = 60  # mining starts at the support of this many pairs, which is usually low enough


@dataclass(frozen=True)
class Rules:
    """Every way to split each frequent itemset in two, whatever its lift."""

    n_baskets: int
    itemsets: np.ndarray  # as members, by size and then numbers
    counts: np.ndarray
    whole: np.ndarray  # for each rule, the numbers of three itemsets
    antecedent: np.ndarray
    consequent: np.ndarray

    def ranked(self, counts: np.ndarray | None = None) -> np.ndarray:
        """The rules with a lift of at least 1, most supported first. `counts` are a resample's."""
        counts = self.counts if counts is None else counts
        both = counts[self.whole]
        # In integers, since a feature that is in every basket has a lift of exactly 1.
        lifted = self.n_baskets * both >= counts[self.antecedent] * counts[self.consequent]
        kept = np.flatnonzero(lifted & (both > 0))
        return kept[np.argsort(-both[kept], kind="stable")]

    def ranked_itemsets(self, counts: np.ndarray | None = None) -> np.ndarray:
        wholes = self.whole[self.ranked(counts)]
        return self.itemsets[wholes[np.diff(wholes, prepend=-1) != 0]]

    def held_by(self, baskets: np.ndarray) -> np.ndarray:
        """Baskets x itemsets."""
        padded = np.c_[baskets, np.ones(len(baskets), bool)]  # every basket holds PAD
        return padded[:, self.itemsets].all(axis=2)

    def table(self, names: Sequence[str], most: int) -> pl.DataFrame:
        top = self.ranked()[:most]
        whole, antecedent, consequent = self.whole[top], self.antecedent[top], self.consequent[top]
        n, both, a, c = self.n_baskets, *self.counts[[whole, antecedent, consequent]]
        return pl.DataFrame(
            {
                "rank": np.arange(1, len(top) + 1),
                "antecedent": joined_names(self.itemsets[antecedent], names),
                "consequent": joined_names(self.itemsets[consequent], names),
                "antecedent_support": a / n,
                "consequent_support": c / n,
                "support": both / n,
                "confidence": both / a,
                "lift": n * both / (a * c),
                "leverage": (n * both - a * c) / n**2,
            }
        )


def mine_rules(baskets: np.ndarray, wanted: int, min_support: float, longest: int) -> Rules:
    """Enough itemsets to hold the `wanted` best rules of baskets x features, or all there are."""
    n = len(baskets)
    fewest = math.ceil(min_support * n)
    if (fewest - 1) / n >= min_support:  # by rounding, 0.28 * 25 is just over 7
        fewest -= 1
    fewest = max(fewest, 1)
    pairs = np.sort(pair_weights(baskets, np.ones(n))[np.triu_indices(baskets.shape[1], 1)])
    count = max(int(pairs[-FIRST_PAIRS:][0]) if len(pairs) else 0, n // 50, fewest)
    frame = pd.DataFrame(baskets)
    rules = _mine(frame, count, longest)
    while len(rules.ranked()) < wanted and count > fewest:
        count = max(count // 2, fewest)
        rules = _mine(frame, count, longest)
    return rules


def _mine(baskets: pd.DataFrame, count: int, longest: int) -> Rules:
    n = len(baskets)
    # Halfway between two counts, where no rounding can reach.
    frequent = fpgrowth(baskets, (count - 0.5) / n, max_len=longest)
    found = list(frequent["itemsets"])
    itemsets = members_of([list(itemset) for itemset in found]) if found else np.full((0, 1), PAD)
    order = np.lexsort((*itemsets.T[::-1], sizes_of(itemsets)))
    number = {found[place]: k for k, place in enumerate(order)}
    parts = []
    if found:  # mlxtend refuses an empty table
        rules = association_rules(
            frequent, n, support_only=True, min_threshold=0, return_metrics=["support"]
        )
        sides = zip(rules["antecedents"], rules["consequents"], strict=True)
        parts = sorted((number[a | c], number[a], number[c]) for a, c in sides)
    counts = np.rint(frequent["support"].to_numpy(float) * n).astype(np.int64)
    return Rules(n, itemsets[order], counts[order], *np.array(parts, int).reshape(-1, 3).T)
