"""The table outputs. Each is None where the job has nothing to put in it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from cropline.methods.biplot.regression import ALGORITHMS, GRID, GridValidation, Setting
from cropline.methods.biplot.scaling import for_display
from cropline.methods.biplot.validation import N_FOLDS
from cropline.processes.columns import rename_clashes
from cropline.processes.local_biplot.outcome import BiplotOutcome

FIT_COLUMNS = ("fit", "explained_1", "explained_2", "m11", "m12", "m21", "m22")


def subset_name(subset: int) -> str:
    return str(subset or "all")


def samples(outcome: BiplotOutcome) -> pl.DataFrame:
    analysis, classical = outcome.analysis, outcome.analysis.biplots[0]
    scores = classical.scores if classical else np.full_like(analysis.points, np.nan)
    ours = pl.DataFrame(
        {
            "input_row": outcome.study.samples.rows + 1,
            "x": analysis.points[:, 0],
            "y": analysis.points[:, 1],
            "cluster": analysis.cluster,
            "pc1": scores[:, 0],
            "pc2": scores[:, 1],
        }
    )
    table = ours.hstack(rename_clashes(outcome.study.copied, ours.columns))
    return table[np.argsort(outcome.study.samples.rows)]


def clusters(outcome: BiplotOutcome) -> pl.DataFrame:
    analysis, study = outcome.analysis, outcome.study
    table_rows = []
    for number, rows in enumerate(analysis.subsets[1:], 1):
        local = analysis.biplots[number]
        row: dict[str, Any] = {"cluster": number}
        if study.given_clusters:
            row["label"] = study.given_clusters.names[number - 1]
        row["n"] = len(rows)
        if study.samples.target is not None:
            row["target_mean"] = study.samples.target[rows].mean()
        row["most_relevant"] = "; ".join(analysis.most_relevant(number, 3))
        row["x"], row["y"] = analysis.points[rows].mean(axis=0)
        row |= dict.fromkeys(FIT_COLUMNS, np.nan)
        if local and local.matrix is not None:
            row["fit"] = local.fit
            row["explained_1"], row["explained_2"] = local.explained
            row["m11"], row["m12"], row["m21"], row["m22"] = local.matrix.ravel()
        table_rows.append(row)
    return pl.DataFrame(table_rows)


def arrows(outcome: BiplotOutcome) -> pl.DataFrame | None:
    return _stacked(
        [
            _block(
                {"subset": subset_name(subset)},
                feature=outcome.analysis.features,
                pc1=local.components[:, 0],
                pc2=local.components[:, 1],
                dx=local.arrows[:, 0],
                dy=local.arrows[:, 1],
            )
            for subset, local in enumerate(outcome.analysis.biplots)
            if local
        ]
    )


def relevance(outcome: BiplotOutcome) -> pl.DataFrame | None:
    return _stacked(
        [
            _block(
                {"subset": subset_name(subset)},
                feature=outcome.analysis.features,
                relevance=local.relevance,
                scaled=for_display(local.relevance),
            )
            for subset, local in enumerate(outcome.analysis.biplots)
            if local
        ]
    )


def correlations(outcome: BiplotOutcome) -> pl.DataFrame | None:
    features = pl.Series(outcome.analysis.features)
    pairs = np.triu_indices(len(features), 1)
    first, second = (features.gather(index) for index in pairs)
    blocks = []
    for subset in range(len(outcome.analysis.subsets)):
        r, cosines = outcome.analysis.correlations(subset)
        blocks.append(
            _block(
                {"subset": subset_name(subset)},
                feature_a=first,
                feature_b=second,
                pearson=r[pairs],
                biplot=cosines[pairs],
            )
        )
    return _stacked(blocks)


def feature_target(outcome: BiplotOutcome) -> pl.DataFrame | None:
    if not (by_group := outcome.group_correlations):
        return None
    sets = pl.DataFrame(
        {
            "subset": [subset_name(subset) for subset, _ in by_group],
            "group": [outcome.group_name(code) for _, code in by_group],
            "n": [found.n for found in by_group.values()],
        }
    )
    features = pl.DataFrame({"feature": outcome.study.samples.features})
    return sets.join(features, how="cross", maintain_order="left_right").with_columns(
        pearson=np.concatenate([found.pearson for found in by_group.values()]),
        biplot=np.concatenate([found.biplot for found in by_group.values()]),
    )


def regression(outcome: BiplotOutcome) -> pl.DataFrame | None:
    table_rows = []
    for subset, scores in outcome.scores.items():
        for model in ALGORITHMS:
            row = {"subset": subset_name(subset), "model": model, "n": scores.n}
            row |= _best(scores.shuffled, scores.shuffled.best(model))
            if scores.grouped:
                best = _best(scores.grouped, scores.grouped.best(model))
                row |= {f"grouped_{name}": value for name, value in best.items()}
            skill = scores.skills[model]
            table_rows.append(row | {"rmse": skill.rmse, **skill.summary()})
    return pl.DataFrame(table_rows, infer_schema_length=None) if table_rows else None


def regression_grid(outcome: BiplotOutcome) -> pl.DataFrame | None:
    table_rows = []
    for subset, scores in outcome.scores.items():
        for scheme, validation in (("shuffled", scores.shuffled), ("grouped", scores.grouped)):
            if validation is None:
                continue
            by_fold = np.full((len(GRID), N_FOLDS), np.nan)
            by_fold[:, : len(validation.folds)] = validation.r2
            table_rows += [
                {"subset": subset_name(subset), "folds": scheme, **setting._asdict()}
                | {"r2_mean": validation.mean(setting), "r2_std": validation.std(setting)}
                | {f"r2_fold_{number}": r2 for number, r2 in enumerate(values, 1)}
                for setting, values in zip(GRID, by_fold, strict=True)
            ]
    return pl.DataFrame(table_rows) if table_rows else None


def importances(outcome: BiplotOutcome) -> pl.DataFrame | None:
    return _stacked(
        [
            _block(
                {"subset": subset_name(subset), "model": model, "reliable": fit.reliable},
                feature=outcome.study.samples.features,
                importance=fit.importance,
                scaled=for_display(fit.importance),
            )
            for (subset, model), fit in outcome.refits.items()
        ]
    )


def dropped(outcome: BiplotOutcome) -> pl.DataFrame:
    found = outcome.study.samples
    reasons = {"missing_target": found.without_target, "missing_feature": found.without_feature}
    blocks = [_block({"reason": reason}, input_row=rows + 1) for reason, rows in reasons.items()]
    return pl.concat(blocks).select("input_row", "reason").sort("input_row")


TABLES: dict[str, Callable[[BiplotOutcome], pl.DataFrame | None]] = {
    make.__name__: make
    for make in (
        clusters,
        arrows,
        relevance,
        correlations,
        feature_target,
        regression,
        regression_grid,
        importances,
        dropped,
    )
}


def _best(validation: GridValidation, setting: Setting) -> dict[str, Any]:
    mean, std = validation.mean(setting), validation.std(setting)
    return {"r2_mean": mean, "r2_std": std, "setting": setting.in_words}


def _block(shared: dict[str, Any], **columns: Any) -> pl.DataFrame:
    """The columns, after some that have one value throughout."""
    leading = {name: pl.lit(value) for name, value in shared.items()}
    return pl.DataFrame(columns).with_columns(**leading).select(*shared, *columns)


def _stacked(blocks: Sequence[pl.DataFrame]) -> pl.DataFrame | None:
    return pl.concat(blocks) if blocks else None
