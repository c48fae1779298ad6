"""Compare the four stage classifiers on each set of features, and score a classification."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl
from sklearn import metrics

from cropline.errors import BadInput
from cropline.methods.growth.classifier_training import fit_features, train_classifier
from cropline.methods.growth.names import CLASSIFIERS, COORDINATES, ReductionName
from cropline.methods.growth.samples import GrowthSamples, GrowthSettings
from cropline.progress import Progress, silent

COMPARED_ROWS = 2000
NOT_FITTED = -1  # in place of a predicted stage


@dataclass(frozen=True)
class FeatureSet:
    name: str
    columns: list[str]
    reduction: ReductionName = "none"


def feature_sets(settings: GrowthSettings) -> list[FeatureSet]:
    traits, dimensions = settings.stage_columns()
    sets = [FeatureSet("traits", traits)] if traits else []
    start = "traits + " if traits else ""
    sets += [FeatureSet(start + name, [*traits, name]) for name in dimensions]
    if len(dimensions) > 1:
        sets.append(FeatureSet(start + "all dimensions", traits + dimensions))
    if len(dimensions) > COORDINATES:
        sets.append(FeatureSet(start + "LLE", traits + dimensions, "lle"))
        sets.append(FeatureSet(start + "PCA", traits + dimensions, "pca"))
    return sets


def classify_held_out(
    samples: GrowthSamples,
    settings: GrowthSettings,
    held: np.ndarray,
    known: np.ndarray | None = None,
    progress: Progress = silent,
) -> np.ndarray:
    """The predicted stages, as held-out rows x feature sets x classifiers.

    `known` is what the model's own classifier predicts for these rows when it is trained on the
    others. If it is given, that classifier is not trained again.
    """
    sets, seed, n_stages = feature_sets(settings), settings.seed, len(samples.stage_names)
    traits, dimensions = settings.stage_columns()
    predicted = np.full((held.sum(), len(sets), len(CLASSIFIERS)), NOT_FITTED)
    for i, chosen in enumerate(sets):
        progress(i / len(sets))
        x = samples.x[:, settings.positions(chosen.columns)]
        try:
            features = fit_features(x[~held], chosen.reduction, len(dimensions), seed)
        except BadInput:  # too few distinct rows for LLE; the other sets can still be compared
            continue
        is_own_set = (
            chosen.columns == traits + dimensions and chosen.reduction == settings.reduction
        )
        for j, name in enumerate(CLASSIFIERS):
            if known is not None and is_own_set and name == settings.classifier:
                predicted[:, i, j] = known
                continue
            fitted = train_classifier(
                name, features, x[~held], samples.stages[~held], n_stages, seed
            )
            predicted[:, i, j] = fitted.probabilities(x[held]).argmax(axis=1)
    return predicted


def compared_rows(samples: GrowthSamples, settings: GrowthSettings) -> np.ndarray:
    """The positions of the samples on which the classifiers are compared."""
    return samples.stratified_sample(COMPARED_ROWS, settings.seed)


def comparison_table(
    sets: Sequence[FeatureSet], stages: np.ndarray, predicted: np.ndarray
) -> pl.DataFrame:
    """One row for each feature set and classifier that could be fitted in every fold."""
    rows = []
    for i, chosen in enumerate(sets):
        for j, name in enumerate(CLASSIFIERS):
            if (predicted[:, i, j] != NOT_FITTED).all():
                scores = stage_scores(stages, predicted[:, i, j])
                rows.append(
                    {"features": chosen.name, "classifier": name, "n": len(stages), **scores}
                )
    return pl.DataFrame(rows)


def stage_scores(stages: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    precision, _, f1, _ = metrics.precision_recall_fscore_support(
        stages, predicted, average="macro", zero_division=0
    )
    accuracy = float((stages == predicted).mean())
    return {
        "accuracy": accuracy,
        "macro_precision": float(precision),
        "macro_f1": float(f1),
        "micro_f1": accuracy,  # the same thing when each row has one label
        "kappa": float(metrics.cohen_kappa_score(stages, predicted)),
    }


def confusion_table(samples: GrowthSamples, predicted: np.ndarray) -> pl.DataFrame:
    names = samples.stage_names
    counts = metrics.confusion_matrix(samples.stages, predicted, labels=np.arange(len(names)))
    pairs = pl.DataFrame(list(product(names, names)), ["stage", "predicted_stage"], orient="row")
    return pairs.with_columns(n=counts.ravel())
