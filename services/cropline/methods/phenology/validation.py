"""Validate each method on the samples' own folds, in new seasons, and at new sites."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from cropline.methods.choices import checks_choices
from cropline.methods.feature_groups.costs import FOLDS, TREES
from cropline.methods.phenology.comparison import HeldOutDates, RatedSeasons, best_method
from cropline.methods.phenology.model import HoldOut
from cropline.methods.phenology.rated_rows import RatedRows
from cropline.methods.phenology.rated_seasons import rated_seasons
from cropline.methods.phenology.stages import DatingMethod
from cropline.methods.phenology.stored_weather import StoredWeather
from cropline.methods.phenology.thermal_time import MeanDate, ThermalTime, fit_mean_date
from cropline.methods.phenology.training import HeldOutError, held_out_estimates
from cropline.methods.preparation.folds import grouped_folds
from cropline.methods.preparation.labels import Labels, is_function_of
from cropline.progress import Progress, silent

METHODS: tuple[DatingMethod, ...] = ("mean-date", "thermal-time", "forest")


@dataclass(frozen=True)
class MethodComparison:
    """Every method on one set of folds."""

    folds: np.ndarray
    n_groups: int
    results: dict[DatingMethod, HeldOutDates]


@dataclass(frozen=True)
class Validation:
    """How each method did on ratings that it had not seen, and which one is to be stored."""

    rows: RatedRows
    seasons: RatedSeasons | None  # None if the stages cannot be dated
    n_trees: int
    seed: int
    method: DatingMethod
    comparisons: dict[HoldOut, MethodComparison]
    chosen: HeldOutError  # of `method`, on the samples' own folds
    forest: HeldOutError  # likewise, since the forest answers rows of features

    @cached_property
    def fitted(self) -> ThermalTime | MeanDate | None:
        """The chosen method, fitted to all ratings. None if it is the forest."""
        if self.seasons is None or self.method == "forest":
            return None
        return self.seasons.fit(self.method, np.arange(len(self.rows.samples.rows)))

    @cached_property
    def margins(self) -> dict[HoldOut, np.ndarray]:
        """Half of each stage's 95% interval, in days."""
        if self.seasons is None:
            return {}
        usual_days = None
        if not self.seasons.ratings.are_onsets:
            usual_days = fit_mean_date(self.seasons.days, self.seasons.ratings).thresholds[0]
        return {
            name: errors.margins(comparison.n_groups, usual_days)
            for name, comparison in self.comparisons.items()
            if (errors := comparison.results[self.method].errors)
        }


@checks_choices
def validate_methods(
    rows: RatedRows,
    weather: Sequence[StoredWeather] = (),
    method: DatingMethod | Literal["auto"] = "auto",
    n_trees: int = TREES,
    seed: int = 0,
    progress: Progress = silent,
) -> Validation:
    """Test the mean date, thermal time and the forest, holding out whole years and whole sites.

    Parameters
    ----------
    rows : From `place_ratings`. If their stages cannot be dated, only the forest is tested.
    weather : From `RatingFeatures.stored_weather()`. Without it, degree days are interpolated
        between the ratings, and the errors in days are approximate.
    method : `mean-date`, `thermal-time` or `forest`. `auto` chooses the least error in days.
    n_trees : The trees in each forest.
    seed : For the folds and the trees.
    progress : A function `(share, message="")`, which is told the share of the work that is done.

    Returns
    -------
    A `Validation`, for `fit_model`. The functions of `error_tables` turn it into tables.
    """
    samples = rows.samples
    seasons = rated_seasons(rows, weather) if rows.times else None
    methods = METHODS if seasons else ("forest",)

    def held_out(method: DatingMethod, folds: np.ndarray, dated: bool) -> HeldOutDates:
        if seasons:
            return seasons.validate(method, folds, n_trees, seed, dated)
        return HeldOutDates(held_out_estimates(samples, folds, n_trees, seed))

    own_folds = samples.folds(seed)
    own_results: dict[DatingMethod, HeldOutDates] = {}
    comparisons: dict[HoldOut, MethodComparison] = {}
    groups: dict[HoldOut, Labels | None] = {"new_season": rows.years, "new_site": rows.sites}
    for number, (name, labels) in enumerate(groups.items()):
        if not labels or len(labels.names) < 2:
            continue
        progress(number / 3, f"Validating for a {name.replace('_', ' ')}")
        folds = grouped_folds(labels.codes, FOLDS, seed)
        are_own = is_function_of(folds, own_folds) and is_function_of(own_folds, folds)
        if are_own:
            folds = own_folds
        results = {each: held_out(each, folds, dated=True) for each in methods}
        comparisons[name] = MethodComparison(folds, len(labels.names), results)
        if are_own:
            own_results = results

    def on_own_folds(method: DatingMethod) -> HeldOutDates:
        if method not in own_results:
            own_results[method] = held_out(method, own_folds, dated=False)
        return own_results[method]

    progress(2 / 3, "Validating")
    if method == "auto":
        # The sites of one season share its weather, so their mean date would fit no other year.
        fair = [each for each in methods if each != "mean-date" or "new_season" in comparisons]
        by_method = {
            each: [one.results[each] for one in comparisons.values()] or [on_own_folds(each)]
            for each in fair
        }
        method = best_method(by_method, samples.target)
    chosen = HeldOutError.of(samples, own_folds, on_own_folds(method).estimates)
    forest = HeldOutError.of(samples, own_folds, on_own_folds("forest").estimates)
    return Validation(rows, seasons, n_trees, seed, method, comparisons, chosen, forest)
