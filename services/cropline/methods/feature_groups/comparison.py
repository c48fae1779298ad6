"""Groups scored again on folds and seeds that had no part in choosing them."""

from collections.abc import Sequence

import numpy as np
import polars as pl


def fresh_seeds(seed: int, count: int) -> list[int]:
    return np.random.SeedSequence(seed).generate_state(count).tolist()


def described_errors(errors: np.ndarray) -> pl.DataFrame:
    """A row for each group of `errors`, which is repeats x groups x folds."""
    scores = errors.mean(axis=2)
    quartiles = np.quantile(scores, [0, 0.25, 0.5, 0.75, 1], axis=0)
    return pl.DataFrame(
        {
            "rmse": scores.mean(axis=0),
            "rmse_std": scores.std(axis=0, ddof=1),
            **dict(zip(("min", "q1", "median", "q3", "max"), quartiles, strict=True)),
        }
    )


def clearly_better(errors: np.ndarray, one: int, other: int) -> bool:
    """Whether one group's lead over another is greater than the spread of that lead.

    The spread is taken over single folds. With few sites every repeat has the same folds, so
    the repeats' means would differ only by the trees' seeds, and any lead would look certain.
    """
    leads = errors[:, other] - errors[:, one]
    return bool(leads.mean() > leads.std(ddof=1))


def winners(errors: np.ndarray, groups: Sequence[Sequence[int]]) -> list[int]:
    """The group that beats every different one, with any that equal it; none if it is a draw."""
    best = int(errors[:, : len(groups)].mean(axis=(0, 2)).argmin())
    same = [k for k, group in enumerate(groups) if set(group) == set(groups[best])]
    others = [k for k in range(len(groups)) if k not in same]
    return same if others and all(clearly_better(errors, best, k) for k in others) else []
