"""Linear and forest regressions over the paper's grid, cross-validated one fold at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from cropline.methods.biplot import forest
from cropline.methods.columns import is_constant
from cropline.methods.preparation.folds import Split
from cropline.methods.preparation.skill import Skill, held_out_skill
from cropline.methods.trees import Trees
from cropline.progress import Progress, silent, within

Algorithm = Literal["linear", "forest"]

ALGORITHMS: tuple[Algorithm, ...] = ("linear", "forest")
SIZES = (5, 10, 50, 200)
DEPTHS = (5, 10, 50, 200)
COLLINEAR = 1e-6  # singular values below this share of the largest are dropped


class Setting(NamedTuple):
    """One point of the grid: a kind of model, with its hyperparameters."""

    model: Algorithm
    intercept: bool | None = None
    trees: int | None = None
    max_depth: int | None = None

    @property
    def options(self) -> dict[str, object]:
        return {k: v for k, v in self._asdict().items() if v is not None and k != "model"}

    @property
    def in_words(self) -> str:
        if self.model == "linear":
            return "intercept" if self.intercept else "no intercept"
        return f"{self.trees} trees, depth {self.max_depth}"


# Simplest first, since the first of equals wins.
GRID = (
    *(Setting("linear", intercept=intercept) for intercept in (True, False)),
    *(Setting("forest", trees=size, max_depth=depth) for size in SIZES for depth in DEPTHS),
)


@dataclass(frozen=True)
class FoldScore:
    """How every setting did on the held-out rows of one fold."""

    errors: np.ndarray  # the held-out rows' sum of squared errors, for each setting of the grid
    spread: float  # their sum of squares about their own mean; NaN if they do not vary
    rows: np.ndarray  # their positions
    predicted: np.ndarray  # settings x those rows
    plain_mean: np.ndarray  # of each one's training rows


@dataclass(frozen=True)
class GridValidation:
    """The whole grid on one set of rows, under one kind of folds."""

    folds: Sequence[FoldScore]

    @cached_property
    def r2(self) -> np.ndarray:
        """Settings x folds; NaN for a fold whose target does not vary."""
        return np.column_stack([1 - fold.errors / fold.spread for fold in self.folds])

    @cached_property
    def _defined(self) -> np.ndarray:
        return self.r2[:, np.isfinite(self.r2[0])]

    def mean(self, setting: Setting) -> float:
        return float(self._defined[GRID.index(setting)].mean()) if self._defined.size else np.nan

    def std(self, setting: Setting) -> float:
        return float(self._defined[GRID.index(setting)].std()) if self._defined.size else np.nan

    def error(self, setting: Setting) -> float:
        """The mean squared error of the held-out rows."""
        total = sum(fold.errors[GRID.index(setting)] for fold in self.folds)
        return float(total / sum(len(fold.rows) for fold in self.folds))

    def skill(self, setting: Setting, target: np.ndarray, units: np.ndarray | None) -> Skill:
        rows = np.concatenate([fold.rows for fold in self.folds])
        return held_out_skill(
            target[rows],
            np.concatenate([fold.predicted[GRID.index(setting)] for fold in self.folds]),
            np.concatenate([fold.plain_mean for fold in self.folds]),
            None if units is None else units[rows],
        )

    def without_predictions(self) -> "GridValidation":
        """A copy that is small enough to carry through a job's later rounds."""
        return GridValidation(
            [replace(fold, predicted=fold.predicted[:, :0]) for fold in self.folds]
        )

    def best(self, model: Algorithm | None = None) -> Setting:
        """By mean R², or by squared error where no fold has an R²."""
        settings = [setting for setting in GRID if model in (None, setting.model)]
        return max(settings, key=self.mean) if self._defined.size else min(settings, key=self.error)


def score_fold(
    rows: np.ndarray,
    target: np.ndarray,
    splits: Sequence[Split],
    seed: Sequence[int],
    progress: Progress = silent,
) -> FoldScore:
    """Every setting, fitted to each split's training rows and scored on all the held-out ones."""
    parts, means, share = [], [], 1 / len(splits)
    for done, (training, held_out) in enumerate(splits):
        train, test = (rows[training], target[training]), rows[held_out]
        linear_fits = [least_squares(*train, intercept)[0] for intercept in (True, False)]
        split_progress = within(progress, done * share, (done + 1) * share)
        trees = forest.grow_forest(*train, SIZES[-1], DEPTHS[-1], (*seed, done), split_progress)
        linear = [test @ weights[:-1] + weights[-1] for weights in linear_fits]
        forests = forest.grid_predictions(trees, test, SIZES, DEPTHS)
        parts.append(np.vstack([*linear, *forests]))
        means.append(np.full(len(held_out), target[training].mean()))
    tested = np.concatenate([split.held_out for split in splits])
    predicted, truth = np.hstack(parts), target[tested]
    spread = np.nan if is_constant(truth) else truth.var() * len(truth)
    errors = ((predicted - truth) ** 2).sum(axis=1)
    return FoldScore(errors, float(spread), tested, predicted, np.concatenate(means))


@dataclass(frozen=True)
class Refit:
    importance: np.ndarray
    reliable: bool  # collinear features share their coefficients arbitrarily
    fitted: np.ndarray | Trees | None  # a forest is kept only on request


def refit(
    rows: np.ndarray,
    target: np.ndarray,
    setting: Setting,
    seed: Sequence[int],
    keep_forest: bool = False,
    progress: Progress = silent,
) -> Refit:
    """Fit the chosen setting to all the rows, for its importances and to store it."""
    if setting.trees is None or setting.max_depth is None:
        weights, rank = least_squares(rows, target, bool(setting.intercept))
        return Refit(abs(weights[:-1]), rank == rows.shape[1], weights)
    trees = list(forest.grow_forest(rows, target, setting.trees, setting.max_depth, seed, progress))
    return Refit(forest.importances(trees), True, forest.as_stored(trees) if keep_forest else None)


def least_squares(rows: np.ndarray, target: np.ndarray, intercept: bool) -> tuple[np.ndarray, int]:
    """The coefficients followed by the intercept, and the rank of the features."""
    centre = rows.mean(axis=0) if intercept else np.zeros(rows.shape[1])
    level = target.mean() if intercept else 0.0
    weights, _, rank, _ = np.linalg.lstsq(rows - centre, target - level, rcond=COLLINEAR)
    return np.r_[weights, level - centre @ weights], int(rank)


def seconds_per_forest(n_rows: int, n_features: int) -> float:
    """A rough cost, by which to share out the work."""
    return 0.01 + 4e-6 * min(n_rows, forest.MAX_TREE_ROWS) * n_features + 1e-6 * n_rows * n_features
