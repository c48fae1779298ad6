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
NOT_FITTED = -1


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
    samples: GrowthSamples, settings: GrowthSettings, held: np.ndarray, progress: Progress = silent
) -> np.ndarray:
    """The predicted stages, as held-out rows x feature sets x classifiers."""
    sets, seed, n_stages = feature_sets(settings), settings.seed, len(samples.stage_names)
    predicted = np.full((held.sum(), len(sets), len(CLASSIFIERS)), NOT_FITTED)
    for i, chosen in enumerate(sets):
        progress(i / len(sets))
        x = samples.x[:, settings.positions(chosen.columns)]
        try:
            reduced = len(settings.stage_columns()[1])
            features = fit_features(x[~held], chosen.reduction, reduced, seed)
        except BadInput:  # too few distinct rows for LLE, which is only one of the rivals here
            continue
        for j, name in enumerate(CLASSIFIERS):
            fitted = train_classifier(
                name, features, x[~held], samples.stages[~held], n_stages, seed
            )
            predicted[:, i, j] = fitted.probabilities(x[held]).argmax(axis=1)
    return predicted


def comparison_table(
    sets: Sequence[FeatureSet], stages: np.ndarray, predicted: np.ndarray
) -> pl.DataFrame:
    """One row for each feature set and classifier that could be fitted in every fold."""
    return pl.DataFrame(
        {"features": chosen.name, "classifier": name, "n": len(stages)}
        | stage_scores(stages, guess)
        for (chosen, name), guess in zip(
            product(sets, CLASSIFIERS), predicted.reshape(len(stages), -1).T, strict=True
        )
        if (guess != NOT_FITTED).all()
    )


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
