"""Everything that a job has found, as it grows from round to round."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cropline.methods.feature_groups.comparison import winners
from cropline.methods.feature_groups.encoding import unit_of
from cropline.methods.feature_groups.graphs import FeatureGraph
from cropline.methods.feature_groups.groups import Selection
from cropline.methods.feature_groups.planning import capped_group_size
from cropline.methods.feature_groups.ranking import Ranking
from cropline.methods.feature_groups.study import SearchStudy
from cropline.methods.feature_groups.subsets import members_of
from cropline.methods.preparation.adjustments import Note
from cropline.processes.feature_groups.declaration import FeatureGroupsInputs

CHOSEN_BY = {
    "G1": "M1: weighted co-occurrence",
    "G2": "M2: association rules",
    "G3": "correlation",
    "G4": "mutual information",
    "G5": "forward selection",
    "core": "G1 and G2 agree",
    "baseline": "mandatory features only",
}
RECOMMENDED = ("G1", "G2")
CONTENDERS = (*RECOMMENDED, "G3", "G4", "G5")


@dataclass(frozen=True)
class SearchOutcome:
    inputs: FeatureGroupsInputs
    study: SearchStudy | None  # None for subsets that were scored elsewhere
    ranking: Ranking
    recall: float | None  # None unless a shortcut was taken
    warnings: list[Note]

    @property
    def largest_group(self) -> int:
        return capped_group_size(
            self.inputs.search_settings(), len(self.ranking.names), self.ranking.members.shape[1]
        )

    @property
    def unit(self) -> str:
        target = self.inputs.target
        return unit_of(target, self.inputs.target_encoding) if target else "as given"


@dataclass(frozen=True)
class GroupAnalysis:
    searched: SearchOutcome
    selection: Selection
    graphs: dict[str, FeatureGraph]
    groups: dict[str, list[int]]  # in the order of CHOSEN_BY
    search_rmse: Sequence[float | None] = field(default_factory=list)
    errors: np.ndarray | None = None  # repeats x groups x folds
    holdout_rmse: list[float] | None = None
    plain_mean_rmse: float | None = None  # on the fresh folds
    beats_mean: list[bool] = field(default_factory=list)  # for each group

    @property
    def members(self) -> np.ndarray:
        return members_of(list(self.groups.values()))

    @property
    def leader(self) -> str:
        return min(CONTENDERS, key=self.rmse.__getitem__)

    @property
    def recommends(self) -> bool:
        """Whether the best group beats the plain mean."""
        return self.beats_mean[list(self.groups).index(self.leader)]

    @property
    def winners(self) -> list[str]:
        if self.errors is None or not self.recommends:
            return []
        return [CONTENDERS[k] for k in winners(self.errors, [self.groups[n] for n in CONTENDERS])]

    @property
    def rmse(self) -> dict[str, float]:
        """On fresh folds."""
        if self.errors is None:
            return {}
        return dict(zip(self.groups, self.errors.mean(axis=(0, 2)).tolist(), strict=True))

    def named(self, group: str) -> list[str]:
        return [self.searched.ranking.names[feature] for feature in self.groups[group]]
