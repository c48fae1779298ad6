"""Train a growth model. Every choice made here is made from the given rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cropline.methods.growth.classifier import Scaler, StageClassifier
from cropline.methods.growth.classifier_training import fit_features, train_classifier
from cropline.methods.growth.levels import fit_levels
from cropline.methods.growth.mixed import MixedFit, fit_mixed
from cropline.methods.growth.model import GrowthModel, Levels, dimension_values, group_codes
from cropline.methods.growth.names import MAX_LEVELS
from cropline.methods.growth.samples import GrowthSamples, GrowthSettings
from cropline.methods.mixed.collinearity import independent_columns
from cropline.progress import Progress, silent

CLASSIFIER_ROWS = 5000  # the time of the SVM and of LLE grows faster than the rows


@dataclass(frozen=True)
class DimensionFit:
    """The mixed model that one dimension gives."""

    dimension: str | None
    predictors: list[str]  # the dimension among them
    levels: Levels
    groups: np.ndarray
    ml: MixedFit  # for comparing dimensions
    reml: MixedFit  # for everything else


def train(
    samples: GrowthSamples, settings: GrowthSettings, *, drop_collinear: bool = False
) -> tuple[GrowthModel, list[DimensionFit]]:
    """Train the stage classifier, the levels and the mixed model on all the given rows.

    Parameters
    ----------
    samples : The weighed plants, from `growth_samples`.
    settings : The settings with which the samples were made.
    drop_collinear : Whether to leave out a predictor that is constant or follows from others.
        Otherwise it raises `BadInput`.

    Returns
    -------
    The `GrowthModel`, and the mixed model of each dimension that was tried, the chosen one first.

    References
    ----------
    Ma, Wu, Shen, Duan and Liu (2021). ML-LME: a plant growth situation analysis model using the
    hierarchical effect of fractal dimension. Mathematics 9(12), 1322. doi:10.3390/math9121322.
    """
    names: list[str | None] = [settings.dimension]
    if settings.dimension is None and settings.dimensions:
        names = list(settings.dimensions)
    tried = [
        fit_dimension(samples, settings, name, drop_collinear=drop_collinear) for name in names
    ]
    tried.sort(key=lambda candidate: candidate.ml.aic)
    best = tried[0]
    traits, dimensions = settings.stage_columns()
    features = settings.positions(traits + dimensions) if len(samples.stage_names) > 1 else []
    model = GrowthModel(
        columns=settings.columns,
        logged=settings.logged,
        stages=samples.stage_names,
        predictors=settings.positions(best.predictors),
        dimension=_position(settings, best.dimension),
        stage_features=features,
        classifier=_classifier(samples, settings, features, len(dimensions)) if features else None,
        levels=best.levels,
        equation=best.reml.equation,
    )
    return model, tried


def fit_dimension(
    samples: GrowthSamples,
    settings: GrowthSettings,
    dimension: str | None,
    *,
    drop_collinear: bool = False,
) -> DimensionFit:
    """The levels of one dimension, and the mixed model that has them as its groups."""
    names = _strongest_predictors(samples, settings)
    if dimension is not None and dimension not in names:
        names.append(dimension)
    if drop_collinear:
        names = [names[j] for j in independent_columns(samples.x[:, settings.positions(names)])]
    stages = samples.stages
    values = dimension_values(samples.values, _position(settings, dimension))
    levels = fit_levels(values, stages, len(samples.stage_names), settings.n_levels)
    groups = group_codes(stages, levels.assign(values, stages))
    x, n_groups = samples.x[:, settings.positions(names)], len(samples.stage_names) * MAX_LEVELS
    ml = fit_mixed(x, samples.y, groups, reml=False, names=names, n_groups=n_groups)
    reml = fit_mixed(x, samples.y, groups, reml=True, names=names, n_groups=n_groups)
    return DimensionFit(dimension, names, levels, groups, ml, reml)


def fit_other_dimensions(
    samples: GrowthSamples,
    settings: GrowthSettings,
    tried: Sequence[DimensionFit],
    progress: Progress = silent,
) -> list[DimensionFit]:
    """The fits of the dimensions that `train` did not try, to compare with those that it did."""
    fits = []
    for done, name in enumerate(settings.dimensions):
        progress(done / len(settings.dimensions))
        if all(name != fit.dimension for fit in tried):
            fits.append(fit_dimension(samples, settings, name, drop_collinear=True))
    return fits


def stage_terms(x: np.ndarray, stages: np.ndarray) -> np.ndarray:
    """The stages that need an indicator beside `x`, which may already tell some apart."""
    present = np.unique(stages)
    kept = np.array(independent_columns(with_stages(x, stages, present)), int)
    return present[kept[kept >= x.shape[1]] - x.shape[1]]


def with_stages(x: np.ndarray, stages: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """`x` with a column of 0 and 1 for each stage in `terms`."""
    return np.column_stack([x, stages[:, None] == terms])


def _position(settings: GrowthSettings, name: str | None) -> int | None:
    return None if name is None else settings.columns.index(name)


def _strongest_predictors(samples: GrowthSamples, settings: GrowthSettings) -> list[str]:
    if settings.n_predictors is None:
        return list(settings.predictors)
    x = samples.x[:, settings.positions(settings.predictors)]
    strength = np.abs((samples.y - samples.y.mean()) @ Scaler.fit(x)(x))
    kept = np.sort(np.argsort(-strength, kind="stable")[: settings.n_predictors])
    return [settings.predictors[j] for j in kept]


def _classifier(
    samples: GrowthSamples, settings: GrowthSettings, columns: list[int], dimensions: int
) -> StageClassifier:
    used = samples.take(samples.stratified_sample(CLASSIFIER_ROWS, settings.seed))
    rows = used.x[:, columns]
    features = fit_features(rows, settings.reduction, dimensions, settings.seed)
    return train_classifier(
        settings.classifier, features, rows, used.stages, len(used.stage_names), settings.seed
    )
