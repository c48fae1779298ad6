"""The rounds that cross-validate every subset's regressions and refit the chosen ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from cropline.methods.biplot.regression import (
    ALGORITHMS,
    Algorithm,
    FoldScore,
    Refit,
    Setting,
    refit,
    score_fold,
    seconds_per_forest,
)
from cropline.methods.biplot.validation import Fold, SubsetScores, collect_scores, plan_folds
from cropline.processes.local_biplot.study import BiplotStudy
from cropline.processes.steps import Context, Round, Step
from cropline.progress import Progress, within

SHARD_SECONDS = 1.0


@dataclass(frozen=True)
class Regressions:
    """The scores and refitted models, by subset. Subsets that cannot be modelled are absent."""

    scores: dict[int, SubsetScores] = field(default_factory=dict)
    refits: dict[tuple[int, Algorithm], Refit] = field(default_factory=dict)


Then = Callable[[Regressions, Context], Step]
Work = Callable[[Progress], Any]


def cross_validate(
    study: BiplotStudy, target: np.ndarray, subsets: list[np.ndarray], then: Then, context: Context
) -> Step:
    groups = [labels.codes for labels in study.held_out]
    planned = plan_folds(subsets, target, groups, study.inputs.seed)
    if not planned:
        return then(Regressions(), context)
    scaled = study.samples.scaled
    work = [partial(_score, scaled, target, fold, study.inputs.seed) for fold in planned]
    costs = [
        len(fold.splits) * seconds_per_forest(len(fold.rows), scaled.shape[1]) for fold in planned
    ]
    after = partial(_refit_chosen, study, target, subsets, planned, then)
    return Round(_shards(work, costs), after, "Cross-validating the regressions", until=0.7)


def _score(
    scaled: np.ndarray, target: np.ndarray, fold: Fold, seed: int, progress: Progress
) -> FoldScore:
    return score_fold(scaled[fold.rows], target[fold.rows], fold.splits, fold.seed(seed), progress)


def _refit_chosen(
    study: BiplotStudy,
    target: np.ndarray,
    subsets: list[np.ndarray],
    planned: list[Fold],
    then: Then,
    parts: list[list[FoldScore]],
    context: Context,
) -> Step:
    scores = collect_scores(planned, [score for part in parts for score in part], target)
    scaled, work, costs = study.samples.scaled, [], []
    keys = [(subset, model) for subset in scores for model in ALGORITHMS]
    for subset, model in keys:
        setting, rows = scores[subset].chosen(model), subsets[subset]
        stored = subset == 0 and setting == scores[0].chosen() and context.wants("model")
        seed = (study.inputs.seed, subset)
        work.append(partial(_refit, scaled, target, rows, setting, seed, stored))
        costs.append(seconds_per_forest(len(rows), scaled.shape[1]) if model == "forest" else 0)
    after = partial(_refitted, scores, keys, then)
    return Round(_shards(work, costs), after, "Fitting the best regressions", until=0.78)


def _refit(
    scaled: np.ndarray,
    target: np.ndarray,
    rows: np.ndarray,
    setting: Setting,
    seed: tuple[int, int],
    stored: bool,
    progress: Progress,
) -> Refit:
    return refit(scaled[rows], target[rows], setting, seed, stored, progress)


def _refitted(
    scores: dict[int, SubsetScores],
    keys: list[tuple[int, Algorithm]],
    then: Then,
    parts: list[list[Refit]],
    context: Context,
) -> Step:
    refits = [fit for part in parts for fit in part]
    return then(Regressions(scores, dict(zip(keys, refits, strict=True))), context)


def _shards(work: Sequence[Work], costs: Sequence[float]) -> list[Callable[[Context], list[Any]]]:
    """Consecutive items of work, put together in tasks of about SHARD_SECONDS each."""
    shards: dict[int, list[Work]] = {}
    for item, begins in zip(work, np.cumsum(costs) - costs, strict=True):
        shards.setdefault(int(begins // SHARD_SECONDS), []).append(item)
    return [partial(_run_shard, shard) for shard in shards.values()]


def _run_shard(work: Sequence[Work], context: Context) -> list[Any]:
    share = 1 / len(work)
    return [
        item(within(context.progress, done * share, (done + 1) * share))
        for done, item in enumerate(work)
    ]
