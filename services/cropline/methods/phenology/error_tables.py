"""A validation's errors as tables: by fold, by method, by stage and by rating."""

import numpy as np
import polars as pl

from cropline.methods.feature_groups.encoding import decoded
from cropline.methods.phenology.training import HeldOutError, baseline_errors
from cropline.methods.phenology.validation import Validation
from cropline.phrases import listed

NAMED_GROUPS = 6


def errors_by_fold(validation: Validation, n_mandatory: int) -> pl.DataFrame:
    """Beside those of the plain mean, and of a forest of only the first `n_mandatory` features."""
    samples, folds, errors = (
        validation.rows.samples,
        validation.chosen.folds,
        validation.chosen.errors,
    )
    names = [listed(samples.unit_names(folds == k), NAMED_GROUPS) for k in range(errors.height)]
    baseline = baseline_errors(samples, n_mandatory, folds, validation.n_trees, validation.seed)
    return errors.select(
        "fold",
        pl.Series("held_out", names),
        pl.exclude("fold", "plain_mean_rmse"),
        pl.Series("baseline_rmse", baseline),
        "plain_mean_rmse",
    )


def errors_by_method(validation: Validation) -> pl.DataFrame:
    samples = validation.rows.samples
    rows = [
        {
            "held_out": name,
            "method": method,
            "stored": method == validation.method,
            "mae_days": result.errors and result.errors.mae,
            "rmse_days": result.errors and result.errors.rmse,
            "rmse": HeldOutError.of(samples, comparison.folds, result.estimates).rmse,
        }
        for name, comparison in validation.comparisons.items()
        for method, result in comparison.results.items()
    ]
    texts = {"held_out": pl.String, "method": pl.String, "stored": pl.Boolean}
    return pl.DataFrame(rows, texts | dict.fromkeys(["mae_days", "rmse_days", "rmse"], pl.Float64))


def errors_by_stage(validation: Validation) -> pl.DataFrame | None:
    """For every method; `position` is the stage's place in the season."""
    frames, stages = [], validation.rows.stages
    for name, comparison in validation.comparisons.items():
        for method, result in comparison.results.items():
            if errors := result.errors:
                cases = np.maximum(errors.cases, 1)
                frame = pl.DataFrame(
                    {
                        "stage": stages,
                        "held_out": name,
                        "method": method,
                        "position": np.arange(len(stages)),
                        "n": errors.cases.astype(np.int64),
                        "mae": errors.absolute / cases,
                        "rmse": np.sqrt(errors.squared / cases),
                        "bias": errors.signed / cases,
                    }
                )
                frames.append(frame.filter(pl.col("n") > 0))
    return pl.concat(frames) if frames else None


def stage_errors(by_stage: pl.DataFrame, validation: Validation) -> pl.DataFrame:
    """The chosen method's part of `errors_by_stage`, with its margins and the mean date's error."""
    margins = validation.margins
    stored = by_stage.filter(method=validation.method).sort("position", maintain_order=True)
    margin = [margins[name][stage] for name, stage in stored.select("held_out", "position").rows()]
    mean_date = by_stage.filter(method="mean-date").select("stage", "held_out", mean_date_mae="mae")
    return (
        stored.drop("method", "position")
        .with_columns(margin=pl.Series(margin))
        .join(mean_date, on=["stage", "held_out"], how="left", maintain_order="left")
    )


def held_out_predictions(validation: Validation) -> pl.DataFrame:
    """Each rating's code and its prediction, in the order of the table."""
    samples, encoding, chosen = validation.rows.samples, validation.rows.encoding, validation.chosen
    return pl.DataFrame(
        {
            "input_row": samples.rows + 1,
            "fold": chosen.folds + 1,
            "observed": decoded(samples.target, samples.codes, encoding),
            "prediction": decoded(chosen.estimates, samples.codes, encoding),
        }
    ).sort("input_row")
