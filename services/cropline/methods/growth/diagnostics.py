"""Tables that describe the models fitted to all rows."""

import warnings
from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import stats

from cropline.errors import BadInput
from cropline.methods.growth.classifier import Scaler
from cropline.methods.growth.classifier_training import count_graph_components, fit_lle, fit_pca
from cropline.methods.growth.mixed import fit_mixed
from cropline.methods.growth.names import COORDINATES, MAX_LEVELS
from cropline.methods.growth.samples import GrowthSamples, GrowthSettings
from cropline.methods.growth.training import CLASSIFIER_ROWS, DimensionFit, stage_terms, with_stages

NORMALITY_LEVEL = 0.01
EXACT_SHAPIRO_ROWS = 5000
WEAK_ICC, STRONG_ICC = 0.4, 0.75


def residuals(
    samples: GrowthSamples, settings: GrowthSettings, fitted: DimensionFit
) -> dict[str, np.ndarray]:
    """On the log scale: of plain regression, and of the mixed model given each row's group."""
    x = samples.x[:, settings.positions(fitted.predictors)]
    return {
        "regression": samples.y - fit_mixed(x, samples.y).equation.predict(x)[0],
        "mixed": samples.y - fitted.reml.equation.predict(x, fitted.groups)[0],
    }


def dimension_table(
    samples: GrowthSamples, settings: GrowthSettings, candidates: Sequence[DimensionFit]
) -> pl.DataFrame:
    """One row for each candidate, by rising AIC. The first candidate is the chosen one."""
    rows = [
        {
            "dimension": fitted.dimension,
            "chosen": fitted is candidates[0],
            "groups": np.count_nonzero(fitted.reml.sums.sizes),
            "aic": fitted.ml.aic,
            "bic": fitted.ml.bic,
            "icc": fitted.reml.icc,
            "icc_reads": _icc_in_words(fitted.reml.icc),
            "icc_given_stage": _icc_given_stage(samples, settings, fitted),
            "singular": fitted.reml.singular,
            **_residual_checks(samples, settings, fitted),
            "shapiro_approximate": len(samples) > EXACT_SHAPIRO_ROWS,
            "log_likelihood": fitted.ml.log_likelihood,
            "group_variance": fitted.reml.equation.group_variance,
            "residual_variance": fitted.reml.equation.residual_variance,
        }
        for fitted in candidates
    ]
    nullable = {"dimension": pl.String, "icc_reads": pl.String}
    nullable_numbers = dict.fromkeys(["icc", "icc_given_stage"], pl.Float64)
    return pl.DataFrame(rows, schema_overrides=nullable | nullable_numbers).sort("aic")


def coefficient_table(settings: GrowthSettings, candidates: Sequence[DimensionFit]) -> pl.DataFrame:
    tables = []
    for candidate in candidates:
        fit = candidate.reml
        terms = [n if n in settings.unlogged else f"ln({n})" for n in candidate.predictors]
        columns = {
            "dimension": pl.Series([candidate.dimension] * (len(terms) + 1), dtype=pl.String),
            "term": ["intercept", *terms],
            "estimate": fit.equation.coefficients,
            "standard_error": fit.standard_errors,
            "df": fit.degrees_of_freedom,
            "t": fit.equation.coefficients / fit.standard_errors,
            "p": fit.p_values,
        }
        tables.append(pl.DataFrame(columns))
    return pl.concat(tables)


def level_table(samples: GrowthSamples, fitted: DimensionFit) -> pl.DataFrame:
    levels, equation = fitted.levels, fitted.reml.equation
    stage, level = np.divmod(np.arange(levels.weights.size), MAX_LEVELS)
    table = pl.DataFrame(
        {
            "stage": pl.Series(samples.stage_names).gather(stage),
            "level": level + 1,
            "n": equation.group_sizes.astype(int),
            "weight": levels.weights.ravel(),
            "mean": levels.means.ravel(),
            "sd": np.sqrt(levels.variances.ravel()),
            "effect": equation.group_effects,
            "effect_sd": np.sqrt(equation.effect_variances),
        }
    ).filter(pl.col("weight") > 0)
    return table.drop("weight", "mean", "sd") if fitted.dimension is None else table


def embedding(
    samples: GrowthSamples, settings: GrowthSettings
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Each row's coordinates in the space of the dimensions, and any warning about them."""
    x = samples.x[:, settings.positions(settings.dimensions)]
    x = Scaler.fit(x)(x)
    found, notes = {"pc": fit_pca(x)(x)}, []
    try:
        lle = fit_lle(x[samples.stratified_sample(CLASSIFIER_ROWS, settings.seed)], settings.seed)
    except BadInput as error:
        notes.append(f"LLE was left out. {error}")
    else:
        found["lle"] = lle(x)
        if (pieces := count_graph_components(lle)) > 1:
            notes.append(
                f"The LLE neighbour graph falls into {pieces} separate pieces, so its coordinates "
                "mostly say which piece a row is in. Prefer PCA or no reduction."
            )
    columns = {}
    for prefix, coordinates in found.items():
        for axis in range(COORDINATES):
            columns[f"{prefix}{axis + 1}"] = coordinates[:, axis]
    return columns, notes


def _icc_in_words(icc: float | None) -> str | None:
    if icc is None:
        return None
    if icc < WEAK_ICC:
        return "weak"
    return "strong" if icc > STRONG_ICC else "moderate"


def _icc_given_stage(
    samples: GrowthSamples, settings: GrowthSettings, fitted: DimensionFit
) -> float | None:
    """What the levels add to the stage. None when no stage has levels, or rows are too few."""
    x, groups = samples.x[:, settings.positions(fitted.predictors)], len(np.unique(fitted.groups))
    x = with_stages(x, samples.stages, stage_terms(x, samples.stages))
    if groups == len(samples.stage_names) or len(x) <= x.shape[1] + 1 + groups:
        return None
    return fit_mixed(x, samples.y, fitted.groups).icc


def _residual_checks(
    samples: GrowthSamples, settings: GrowthSettings, fitted: DimensionFit
) -> dict[str, object]:
    checks: dict[str, object] = {}
    for model, errors in residuals(samples, settings, fitted).items():
        unexplained = float((errors**2).mean() / samples.y.var())
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # over 5,000 rows
            statistic, p = stats.shapiro(errors)
        adjustment = (len(errors) - 1) / (len(errors) - fitted.reml.model.n_fixed)
        checks |= {
            f"r2_{model}": 1 - unexplained,
            f"adjusted_r2_{model}": 1 - unexplained * adjustment,
            f"shapiro_w_{model}": float(statistic),
            f"shapiro_p_{model}": float(p),
            f"normal_{model}": bool(p >= NORMALITY_LEVEL),
        }
    return checks
