"""Everything that a job has computed, from which its tables, figures and words are made."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cropline.methods.biplot.analysis import LocalBiplot
from cropline.methods.biplot.correlations import (
    ALL_GROUPS,
    TargetCorrelations,
    rows_by_group,
    target_correlations,
)
from cropline.methods.biplot.embedding import Embedding
from cropline.methods.biplot.regression import Algorithm, Refit
from cropline.methods.biplot.validation import SubsetScores
from cropline.methods.columns import pearson
from cropline.processes.local_biplot.regressions import Regressions
from cropline.processes.local_biplot.study import BiplotStudy

MOST_PANELS = 8  # clusters that a figure shows one by one


@dataclass(frozen=True)
class BiplotOutcome:
    study: BiplotStudy
    embedding: Embedding
    analysis: LocalBiplot
    regressions: Regressions | None = None  # None unless there is a target and they are wanted

    @cached_property
    def target_r(self) -> np.ndarray:
        """Each feature's correlation with the target over all rows; NaN without a target."""
        samples = self.study.samples
        if samples.target is None:
            return np.full(len(samples.features), np.nan)
        return pearson(samples.scaled, samples.target[:, None])[:, 0]

    @cached_property
    def group_correlations(self) -> dict[tuple[int, int], TargetCorrelations]:
        """The features' correlations with the target, by subset and group code."""
        samples, group = self.study.samples, self.study.group
        if samples.target is None:
            return {}
        sets = rows_by_group(self.analysis.subsets, group.codes if group else None)
        points, settings = self.analysis.points, self.study.settings
        return target_correlations(samples.scaled, samples.target, points, sets, settings)

    @property
    def scores(self) -> dict[int, SubsetScores]:
        return self.regressions.scores if self.regressions else {}

    @property
    def refits(self) -> dict[tuple[int, Algorithm], Refit]:
        return self.regressions.refits if self.regressions else {}

    def closest_to_target(self, count: int) -> list[tuple[str, float]]:
        """The features that follow the target most closely, with their correlations."""
        r, names = self.target_r, self.study.samples.features
        order = np.argsort(-abs(r), kind="stable")[:count]
        return [(names[p], float(r[p])) for p in order if np.isfinite(r[p])]

    def group_name(self, code: int) -> str:
        group = self.study.group
        return group.names[code] if group and code != ALL_GROUPS else "(all)"
