"""A growth model to and from the stored format. Nothing read is used before it is checked."""

from dataclasses import fields
from typing import Any

import numpy as np

from cropline.formats.growth_meta import KIND, ClassifierMeta, GrowthMeta
from cropline.formats.models import StoredModel, damaged
from cropline.methods.growth.classifier import (
    LLE_NEIGHBOURS,
    MAX_Z_SCORE,
    DecisionTree,
    FeatureTransform,
    Knn,
    Lle,
    Net,
    Pca,
    Scaler,
    StageClassifier,
    Svm,
    Voter,
)
from cropline.methods.growth.equation import Equation
from cropline.methods.growth.model import GrowthModel, Levels
from cropline.methods.growth.names import COORDINATES, MAX_LEVELS

POSITIVE = float(np.finfo(float).tiny)
# The limits of the arrays that hold standard scores or multiply them, so that nothing overflows.
BOUNDS: dict[str, Any] = {"low": -MAX_Z_SCORE, "high": MAX_Z_SCORE}


def store_growth_model(model: GrowthModel, meta: GrowthMeta) -> StoredModel:
    parts: dict[str, Any] = {"equation": model.equation, "levels": model.levels}
    arrays = {}
    if classifier := model.classifier:
        parts |= {"before": classifier.features.before, "voter": classifier.voter}
        if classifier.features.reduction:
            parts["reduction"], parts["after"] = classifier.features.reduction
        if isinstance(classifier.voter, DecisionTree):
            arrays = classifier.voter.tree.to_arrays("voter")
    for prefix, part in parts.items():
        for field in fields(part):
            if isinstance(value := getattr(part, field.name), np.ndarray):
                arrays[f"{prefix}_{field.name}"] = value
    return StoredModel(KIND, meta.model_dump(mode="json"), arrays)


def load_growth_model(stored: StoredModel) -> GrowthModel:
    meta = stored.checked_meta(KIND, GrowthMeta)
    position = {column.name: index for index, column in enumerate(meta.columns)}
    stages, classifier = len(meta.stages), meta.classifier
    return GrowthModel(
        columns=list(position),
        logged=np.array([column.logged for column in meta.columns]),
        stages=meta.stages,
        predictors=[position[name] for name in meta.predictors],
        dimension=None if meta.dimension is None else position[meta.dimension],
        stage_features=[position[name] for name in classifier.features] if classifier else [],
        classifier=_classifier(stored, classifier, stages) if classifier else None,
        levels=_levels(stored, stages),
        equation=_equation(stored, meta),
    )


def _equation(stored: StoredModel, meta: GrowthMeta) -> Equation:
    terms, groups = len(meta.predictors) + 1, len(meta.stages) * MAX_LEVELS
    covariance = stored.array("equation_covariance", (terms, terms))
    stored.require((covariance.diagonal() > 0).all(), "a coefficient's variance is not positive")
    return Equation(
        coefficients=stored.array("equation_coefficients", (terms,)),
        covariance=covariance,
        residual_variance=meta.residual_variance,
        group_variance=meta.group_variance,
        group_sizes=stored.array("equation_group_sizes", (groups,), low=0),
        group_means=stored.array("equation_group_means", (groups, terms)),
        group_effects=stored.array("equation_group_effects", (groups,)),
    )


def _levels(stored: StoredModel, stages: int) -> Levels:
    shape = stages, MAX_LEVELS
    weights = stored.array("levels_weights", shape, low=0, high=1)
    stored.require(np.allclose(weights.sum(axis=1), 1), "a stage's level weights do not sum to 1")
    variances = stored.array("levels_variances", shape, low=POSITIVE)
    return Levels(weights, stored.array("levels_means", shape), variances)


def _classifier(stored: StoredModel, meta: ClassifierMeta, stages: int) -> StageClassifier:
    width = len(meta.features)
    features = FeatureTransform(_scaler(stored, "before", width))
    if meta.reduction != "none":
        reduction = _reduction(stored, meta), _scaler(stored, "after", COORDINATES)
        features = FeatureTransform(features.before, meta.reduced, reduction)
        width += COORDINATES - meta.reduced
    return StageClassifier(features, _voter(stored, meta, width, stages), np.ones(stages, bool))


def _scaler(stored: StoredModel, prefix: str, width: int) -> Scaler:
    scale = stored.array(f"{prefix}_scale", (width,), low=POSITIVE)
    return Scaler(stored.array(f"{prefix}_mean", (width,)), scale)


def _reduction(stored: StoredModel, meta: ClassifierMeta) -> Pca | Lle:
    if meta.reduction == "pca":
        return Pca(stored.array("reduction_loadings", (meta.reduced, COORDINATES), **BOUNDS))
    rows = stored.array("reduction_rows", (None, meta.reduced), **BOUNDS)
    stored.require(len(rows) > LLE_NEIGHBOURS, "it has too few rows for LLE")
    return Lle(rows, stored.array("reduction_coordinates", (len(rows), COORDINATES), **BOUNDS))


def _voter(stored: StoredModel, meta: ClassifierMeta, width: int, stages: int) -> Voter:
    def array(name: str, *shape: int | None) -> np.ndarray:
        found = stored.array(f"voter_{name}", shape, **BOUNDS)
        stored.require(found.size, f"array 'voter_{name}' is empty")
        return found

    match meta.name:
        case "net":
            bias = array("hidden_bias", None)
            return Net(
                array("hidden_weights", width, len(bias)),
                bias,
                array("output_weights", len(bias), stages),
                array("output_bias", stages),
            )
        case "svm":
            vectors, pairs = array("vectors", None, width), stages * (stages - 1) // 2
            weights = array("weights", len(vectors), pairs)
            return Svm(vectors, weights, array("offsets", pairs), stages)
        case "knn":
            rows = array("rows", None, width)
            labels = stored.array("voter_labels", (len(rows),), np.int64, low=0, high=stages - 1)
            return Knn(rows, labels, stages)
        case "tree":
            return _tree(stored, width, stages)


def _tree(stored: StoredModel, width: int, stages: int) -> DecisionTree:
    from cropline.methods.trees import Trees  # numba, which the other classifiers do without

    stored.array("voter_base", (stages,), low=0, high=0)
    shares = stored.array("voter_value", (None, stages), low=0, high=1)
    stored.require(np.allclose(shares.sum(axis=1), 1), "a leaf's shares do not sum to 1")
    try:
        return DecisionTree(Trees.from_arrays(stored.arrays, width, "voter"))
    except ValueError as error:
        raise damaged(stored.name, str(error)) from None
