"""Everything that a job has computed, from which its tables, figures and words are made."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cropline.methods.biplot.analysis import LocalBiplot
from cropline.methods.biplot.correlations import TargetLinks, target_links
from cropline.methods.biplot.embedding import Map
from cropline.methods.columns import pearson
from cropline.processes.local_biplot.regressions import Regressions
from cropline.processes.local_biplot.study import BiplotStudy

ALL_GROUPS = -1
MOST_PANELS = 8  # clusters that a figure shows one by one


@dataclass(frozen=True)
class BiplotOutcome:
    study: BiplotStudy
    embedding: Map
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
    def links(self) -> dict[tuple[int, int], TargetLinks]:
        """By subset and group code, for the combinations that have rows."""
        samples, group = self.study.samples, self.study.group
        if samples.target is None:
            return {}
        sets = {}
        for subset, rows in enumerate(self.analysis.subsets):
            sets[subset, ALL_GROUPS] = rows
            if group:
                by_level = rows[np.argsort(group.codes[rows], kind="stable")]
                codes, starts = np.unique(group.codes[by_level], return_index=True)
                for code, members in zip(codes, np.split(by_level, starts[1:]), strict=True):
                    sets[subset, int(code)] = members
        points, settings = self.analysis.points, self.study.settings
        return target_links(samples.scaled, samples.target, points, sets, settings)

    def closest(self, count: int) -> list[tuple[str, float]]:
        """The features that follow the target most closely, with their correlations."""
        r, names = self.target_r, self.study.samples.features
        order = np.argsort(-abs(r), kind="stable")[:count]
        return [(names[p], float(r[p])) for p in order if np.isfinite(r[p])]

    def group_name(self, code: int) -> str:
        group = self.study.group
        return group.names[code] if group and code != ALL_GROUPS else "(all)"
