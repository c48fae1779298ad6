"""Evidence that rows are of one unit: their values differ less than those of other rows do."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from cropline.methods.preparation.labels import Labels, group_means
from cropline.methods.preparation.repeats import (
    FEWEST_UNITS,
    UnitCandidate,
    likeliest_first,
    repeats_enough,
)

FEWEST_ALIKE = 10  # fewer groups that differ in the target may as well be treatments
MANY_GROUPS = 30
COMBINED_COLUMNS = 6
TESTED_FEATURES = 10
IDENTIFYING_SHARE = 0.9  # of a feature's variance must lie between groups to identify them


def alike_groups(
    target: np.ndarray, features: np.ndarray, candidates: Sequence[UnitCandidate]
) -> Labels | None:
    """The ids whose rows are alike in the target, as a plant's scores on three dates are.

    Up to three columns may name such a unit together, as site, row and column do.
    """
    ranked = likeliest_first([each for each in candidates if repeats_enough(each.labels)])
    ids = [each.labels.blanks_as("") for each in ranked]
    if not ids:
        return None
    likeness = TargetLikeness(target, candidates)
    single = {
        (n,): labels
        for n, labels in enumerate(ids)
        if likeness.between_group_share(labels)
        and (
            (ranked[n].is_id and len(labels.names) >= FEWEST_ALIKE)
            or _features_identify(features, labels)
        )
    }
    combined = dict(_combinations(ids[:COMBINED_COLUMNS]))
    shares = {
        columns: share
        for columns, labels in combined.items()
        if (share := likeness.between_group_share(labels, [ids[n] for n in columns]))
    }
    finest = max(single.values(), key=lambda labels: len(labels.names), default=None)
    # A few large groups that are a little alike are an interaction, as of site and treatment.
    likely = [c for c in shares if len(combined[c].names) >= MANY_GROUPS or shares[c] > 0.5]
    if not likely:
        return finest
    best = max(likely, key=shares.__getitem__)
    if finest and len(finest.names) >= len(combined[best].names):
        return finest
    # Prefer a subset of these columns, since that may be what makes the rows alike.
    fewest = next(columns for columns in (*single, *likely) if set(columns) <= set(best))
    return (single | combined)[fewest]


def _combinations(ids: Sequence[Labels]) -> Iterator[tuple[tuple[int, ...], Labels]]:
    """Pairs and triples of columns, by position, that repeat together and each add groups."""
    n_groups: dict[tuple[int, ...], int] = {(n,): len(each.names) for n, each in enumerate(ids)}
    for size in (2, 3):
        for columns in combinations(range(len(ids)), size):
            smaller = [n_groups.get(each, 0) for each in combinations(columns, size - 1)]
            if not all(smaller):
                continue
            labels = Labels.combined([ids[n] for n in columns])
            if repeats_enough(labels) and len(labels.names) > max(smaller):
                n_groups[columns] = len(labels.names)
                if len(labels.names) >= FEWEST_ALIKE:
                    yield columns, labels


def _features_identify(features: np.ndarray, labels: Labels) -> bool:
    """Whether the features give each group away, as they do a pot that was read daily."""
    if len(labels.names) < FEWEST_UNITS or not features.shape[1]:
        return False
    left = [
        (values - group_means(values, labels.codes)).var() / values.var()
        for values in features.T[:TESTED_FEATURES]
    ]
    return bool(np.median(left) < 1 - IDENTIFYING_SHARE)


class TargetLikeness:
    def __init__(self, target: np.ndarray, candidates: Sequence[UnitCandidate]) -> None:
        self.ranks = as_ranks(target)
        effects = [each.labels.blanks_as("") for each in candidates]
        self.effects = sorted(effects, key=lambda labels: -_variance_ratio(self.ranks, labels))

    def between_group_share(self, labels: Labels, parts: Sequence[Labels] = ()) -> float:
        """As `alike_share`. Columns that are `parts` of the labels must not explain it alone."""
        ranks = without_effects(self.ranks, parts)
        # A trend over dates would hide the likeness, so the strongest coarser effect comes out.
        coarser = [each for each in self.effects if 2 * len(each.names) <= len(labels.names)]
        tried = (ranks, without_effects(ranks, coarser[:1]))
        return max(alike_share(values, labels) for values in tried)


def alike_share(values: np.ndarray, labels: Labels) -> float:
    """The share of the variance that lies between the groups; 0 if it is small or may be chance."""
    ratio, n_groups = _variance_ratio(values, labels), len(labels.names)
    if ratio <= 1:
        return 0.0
    share = (ratio - 1) / (ratio - 1 + len(values) / n_groups)
    # The log of an F ratio is nearly normal, and four deviations are once in 10,000 or so.
    deviation = np.sqrt(2 / (n_groups - 1) + 2 / (len(values) - n_groups))
    return share if share > 0.1 and np.log(ratio) > 4 * deviation else 0.0


def as_ranks(values: np.ndarray) -> np.ndarray:
    """The values' ranks, so that no outlier decides a comparison."""
    return pl.Series(values).rank().to_numpy().astype(float)


def without_effects(values: np.ndarray, effects: Sequence[Labels]) -> np.ndarray:
    """Subtract the group means, one factor at a time."""
    for labels in effects:
        values = values - group_means(values, labels.codes)
    return values


def _variance_ratio(values: np.ndarray, labels: Labels) -> float:
    """The F of a one-way analysis of variance."""
    means, n_groups = group_means(values, labels.codes), len(labels.names)
    if not 1 < n_groups < len(values):
        return 0.0
    between = ((means - values.mean()) ** 2).sum() / (n_groups - 1)
    within = ((values - means) ** 2).sum() / (len(values) - n_groups)
    return float(between / max(within, 1e-12))
