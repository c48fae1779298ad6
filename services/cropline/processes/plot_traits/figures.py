"""Which figures a trial has, drawn side by side as the tasks of one round."""

import math
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
import polars as pl

from cropline.methods.plots.previews import Preview
from cropline.methods.plots.trial import MeasuredTrial
from cropline.processes.common.drawing import draw_figures
from cropline.processes.plot_traits.inputs import PlotTraitsInputs
from cropline.processes.steps import Context, Result, Step
from cropline.reports.content import Picture

CLOSE_UP_FLIGHTS = 4
# The statistics to show for these indices, since soil in view would swamp a plain median.
STATISTICS = {"T_C": "_vegetation_mean", "height": "_all_p95"}
# Each figure's function in `cropline.reports.plots`.
NAMES = {
    "alignment": "maps:alignment_figure",
    "close_ups": "maps:alignment_figure",
    "vegetation": "maps:vegetation_figure",
    "index_map": "maps:index_figure",
    "field_map": "maps:field_figure",
    "time_course": "charts:time_course_figure",
    "field_trait": "charts:field_trait_figure",
}


Arguments = dict[str, tuple[Any, ...]]  # of each figure's function, by the figure's name


def with_figures(
    result: Result,
    trial: MeasuredTrial,
    inputs: PlotTraitsInputs,
    target: np.ndarray | None,
    groups: pl.Series | None,
    context: Context,
) -> Step:
    """`target` is the trait that was measured on the ground, as (flights, plots)."""
    numbers = {trial.flights[n].name: n for n, traits in enumerate(trial.traits) if traits.preview}
    previews = {name: p for name, n in numbers.items() if (p := trial.traits[n].preview)}
    if not previews:
        return result
    first = next(iter(previews.values()))
    arguments = _image_figures(trial, previews)
    column = _shown_column(trial, first)
    if trial.setup.plots and column and (values := trial.column(column)) is not None:
        by_flight = {name: values[n] for name, n in numbers.items()}
        arguments["field_map"] = first.view.shapes, column, by_flight
        if target is not None:
            pairs = {name: (values[n], target[n]) for name, n in numbers.items()}
            arguments["field_trait"] = column, inputs.field_trait, pairs
    if trial.is_series and (courses := _time_courses(trial, column)):
        dates, labels = [flight.date for flight in trial.flights], None
        if groups is not None:
            labels = groups[: len(trial.setup.ids)].cast(pl.String).fill_null("(none)").to_numpy()
        arguments["time_course"] = dates, courses, inputs.group or "plot", labels
    drawings = {name: partial(_draw, name, given) for name, given in arguments.items()}
    return draw_figures(drawings, partial(_add, result), context)


def _image_figures(trial: MeasuredTrial, previews: dict[str, Preview]) -> Arguments:
    """The figures that show the flights' pixels."""
    index = next(iter(previews.values())).index
    arguments: Arguments = {"index_map": ({n: p for n, p in previews.items() if p.index == index},)}
    if masked := {name: p for name, p in previews.items() if p.classes is not None}:
        arguments["vegetation"] = (masked,)
    if trial.setup.plots:
        views = {name: preview.view for name, preview in previews.items()}
        arguments["alignment"] = views, trial.setup.ids.to_list()
        step = math.ceil(len(previews) / CLOSE_UP_FLIGHTS)
        close_ups = {
            f"{name}, plot {plot}": view
            for name in list(previews)[::step]
            for plot, view in previews[name].close_ups.items()
        }
        if close_ups:
            arguments["close_ups"] = (close_ups,)
    return arguments


def _shown_column(trial: MeasuredTrial, preview: Preview) -> str | None:
    """The column that stands for the preview's index in the figures, if the table has one."""
    for ending in (STATISTICS.get(preview.index, ""), "", "_all_median", "_all_mean"):
        if trial.column(preview.column + ending) is not None:
            return preview.column + ending
    return None


def _time_courses(trial: MeasuredTrial, shown_column: str | None) -> dict[str, np.ndarray]:
    """By title: green cover, total cover where it is much higher, the shown column, and height."""
    cover = next((column.name for column in trial.columns if column.trait == "cover"), "")
    total = cover.removesuffix("cover") + "total_cover"
    titles = {cover: f"{cover} (green)"}
    if (plants := trial.column(total)) is not None and (plants - trial.column(cover) > 0.2).any():
        titles[total] = total
    titles |= {name: name for name in (shown_column, "height_all_p95") if name}
    return {
        title: values
        for name, title in titles.items()
        if (values := trial.column(name)) is not None and not np.isnan(values).all()
    }


def _draw(name: str, arguments: tuple[Any, ...]) -> Picture:
    # By name, so that a job that wants only the table never loads matplotlib.
    return resolve_name(f"cropline.reports.plots.{NAMES[name]}")(*arguments)


def _add(result: Result, figures: dict[str, Picture], context: Context) -> Result:
    return replace(result, outputs=result.outputs | figures)
