"""A model's held-out error beside that of the plain mean, and the interval that it implies."""

from dataclasses import dataclass

import numpy as np

from cropline.methods.preparation.folds import splits

COVERAGE = 0.95


@dataclass(frozen=True)
class Skill:
    """All but `beats_mean` are in the target's unit."""

    rmse: float
    plain_mean_rmse: float
    beats_mean: bool
    margin: float  # a prediction plus and minus this is its 95% interval

    def summary(self) -> dict[str, float | bool]:
        return {"plain_mean_rmse": self.plain_mean_rmse, "beats_mean": self.beats_mean}


def plain_means(target: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each row as the mean of the other folds predicts it."""
    means = np.empty(len(target))
    for training, held_out in splits(folds):
        means[held_out] = target[training].mean()
    return means


def held_out_skill(
    observed: np.ndarray, predicted: np.ndarray, means: np.ndarray, units: np.ndarray | None = None
) -> Skill:
    """Compare a model's predictions of held-out rows with those of the plain mean.

    Parameters
    ----------
    observed, predicted : Each held-out row's value and its prediction, in the target's unit.
    means : For each row, the mean of the rows that its model was trained on.
    units : Each row's unit, by number. The rows of one unit count as one piece of evidence.

    Returns
    -------
    A `Skill`, with the model's `rmse`, the `plain_mean_rmse`, whether it clearly `beats_mean`, and
    the `margin` on either side of a prediction that makes a 95% interval.
    """
    ours, plain = (predicted - observed) ** 2, (means - observed) ** 2
    # This rank covers a new row at least as often as claimed, where there are rows enough.
    rank = min(int(np.ceil(COVERAGE * (len(ours) + 1))), len(ours)) - 1
    return Skill(
        rmse=float(np.sqrt(ours.mean())),
        plain_mean_rmse=float(np.sqrt(plain.mean())),
        beats_mean=bool(ours.sum() < plain.sum()) and _gain_is_clear(ours, plain, units),
        margin=float(np.sqrt(np.partition(ours, rank)[rank])),
    )


def _gain_is_clear(ours: np.ndarray, plain: np.ndarray, units: np.ndarray | None) -> bool:
    """Whether the model's squared errors are smaller than the plain mean's by more than chance.

    The best of several models beats the mean of pure noise by a hair quite often.
    """
    if units is not None:
        units = np.unique(units, return_inverse=True)[1]
        ours, plain = np.bincount(units, ours), np.bincount(units, plain)
    gains, total = plain - ours, ours + plain
    # Among few units one large gain hides the others, so they count as shares from -1 to 1 too.
    return _is_above_zero(gains) or _is_above_zero(gains[total > 0] / total[total > 0])


def _is_above_zero(gains: np.ndarray) -> bool:
    if len(gains) < 2:
        return False
    standard_errors = 2 + 2 / (len(gains) - 1)  # more where few units give the error itself
    return bool(gains.mean() > standard_errors * gains.std(ddof=1) / np.sqrt(len(gains)))
