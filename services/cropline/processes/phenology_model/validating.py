"""Validate each method on the sender's folds, in new seasons, and at new sites."""

from dataclasses import dataclass

import numpy as np

from cropline.formats.phenology_models import HoldOut
from cropline.methods.feature_groups.costs import FOLDS
from cropline.methods.phenology.comparison import HeldOutDates, RatedSeasons, best_method
from cropline.methods.phenology.stages import Method
from cropline.methods.phenology.training import HeldOutError, held_out_estimates
from cropline.methods.preparation.folds import grouped_folds
from cropline.methods.preparation.labels import Labels, is_function_of
from cropline.processes.phenology_model.inputs import ModelInputs
from cropline.processes.phenology_model.rated_rows import RatedRows
from cropline.progress import Progress

METHODS: tuple[Method, ...] = ("mean-date", "thermal-time", "forest")


@dataclass(frozen=True)
class MethodComparison:
    """Every method on one set of folds."""

    folds: np.ndarray
    n_groups: int
    results: dict[Method, HeldOutDates]


@dataclass(frozen=True)
class Validated:
    method: Method
    trials: dict[HoldOut, MethodComparison]
    chosen: HeldOutError  # of `method`, on the sender's folds
    forest: HeldOutError  # likewise, since it answers rows of features


def validate(
    inputs: ModelInputs, rows: RatedRows, seasons: RatedSeasons | None, progress: Progress
) -> Validated:
    samples, methods = rows.samples, METHODS if seasons else ("forest",)

    def held_out(method: Method, folds: np.ndarray, dated: bool) -> HeldOutDates:
        if seasons:
            return seasons.validate(method, folds, inputs.n_trees, inputs.seed, dated)
        return HeldOutDates(held_out_estimates(samples, folds, inputs.n_trees, inputs.seed))

    trials: dict[HoldOut, MethodComparison] = {}
    groups: dict[HoldOut, Labels | None] = {"new_season": rows.years, "new_site": rows.sites}
    own_folds, own = samples.folds(inputs.seed), dict[Method, HeldOutDates]()
    for number, (name, labels) in enumerate(groups.items()):
        if not labels or len(labels.names) < 2:
            continue
        progress(number / 3, f"Validating for a {name.replace('_', ' ')}")
        folds = grouped_folds(labels.codes, FOLDS, inputs.seed)
        if same := is_function_of(folds, own_folds) and is_function_of(own_folds, folds):
            folds = own_folds
        results = {method: held_out(method, folds, True) for method in methods}
        trials[name], own = (
            MethodComparison(folds, len(labels.names), results),
            results if same else own,
        )

    def on_own_folds(method: Method) -> HeldOutDates:
        if method not in own:
            own[method] = held_out(method, own_folds, False)
        return own[method]

    progress(2 / 3, "Validating")
    method = inputs.method
    if method == "auto":
        # The sites of one season share its weather, so their mean date would fit no other year.
        fair = [each for each in methods if each != "mean-date" or "new_season" in trials]
        by_method = {
            each: [trial.results[each] for trial in trials.values()] or [on_own_folds(each)]
            for each in fair
        }
        method = best_method(by_method, samples.target)
    chosen, forest = (
        HeldOutError.of(samples, own_folds, on_own_folds(each).estimates)
        for each in (method, "forest")
    )
    return Validated(method, trials, chosen, forest)
