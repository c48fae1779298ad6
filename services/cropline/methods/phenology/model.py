"""A trained stage model: what it says about itself, and how it answers rows of features."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cropline.methods.feature_groups.encoding import Encoding, decoded
from cropline.methods.model_meta import Meta
from cropline.methods.phenology.features import GDD
from cropline.methods.phenology.forest import DailyForest, halfway_thresholds, onset_positions
from cropline.methods.phenology.ratings import RecordKind
from cropline.methods.phenology.recipe import Recipe
from cropline.methods.phenology.stages import DatingMethod, nearest_codes, stage_values
from cropline.methods.phenology.thermal_time import HeatSum, MeanDate, ThermalTime

if TYPE_CHECKING:
    from cropline.methods.trees import Trees

HoldOut = Literal["new_season", "new_site"]


class HeatSumMeta(Meta):
    base: float = Field(ge=-20, le=30)
    start: int | None = Field(ge=-366, le=1100)


class Dating(Meta):
    """How the stages are dated from weather. Lists have an entry for each stage."""

    method: DatingMethod
    records: RecordKind
    stage_names: list[str] | None  # where the target was text
    variety_column: str | None
    varieties: list[str]
    sums: list[HeatSumMeta]  # empty unless the method is thermal time
    sites: list[str]  # of the training
    margins: dict[HoldOut, list[float]]  # of the 95% intervals, in days
    rated_doy: list[tuple[int, int]]  # the earliest and the latest
    last_day: int = Field(ge=0, le=1100)  # from a season's start, on which a stage was rated


class PhenologyMeta(Meta):
    target: str
    encoding: Encoding
    n_codes: int = Field(ge=1)
    features: list[str] = Field(min_length=1)
    ranges: list[tuple[float, float]]  # each feature's least and greatest training value
    recipe: Recipe | None
    signatures: list[str] = []  # of the recipes that made the training table, where it named them
    rows: int
    validation: dict[str, Any]
    margin: float | None = Field(default=None, ge=0)  # of the forest's 95% interval, as encoded
    dating: Dating | None = None  # None without a recipe, and in a model of release 0.1.0

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(self.ranges) != len(set(self.features)) or len(self.ranges) != len(self.features):
            raise ValueError("each feature needs one name and one range")
        if dating := self.dating:
            lists: list[Any] = [dating.rated_doy, *dating.margins.values()]
            if dating.method == "thermal-time":
                lists.append(dating.sums)
            if dating.stage_names is not None:
                lists.append(dating.stage_names)
            if any(len(each) != self.n_codes for each in lists):
                raise ValueError("each stage needs one entry in the lists of 'dating'")
            if any(not 0 <= days <= 1e4 for each in dating.margins.values() for days in each):
                raise ValueError("its intervals are no numbers of days")
        return self

    @property
    def method(self) -> DatingMethod:
        return self.dating.method if self.dating else "forest"

    @property
    def stage_names(self) -> list[str] | None:
        return self.dating.stage_names if self.dating else None

    @property
    def records(self) -> RecordKind:
        return self.dating.records if self.dating else "visits"

    def features_read(self, recipe: Recipe) -> list[str]:
        """The features that the stored method needs on each day."""
        if self.method == "forest":
            return self.features
        if self.method == "thermal-time":
            return [*recipe.date_features, GDD]
        return recipe.date_features


@dataclass(frozen=True)
class PhenologyModel:
    meta: PhenologyMeta
    trees: "Trees"  # always there, since a row of features holds no daily weather
    codes: np.ndarray  # in the order of the season
    usual_days: np.ndarray | None = None  # the thresholds of a forest of onsets
    thresholds: np.ndarray | None = None  # varieties x stages, unless the method is the forest

    @property
    def encoded_stages(self) -> np.ndarray:
        """Each stage on the scale that the forest was trained on."""
        if self.meta.encoding == "ordinal":
            return np.arange(len(self.codes), dtype=float)
        return self.codes

    def forest_estimates(self, features: np.ndarray) -> np.ndarray:
        """From onsets, a forest estimates a day of the usual season. From visits, the target."""
        return self.trees.predict(features)[:, 0]

    def as_encoded(self, estimates: np.ndarray) -> np.ndarray:
        """The forest's estimates on the scale of the encoded target."""
        if self.usual_days is None:
            return estimates
        positions = onset_positions(estimates, self.usual_days)
        values = stage_values(positions, self.encoded_stages, "onsets")
        return np.where(np.isnan(estimates), np.nan, values)

    def stages_of(self, estimates: np.ndarray) -> np.ndarray:
        """The nearest code to each estimate, or for onsets that of the last stage to have begun."""
        if self.usual_days is None:
            return nearest_codes(decoded(estimates, self.codes, self.meta.encoding), self.codes)
        n_begun = np.searchsorted(self.usual_days, np.nan_to_num(estimates, nan=-np.inf), "right")
        return np.asarray(np.r_[np.nan, self.codes][n_begun])

    def dating_rule(self, recipe: Recipe) -> ThermalTime | MeanDate | DailyForest:
        """The stored method, ready to date whole seasons."""
        meta = self.meta
        if meta.dating and self.thresholds is not None:
            if meta.method == "mean-date":
                return MeanDate(self.thresholds)
            sums = [HeatSum(each.base, each.start) for each in meta.dating.sums]
            return ThermalTime(sums, recipe.upper_temperature, self.thresholds)
        ranges, rising = zip(meta.features, meta.ranges, strict=True), recipe.rising_features
        earliest = {name: least for name, (least, _) in ranges if name in rising}
        thresholds = self.usual_days
        if thresholds is None:
            thresholds = halfway_thresholds(self.encoded_stages)
        return DailyForest(self.forest_estimates, meta.features, earliest, thresholds)
