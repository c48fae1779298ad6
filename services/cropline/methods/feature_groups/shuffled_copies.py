"""How many features do better than shuffled copies of themselves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cropline.methods.feature_groups.comparison import clearly_better
from cropline.methods.feature_groups.scoring import Scorer
from cropline.methods.feature_groups.subsets import members_of

SHUFFLES = 3
# Shares of the error. Between the two, a loss counts only if it is clear from fold to fold.
NO_LOSS, SURE_LOSS = 0.05, 0.15


def count_informative(scorer: Scorer, features: Sequence[int]) -> int:
    """The fewest of the first `features` that predict as well as all of them.

    The others are shuffled and not left out, since even noise can smooth a forest and lower its
    error.
    """
    members, random = members_of([features]), np.random.default_rng(scorer.seed)
    intact = np.repeat(scorer.fold_errors(members), SHUFFLES, axis=0)
    for count in range(1, len(features)):
        errors = []
        for _ in range(SHUFFLES):
            columns, rest = scorer.columns.copy(), scorer.n_mandatory + np.array(features[count:])
            columns[rest] = random.permutation(columns[rest], axis=1)
            errors.append(replace(scorer, columns=columns).fold_errors(members)[0])
        loss = np.mean(errors) - intact.mean()
        is_clear = clearly_better(np.stack([intact, errors], axis=1), 0, 1)
        if loss <= (NO_LOSS if is_clear else SURE_LOSS) * intact.mean():
            return count
    return len(features)
