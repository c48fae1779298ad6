"""The three searches as rounds of shards, which return scores or the subsets that they kept."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cropline.methods.feature_groups import costs, shortcuts
from cropline.methods.feature_groups.associations import subset_weights
from cropline.methods.feature_groups.ranking import Ranking
from cropline.methods.feature_groups.scoring import Scorer
from cropline.methods.feature_groups.shortcuts import Surrogate
from cropline.methods.feature_groups.study import SearchStudy
from cropline.methods.feature_groups.subsets import SubsetSpace
from cropline.processes.feature_groups.declaration import FeatureGroupsInputs
from cropline.processes.steps import Context, Round, Step

SHARD_SECONDS = 2.0
SEARCH_SHARE = 0.9  # of the job's progress
PROBE = 600  # subsets: enough for the best to be in M1's slice 999 times in 1,000

Numbers = np.ndarray | range


@dataclass(frozen=True)
class SubsetSearch:
    """A search between two rounds. Work is counted in subsets scored in full."""

    inputs: FeatureGroupsInputs
    study: SearchStudy
    then: Callable[[Ranking, float | None, Context], Step]  # takes the estimated recall too
    left: float  # the work still to do
    progress: float = 0.0
    sample_rmse: np.ndarray | None = None

    @property
    def space(self) -> SubsetSpace:
        return self.study.plan.space

    @property
    def sample(self) -> np.ndarray:
        return self.space.sample(self.study.plan.sample, self.inputs.seed)

    @property
    def needed(self) -> float:
        assert self.sample_rmse is not None
        return shortcuts.needed_share(self.space.total, self.sample_rmse, self.inputs.max_rmse)


@dataclass(frozen=True)
class Scoring:
    """What the shards of one round share."""

    scorer: Scorer
    space: SubsetSpace
    numbers: Numbers
    title: str
    began: float
    later: float  # the work of the rounds to come, in subsets like these

    def run(self, first: int, end: int, context: Context) -> np.ndarray:
        # Shards are handed out in order, so the clock gives the pace of all workers together.
        pace = (
            (time.time() - self.began) / first
            if first
            else self.scorer.seconds(self.space.max_size)
        )
        left = costs.duration(pace * (len(self.numbers) - first + self.later))
        context.progress(0, f"{self.title}: {first:,} of {len(self.numbers):,}; about {left} left")
        members = self.space.members(np.asarray(self.numbers[first:end]))
        return self.scorer.scores(members, context.progress)


def begin(
    inputs: FeatureGroupsInputs,
    study: SearchStudy,
    then: Callable[[Ranking, float | None, Context], Step],
) -> Step:
    plan = study.plan
    search, total = (
        SubsetSearch(inputs, study, then, plan.seconds / plan.subset_seconds),
        plan.space.total,
    )
    if inputs.weights == "paper" and total > 10 * PROBE:
        # Weights that the unit rules out are refused now, not once the search is over.
        probe = plan.space.members(plan.space.sample(PROBE, inputs.seed))
        subset_weights(study.scorer.scores(probe).min(keepdims=True), "paper")
    if plan.search == "exhaustive":
        return _score(search, range(total), "Scoring every subset", _exhaustive_done)
    after = _screen if plan.search == "surrogate" else _begin_halving
    return _score(search, search.sample, f"Scoring a sample of the {total:,} subsets", after)


def _score(
    search: SubsetSearch,
    numbers: Numbers,
    title: str,
    then: Callable[[SubsetSearch, np.ndarray, Context], Step],
    n_trees: int | None = None,
) -> Step:
    full = search.study.scorer
    scorer = replace(full, n_trees=min(n_trees or full.n_trees, full.n_trees))
    cost = scorer.n_trees / full.n_trees
    work = len(numbers) * cost
    left = max(search.left - work, 0)
    until = SEARCH_SHARE - (SEARCH_SHARE - search.progress) * left / (left + work or 1)
    scoring = Scoring(scorer, search.space, numbers, title, time.time(), left / cost)
    size = math.ceil(SHARD_SECONDS / scorer.seconds(search.space.max_size))
    tasks = [partial(scoring.run, first, first + size) for first in range(0, len(numbers), size)]
    following = partial(_joined, then, replace(search, left=left, progress=until))
    time_left = costs.duration((left + work) * search.study.plan.subset_seconds)
    return Round(
        tasks, following, f"{title}: {len(numbers):,}; about {time_left} of one core left", until
    )


def _joined(
    then: Callable[[SubsetSearch, np.ndarray, Context], Step],
    search: SubsetSearch,
    parts: list[np.ndarray],
    context: Context,
) -> Step:
    return then(search, np.concatenate(parts or [np.empty(0, np.float32)]), context)


def _exhaustive_done(search: SubsetSearch, rmse: np.ndarray, context: Context) -> Step:
    return search.then(_ranked(search, np.arange(len(rmse)), rmse), None, context)


def _screen(search: SubsetSearch, rmse: np.ndarray, context: Context) -> Step:
    search, plan, inputs = replace(search, sample_rmse=rmse), search.study.plan, search.inputs
    context.progress(search.progress, "Learning which subsets are worth scoring")
    total = search.space.total
    most = costs.SHORTLIST + (plan.budget - plan.seconds) / (plan.subset_seconds * total)
    surrogate = shortcuts.fit_surrogate(
        search.space, search.sample, rmse, search.needed, most, inputs.seed
    )
    size = int(SHARD_SECONDS / costs.SCREENING_SECONDS)
    tasks = [partial(_shortlist, surrogate, k, min(k + size, total)) for k in range(0, total, size)]
    search = replace(search, left=search.left + (surrogate.share - costs.SHORTLIST) * total)
    then = partial(_joined, partial(_score_finalists, surrogate.passed, surrogate.recall), search)
    time_left = costs.duration(search.left * plan.subset_seconds)
    return Round(
        tasks, then, f"Screening all subsets; about {time_left} of one core left", search.progress
    )


def _shortlist(surrogate: Surrogate, first: int, end: int, context: Context) -> np.ndarray:
    return surrogate.shortlist(first, end)


def _begin_halving(search: SubsetSearch, rmse: np.ndarray, context: Context) -> Step:
    return _halve(replace(search, sample_rmse=rmse), range(search.space.total), 0, 1.0)


def _halve(search: SubsetSearch, numbers: Numbers, step: int, recall: float) -> Step:
    """`numbers` rise and include the sample. They hold the share `recall` of the best."""
    n_trees, _ = costs.HALVING[step]
    then = partial(_halved, numbers, step, recall)
    return _score(search, numbers, f"Scoring subsets with {n_trees} trees", then, n_trees)


def _halved(
    numbers: Numbers,
    step: int,
    recall: float,
    search: SubsetSearch,
    rough: np.ndarray,
    context: Context,
) -> Step:
    assert search.sample_rmse is not None
    plan, sample, total = search.study.plan, search.sample, search.space.total
    numbers = np.arange(total, dtype=np.int32) if isinstance(numbers, range) else numbers
    least = costs.HALVING[step][1] * total
    places, found = shortcuts.survivors(
        rough,
        rough[np.searchsorted(numbers, sample)],
        search.sample_rmse,
        best=search.needed * total * recall,
        least=least,
        most=least * plan.budget / plan.seconds,
    )
    kept, recall = numbers[places], recall * found
    left = len(kept) * costs.halving_forests(step + 1, search.inputs.n_trees)
    search = replace(search, left=left)
    if step + 1 < len(costs.HALVING):
        return _halve(search, np.union1d(kept, sample), step + 1, recall)
    return _score_finalists(np.isin(sample, kept), recall, search, kept, context)


def _score_finalists(
    passed: np.ndarray,
    recall: float,
    search: SubsetSearch,
    finalists: np.ndarray,
    context: Context,
) -> Step:
    """`passed` marks the sample's subsets that the shortcut would have kept anyway."""
    numbers = np.setdiff1d(finalists, search.sample)
    then = partial(_shortcut_done, numbers, passed, recall)
    return _score(search, numbers, "Scoring the most promising subsets", then)


def _shortcut_done(
    numbers: np.ndarray,
    passed: np.ndarray,
    recall: float,
    search: SubsetSearch,
    rmse: np.ndarray,
    context: Context,
) -> Step:
    total = search.space.total
    weight = shortcuts.sampling_weights(total, np.r_[np.zeros(len(numbers), bool), ~passed])
    ranking = _ranked(
        search, np.r_[numbers, search.sample], np.r_[rmse, search.sample_rmse], weight
    )
    return search.then(ranking, recall, context)


def _ranked(
    search: SubsetSearch, numbers: np.ndarray, rmse: np.ndarray, weight: np.ndarray | None = None
) -> Ranking:
    study = search.study
    return Ranking.of(
        study.names, search.space.members(numbers), rmse, search.inputs.max_rmse, weight
    )
