"""Validate the forest, thermal time and the mean date on the same folds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from cropline.methods.feature_groups.samples import SearchSamples
from cropline.methods.phenology.date_errors import DateErrors, date_errors
from cropline.methods.phenology.forest import (
    DailyForest,
    OnsetRows,
    halfway_thresholds,
    onset_positions,
)
from cropline.methods.phenology.ratings import Ratings
from cropline.methods.phenology.season_days import SeasonDays
from cropline.methods.phenology.stages import DatingMethod, stage_values
from cropline.methods.phenology.thermal_time import (
    HeatSum,
    MeanDate,
    ThermalTime,
    fit_mean_date,
    fit_thermal_time,
)
from cropline.methods.phenology.training import forest_estimates, held_out_estimates
from cropline.methods.preparation.folds import splits

# An onset is an outlier if it is off by this many days, and by this many times the median error.
OUTLIER_DAYS, OUTLIER_FACTOR = 21, 8
DATED_SEASONS = 400  # at most, since the forest must predict every day of a season to date it


@dataclass(frozen=True)
class HeldOutDates:
    """One method's predictions, each made without its own fold."""

    estimates: np.ndarray  # for each rating, encoded like the target
    errors: DateErrors | None = None  # None if no stage could be dated
    misses: np.ndarray | None = None  # of each onset record, in days

    @classmethod
    def of(cls, estimates: np.ndarray, onsets: np.ndarray, ratings: Ratings) -> "HeldOutDates":
        errors = date_errors(onsets, ratings)
        if not errors.cases.any():
            return cls(estimates)
        misses = onsets[ratings.season, ratings.stage] - ratings.day
        return cls(estimates, errors, misses if ratings.are_onsets else None)

    def outliers(self) -> np.ndarray:
        """Whether each onset is so far from its prediction that its date may be a slip."""
        if self.misses is None:
            return np.zeros(len(self.estimates), bool)
        sizes = np.abs(self.misses)
        return np.asarray(sizes > max(OUTLIER_DAYS, OUTLIER_FACTOR * np.nanmedian(sizes)))


@dataclass(frozen=True)
class RatedSeasons:
    """Everything that the three methods are fitted to. `ratings` are the rows of `samples`."""

    samples: SearchSamples
    ratings: Ratings
    days: SeasonDays
    rising: list[str]  # the features that grow through a season
    n_varieties: int
    upper: float | None  # °C
    fixed_sum: HeatSum | None  # the base and start to use, where no daily weather was stored

    @property
    def encoded_stages(self) -> np.ndarray:
        """Each stage on the scale of the target."""
        stage = self.ratings.stage
        return np.bincount(stage, self.samples.target) / np.bincount(stage)

    def fit(self, method: DatingMethod, rows: np.ndarray) -> ThermalTime | MeanDate:
        ratings = self.ratings.take(rows)
        if method == "mean-date":
            return fit_mean_date(self.days, ratings, self.n_varieties)
        return fit_thermal_time(self.days, ratings, self.n_varieties, self.upper, self.fixed_sum)

    def forest_rows(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The features and the target that a forest learns, and its thresholds."""
        if self.ratings.are_onsets:
            found = OnsetRows.of(self.days, self.ratings.take(rows), self.samples.names)
            return found.features, found.target, found.thresholds
        return (
            self.samples.features[rows],
            self.samples.target[rows],
            halfway_thresholds(self.encoded_stages),
        )

    def validate(
        self, method: DatingMethod, folds: np.ndarray, n_trees: int, seed: int, dated: bool
    ) -> HeldOutDates:
        """Stages can be `dated` only if each fold holds whole seasons."""
        ratings, n_days = self.ratings, self.days.n_days
        estimates = np.empty(len(ratings))
        onsets = np.full((len(self.days), ratings.n_stages), np.nan)
        tested = np.zeros(len(self.days), bool)
        if dated:
            tested[np.random.default_rng(seed).permutation(len(tested))[:DATED_SEASONS]] = True
        if method == "forest" and not ratings.are_onsets:
            estimates = held_out_estimates(self.samples, folds, n_trees, seed)
        for training, held in splits(folds):
            seasons, own = ratings.take(held).in_own_seasons()
            if method == "forest":
                forest = self._forest(training, n_trees, seed)
                if ratings.are_onsets:
                    found = forest.predict(self.samples.features[held])
                    positions = onset_positions(found, forest.thresholds)
                    estimates[held] = stage_values(positions, self.encoded_stages, ratings.kind)
                seasons = seasons[tested[seasons]]
                timeline = forest.timeline(self.days.take(seasons))
            else:
                timeline = self.fit(method, training).timeline(self.days.take(seasons))
                positions = timeline.positions(own.season, own.day)
                estimates[held] = stage_values(positions, self.encoded_stages, ratings.kind)
            learnt = self._datable(training)
            onsets[seasons] = np.where(learnt, np.minimum(timeline.onsets(), n_days), np.nan)
        onsets[~tested] = np.nan
        return HeldOutDates.of(estimates, onsets, ratings)

    def _forest(self, rows: np.ndarray, n_trees: int, seed: int) -> DailyForest:
        features, target, thresholds = self.forest_rows(rows)
        least = dict(zip(self.samples.names, features.min(axis=0).tolist(), strict=True))
        earliest = {name: value for name, value in least.items() if name in self.rising}
        predict = partial(forest_estimates, features, target, n_trees, seed)
        return DailyForest(predict, self.samples.names, earliest, thresholds)

    def _datable(self, rows: np.ndarray) -> np.ndarray:
        """The stages whose beginning these ratings show."""
        rated, stages = self.ratings.stage[rows], np.arange(self.ratings.n_stages)
        if self.ratings.are_onsets:
            return np.isin(stages, rated)
        return np.asarray((stages > rated.min()) & (stages <= rated.max()))


def best_method(
    results: Mapping[DatingMethod, list[HeldOutDates]], target: np.ndarray
) -> DatingMethod:
    """The least error in days, or in the target's unit where no stage could be dated."""

    def error(method: DatingMethod) -> float:
        in_days = [each.errors.mae for each in results[method] if each.errors]
        in_codes = [np.sqrt(np.mean((each.estimates - target) ** 2)) for each in results[method]]
        return float(np.mean(in_days or in_codes))

    return min(results, key=error)
