"""The usual ways to pick features, for G1 and G2 to be measured against."""

import numpy as np

from cropline.methods.columns import pearson
from cropline.methods.feature_groups.groups import highest
from cropline.methods.feature_groups.scoring import Scorer
from cropline.methods.feature_groups.subsets import members_of
from cropline.progress import Progress, silent, within

NEIGHBOURS = 3


def by_correlation(scorer: Scorer, size: int) -> list[int]:
    """G3: the features that are most correlated with the target."""
    candidates, target = scorer.candidates.T.astype(float), scorer.target[:, None].astype(float)
    with_target = pearson(candidates, target)[:, 0]
    return highest(np.nan_to_num(np.abs(with_target)), size)


def by_mutual_information(scorer: Scorer, size: int) -> list[int]:
    """G4: the features that have the most mutual information with the target."""
    from sklearn.feature_selection import mutual_info_regression

    information = mutual_info_regression(
        scorer.candidates.T.astype(float),
        scorer.target.astype(float),
        n_neighbors=NEIGHBOURS,
        random_state=scorer.seed,
    )
    return highest(information, size)


def by_forward_selection(scorer: Scorer, size: int, progress: Progress = silent) -> list[int]:
    """G5: each step adds the feature that lowers the score most."""
    group: list[int] = []
    for step in range(size):
        others = [feature for feature in range(len(scorer.candidates)) if feature not in group]
        grown = members_of([[*group, feature] for feature in others])
        scores = scorer.scores(grown, within(progress, step / size, (step + 1) / size))
        group.append(others[scores.argmin()])
    return group
