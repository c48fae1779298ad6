"""Train a growth model. Every choice made here is made from the given rows alone."""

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
    samples: GrowthSamples, settings: GrowthSettings, *, lenient: bool = False
) -> tuple[GrowthModel, list[DimensionFit]]:
    """The model, and the candidates that were tried for it, the chosen one first."""
    names: list[str | None] = [settings.dimension]
    if settings.dimension is None and settings.dimensions:
        names = list(settings.dimensions)
    tried = [fit_candidate(samples, settings, name, lenient=lenient) for name in names]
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


def fit_candidate(
    samples: GrowthSamples,
    settings: GrowthSettings,
    dimension: str | None,
    *,
    lenient: bool = False,
) -> DimensionFit:
    """A column that is constant or follows from others is refused, or if `lenient` left out."""
    names = _strongest_predictors(samples, settings)
    if dimension is not None and dimension not in names:
        names.append(dimension)
    if lenient:
        names = [names[j] for j in independent_columns(samples.x[:, settings.positions(names)])]
    stages = samples.stages
    values = dimension_values(samples.values, _position(settings, dimension))
    levels = fit_levels(values, stages, len(samples.stage_names), settings.n_levels)
    groups = group_codes(stages, levels.assign(values, stages))
    x, n_groups = samples.x[:, settings.positions(names)], len(samples.stage_names) * MAX_LEVELS
    ml, reml = (
        fit_mixed(x, samples.y, groups, reml=reml, names=names, n_groups=n_groups)
        for reml in (False, True)
    )
    return DimensionFit(dimension, names, levels, groups, ml, reml)


def stage_terms(x: np.ndarray, stages: np.ndarray) -> np.ndarray:
    """The stages that need an indicator beside `x`, which may already tell some apart."""
    present = np.unique(stages)
    kept = np.array(independent_columns(with_stages(x, stages, present)), int)
    return present[kept[kept >= x.shape[1]] - x.shape[1]]


def with_stages(x: np.ndarray, stages: np.ndarray, terms: np.ndarray) -> np.ndarray:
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
    used = samples.take(samples.thinned(CLASSIFIER_ROWS, settings.seed))
    rows = used.x[:, columns]
    features = fit_features(rows, settings.reduction, dimensions, settings.seed)
    return train_classifier(
        settings.classifier, features, rows, used.stages, len(used.stage_names), settings.seed
    )
