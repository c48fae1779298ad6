"""Which figures a trial has, drawn side by side as the tasks of one round."""

from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
import polars as pl

from cropline.methods.plots.trial import MeasuredTrial
from cropline.processes.common.drawing import draw_figures
from cropline.processes.plot_traits.inputs import PlotTraitsInputs
from cropline.processes.steps import Context, Result, Step
from cropline.reports.content import Picture

CLOSE_UP_FLIGHTS = 4
# Soil in view would swamp a plot's temperature, and its height.
STATISTICS = {"T_C": "_vegetation_mean", "height": "_all_p95"}
NAMES = {
    "alignment": "maps:alignment_figure",
    "close_ups": "maps:alignment_figure",
    "vegetation": "maps:vegetation_figure",
    "index_map": "maps:index_figure",
    "field_map": "maps:field_figure",
    "time_course": "charts:time_course_figure",
    "field_trait": "charts:field_trait_figure",
}


def with_figures(
    result: Result,
    trial: MeasuredTrial,
    inputs: PlotTraitsInputs,
    target: np.ndarray | None,
    groups: pl.Series | None,
    context: Context,
) -> Step:
    drawn = {n: traits.preview for n, traits in enumerate(trial.traits) if traits.preview}
    if not drawn:
        return result
    previews = {trial.flights[n].name: preview for n, preview in drawn.items()}
    first = next(iter(previews.values()))
    alike = {name: preview for name, preview in previews.items() if preview.index == first.index}
    masked = {name: p for name, p in previews.items() if p.classes is not None}
    arguments: dict[str, tuple[Any, ...]] = {"index_map": (alike,)}
    if masked:
        arguments["vegetation"] = (masked,)
    ends = [STATISTICS.get(first.index, ""), "", "_all_median", "_all_mean"]
    names = [first.column + end for end in ends]
    shown = next(({n: values} for n in names if (values := trial.column(n)) is not None), {})
    if trial.job.plots:
        views = {name: preview.view for name, preview in previews.items()}
        arguments["alignment"] = views, trial.job.ids.to_list()
        if near := {
            f"{name}, plot {plot}": view
            for name, preview in list(previews.items())[:: -(-len(previews) // CLOSE_UP_FLIGHTS)]
            for plot, view in preview.close_ups.items()
        }:
            arguments["close_ups"] = (near,)
        for name, values in shown.items():
            by_flight = {trial.flights[n].name: values[n] for n in drawn}
            arguments["field_map"] = first.view.shapes, name, by_flight
            if target is not None:
                pairs = {trial.flights[n].name: (values[n], target[n]) for n in drawn}
                arguments["field_trait"] = name, inputs.field_trait, pairs
    cover = next((column.name for column in trial.columns if column.trait == "cover"), "")
    total = cover.removesuffix("cover") + "total_cover"
    titles = {cover: f"{cover} (green)"}
    if (plants := trial.column(total)) is not None and (plants - trial.column(cover) > 0.2).any():
        titles[total] = total
    titles |= {name: name for name in (*shown, "height_all_p95")}
    courses = {
        title: values
        for name, title in titles.items()
        if (values := trial.column(name)) is not None and not np.isnan(values).all()
    }
    if trial.is_series and courses:
        dates, of_plots = [flight.date for flight in trial.flights], None
        if groups is not None:
            of_plots = groups[: len(trial.job.ids)].cast(pl.String).fill_null("(none)").to_numpy()
        arguments["time_course"] = dates, courses, inputs.group or "plot", of_plots
    drawings = {name: partial(_draw, name, given) for name, given in arguments.items()}
    return draw_figures(drawings, partial(_add, result), context)


def _draw(name: str, arguments: tuple[Any, ...]) -> Picture:
    # By name, so that a job that wants only the table never loads matplotlib.
    return resolve_name(f"cropline.reports.plots.{NAMES[name]}")(*arguments)


def _add(result: Result, figures: dict[str, Picture], context: Context) -> Result:
    return replace(result, outputs=result.outputs | figures)
