from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.models import StoredModel
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.skill import Skill
from cropline.methods.segmentation.curve import CurveFit, fit_curve, held_out_curve
from cropline.methods.segmentation.names import CURVE_KIND
from cropline.processes.common.imaging.batch import Batch, for_each_image
from cropline.processes.common.imaging.image_loading import batch_items
from cropline.processes.common.verdicts import not_recommended
from cropline.processes.steps import Context, Result, Step
from cropline.processes.threshold_curve.declaration import ThresholdCurveInputs
from cropline.processes.threshold_curve.measuring import measure
from cropline.reports.content import Report

SCHEMA = dict.fromkeys(("position", "threshold", "fitted", "residual", "iou"), pl.Float64)
WEAK_FIT = 0.3  # adjusted R2


def start(inputs: ThresholdCurveInputs, context: Context) -> Step:
    if not inputs.dataset:
        work, then = partial(measure, inputs), partial(_fit_images, inputs)
        return for_each_image(inputs, batch_items(inputs), work, then, "Finding thresholds")
    points, notes = inputs.points()
    measured_on = {} if inputs.signal == "auto" else {"signal": inputs.signal}
    return _fit(inputs, points, measured_on, notes, context)


def _fit_images(inputs: ThresholdCurveInputs, batch: Batch, context: Context) -> Result:
    # The first image of each signal and scale.
    examples = {row.extra: batch.name(row) for row in reversed(batch.rows) if row.extra}
    if len(examples) > 1:
        kinds = "; ".join(
            f"'{name}' has the signal '{signal}'" + (f" up to {scale}" if scale else "")
            for (signal, scale), name in examples.items()
        )
        raise BadInput(f"One curve cannot serve these images: {kinds}. Fit each kind separately.")
    if not examples:
        raise BadInput(f"No image gave a threshold. {batch.warnings()[0]}")
    for row, position in zip(batch.rows, inputs.positions(inputs.position), strict=True):
        row.values["position"] = position
    [(signal, full_scale)] = examples
    measured_on = {"signal": signal, "full_scale": full_scale}
    return _fit(inputs, batch.table(SCHEMA), measured_on, [*batch.warnings()], context)


def _fit(
    inputs: ThresholdCurveInputs,
    points: pl.DataFrame,
    measured_on: dict[str, Any],
    warnings: list[Note],
    context: Context,
) -> Result:
    known = points.select("position", "threshold").drop_nulls().sort("position", "threshold")
    x, y = known.to_numpy().T
    if len(x) < points.height:
        warnings.append(
            f"{points.height - len(x):,} rows lack a position or a threshold, and were left out."
        )
    fit = fit_curve(x, y, inputs.degree)
    skill = held_out_curve(x, y, inputs.degree)
    curve = fit.curve.model_copy(update={"position": inputs.position, **measured_on})
    fitted = pl.Series(curve.at(points["position"].to_numpy())).fill_nan(None)
    points = points.with_columns(fitted=fitted, residual=points["threshold"] - fitted)
    table = pl.DataFrame(
        {
            "power": np.arange(inputs.degree + 1),
            "coefficient": fit.coefficients,
            "lower": fit.lower,
            "upper": fit.upper,
        }
    ).reverse()
    outputs: dict[str, Any] = {
        "points": points,
        "model": StoredModel(CURVE_KIND, curve.model_dump()),
    }
    if context.wants("curve", "report"):
        from cropline.reports.canopy.curve import threshold_curve

        outputs["curve"] = threshold_curve(x, y, curve)
    summary = {
        "n": len(x),
        "degree": inputs.degree,
        "coefficients": table["coefficient"].to_list(),
        **{name: getattr(fit, name) for name in ("sse", "rmse", "r2", "adjusted_r2")},
        "held_out_rmse": skill.rmse,
        **skill.summary(),
        "position_range": [curve.first, curve.last],
        "signal": curve.signal,
    }
    method = (
        f"A polynomial of degree {inputs.degree} was fitted by ordinary least squares. Outside "
        "the fitted range of positions, the value at the nearer end is used."
    )
    report = Report(_findings(fit, skill, y), ["curve", "table", "points"], [method])
    return Result(summary, table, report, outputs, warnings)


def _findings(fit: CurveFit, skill: Skill, thresholds: np.ndarray) -> list[str]:
    if fit.r2 is None or fit.adjusted_r2 is None:
        return [f"Every threshold is {thresholds[0]:g}. A fixed threshold does the same job."]
    error, plain = f"{skill.rmse:.3g}", f"{skill.plain_mean_rmse:.3g}"
    if not skill.beats_mean:
        return [
            not_recommended("The curve", "the threshold", error, plain),
            "The automatic floor or a fixed threshold will serve as well.",
        ]
    advice = (
        "Position explains little, so the automatic floor or a fixed threshold may serve as well."
        if fit.adjusted_r2 < WEAK_FIT
        else "Use this curve in 'segment' or 'canopy-texture' for images of this same series."
    )
    return [
        f"The {len(thresholds):,} thresholds run from {thresholds.min():.4g} to "
        f"{thresholds.max():.4g}. The curve explains {fit.r2:.0%} of their variation, and "
        f"misses those at held-out positions by {error}, against {plain} for the plain mean.",
        advice,
    ]
