"""Fit the model that is stored, to all the ratings."""

from typing import Any

import numpy as np

from cropline.methods.phenology import signatures
from cropline.methods.phenology.model import Dating, HeatSumMeta, PhenologyMeta, PhenologyModel
from cropline.methods.phenology.rated_rows import RatingTimes
from cropline.methods.phenology.thermal_time import ThermalTime
from cropline.methods.phenology.thresholds import varieties_differ
from cropline.methods.phenology.training import fit_forest
from cropline.methods.phenology.validation import Validation
from cropline.progress import Progress, silent


def fit_model(
    validation: Validation,
    scores: dict[str, Any] | None = None,
    progress: Progress = silent,
) -> PhenologyModel:
    """Fit the chosen method, and a forest for rows of features, to all the ratings.

    Parameters
    ----------
    validation : From `validate_methods`. Its errors become the model's 95% intervals.
    scores : Figures from the validation to keep in the model, as `meta.validation`.
    progress : A function `(share, message="")`, which is told the share of the work that is done.

    Returns
    -------
    A `PhenologyModel`, for `follow_fields` and `predict_stages`.

    References
    ----------
    The forest follows Azpiroz, Quartulli and Olaizola (2023), Applied Sciences 13(19), 10987.
    """
    progress(0, "Fitting the model")
    rows, seasons, samples = validation.rows, validation.seasons, validation.rows.samples
    features, target, usual_days = samples.features, samples.target, None
    if seasons and seasons.ratings.are_onsets:
        features, target, usual_days = seasons.forest_rows(np.arange(len(target)))
    seen = np.r_[features, samples.features]
    made_by = signatures.signatures_in(rows.table.frame)
    if rows.recipe and not made_by:
        made_by = [rows.recipe.signature]
    meta = PhenologyMeta(
        target=rows.target,
        encoding=rows.encoding,
        n_codes=len(samples.codes),
        features=samples.names,
        ranges=np.c_[seen.min(axis=0), seen.max(axis=0)].tolist(),
        recipe=rows.recipe,
        signatures=made_by,
        rows=len(samples.rows),
        validation=scores or {},
        margin=validation.forest.skill.margin,
        dating=_dating(validation),
    )
    trees = fit_forest(features, target, validation.n_trees, validation.seed, progress)
    thresholds = None
    if validation.fitted and meta.dating:
        thresholds = validation.fitted.thresholds[: len(meta.dating.varieties) + 1]
    return PhenologyModel(meta, trees, samples.codes, usual_days, thresholds)


def _dating(validation: Validation) -> Dating | None:
    times, sites, fitted = validation.rows.times, validation.rows.sites, validation.fitted
    if not (times and sites):
        return None
    varieties = times.varieties if fitted and varieties_differ(fitted.thresholds) else None
    sums = fitted.sums if isinstance(fitted, ThermalTime) else []
    return Dating(
        method=validation.method,
        records=times.ratings.kind,
        stage_names=times.stage_names,
        variety_column=varieties and varieties.column,
        varieties=varieties.names if varieties else [],
        sums=[HeatSumMeta(base=each.base, start=each.start) for each in sums],
        sites=sites.names,
        margins={name: days.tolist() for name, days in validation.margins.items()},
        rated_doy=_rated_doy(times),
        last_day=int(times.ratings.day.max()),
    )


def _rated_doy(times: RatingTimes) -> list[tuple[int, int]]:
    """The earliest and the latest day of the year on which each stage was rated."""
    ratings, doy, spans = times.ratings, times.doy, []
    for stage in range(ratings.n_stages):
        # By visits, a stage may begin as soon as the one before it was seen.
        stages = [stage] if ratings.are_onsets else [stage - 1, stage]
        days = doy[np.isin(ratings.stage, stages)]
        spans.append((int(days.min()), int(days.max())))
    return spans
