"""The rows and folds that a search scores its subsets on, and the final tests of its groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cropline.methods.feature_groups.comparison import clearly_better, fresh_seeds
from cropline.methods.feature_groups.planning import SearchPlan, SearchSettings, plan_search
from cropline.methods.feature_groups.ranking import Ranking
from cropline.methods.feature_groups.samples import SearchSamples, strongest_first
from cropline.methods.feature_groups.scoring import Scorer
from cropline.methods.feature_groups.subsets import members_of
from cropline.progress import Progress, each, silent


class GroupErrors(NamedTuple):
    """Lists have an entry for each group."""

    fresh: np.ndarray  # repeats x groups x folds
    search_rmse: list[float]
    holdout_rmse: list[float] | None  # None if no rows were kept out of the search
    plain_mean_rmse: float  # on the fresh folds
    beats_mean: list[bool]


@dataclass(frozen=True)
class SearchStudy:
    settings: SearchSettings
    names: list[str]  # of the candidates
    plan: SearchPlan
    samples: SearchSamples
    aside: np.ndarray  # marks the rows that are kept out of the search
    scorer: Scorer  # on the other rows

    def rescore(
        self, members: np.ndarray, seeds: Sequence[int], progress: Progress = silent
    ) -> np.ndarray:
        """Seeds x groups x folds of RMSE on fresh folds, with the plain mean as one more group."""
        errors = []
        for seed, _ in each(seeds, progress):
            scorer = self._refolded(seed)
            errors.append(np.vstack([scorer.fold_errors(members), scorer.plain_mean_errors()]))
        return np.array(errors)

    def group_errors(self, groups: Sequence[list[int]], rescored: np.ndarray) -> GroupErrors:
        """`rescored` is what `rescore` gave for these groups."""
        members, units = members_of(groups), self.samples.unit_codes(~self.aside)
        fresh = self._refolded(fresh_seeds(self.settings.seed, 1)[0])
        holdout = None
        if self.aside.any():
            holdout = _scorer(self.settings, self.samples, slice(None), np.where(self.aside, 0, -1))
        # The search picks the luckiest features too, so every test of the groups must agree.
        beats_mean = [
            clearly_better(rescored, number, -1)
            and fresh.skill(group, units).beats_mean
            and (holdout is None or holdout.skill(group).rmse < holdout.plain_mean_errors()[0])
            for number, group in enumerate(groups)
        ]
        return GroupErrors(
            fresh=rescored[:, :-1],
            search_rmse=self.scorer.scores(members).tolist(),
            holdout_rmse=holdout.scores(members).tolist() if holdout else None,
            plain_mean_rmse=float(rescored[:, -1].mean()),
            beats_mean=beats_mean,
        )

    def _refolded(self, seed: int) -> Scorer:
        return self.scorer.refolded(self.samples.folds(seed, ~self.aside), seed)


def prepare_search(samples: SearchSamples, settings: SearchSettings) -> SearchStudy:
    """Set some rows aside, deal the others into folds, and plan the search.

    A search that would take too long raises `BadInput`, with the settings that would fit.

    Parameters
    ----------
    samples : From `training_samples`.
    settings : Which subsets to try, and how to score them.

    Returns
    -------
    A `SearchStudy`. Its `names` are the candidates, in the order in which subsets number them.
    """
    searched = ~(samples.holdout(settings.seed) & settings.holdout)
    samples = strongest_first(samples, settings.n_mandatory, searched)
    names = samples.names[settings.n_mandatory :]
    aside = samples.holdout(settings.seed) & settings.holdout  # again, since the rows were sorted
    plan = plan_search(settings, len(names), int((~aside).sum()))
    scorer = _scorer(settings, samples, ~aside, samples.folds(settings.seed, ~aside))
    return SearchStudy(settings, names, plan, samples, aside, scorer)


def score_every_subset(
    study: SearchStudy, max_rmse: float | None = None, progress: Progress = silent
) -> Ranking:
    """An exhaustive search on one core, whichever search was planned.

    Parameters
    ----------
    study : From `prepare_search`.
    max_rmse : Subsets up to this error are retained as good, in the target's unit. By default the
        best 12.2% are.
    progress : A function `(share, message="")`, which is told the share of the work that is done.

    Returns
    -------
    A `Ranking`, for `select_groups`.
    """
    space = study.plan.space
    members = space.members(np.arange(space.total))
    return Ranking.of(study.names, members, study.scorer.scores(members, progress), max_rmse)


def _scorer(
    settings: SearchSettings, samples: SearchSamples, rows: np.ndarray | slice, folds: np.ndarray
) -> Scorer:
    mandatory, candidates = np.hsplit(samples.features[rows], [settings.n_mandatory])
    return Scorer.of(
        mandatory, candidates, samples.target[rows], folds, settings.seed, settings.n_trees
    )
