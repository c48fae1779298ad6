from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.plots.geojson import write_with_boundaries
from cropline.formats.plots.reading import field_schema, plot_ids, read_plots
from cropline.methods.plots.coordinates import AS_IMAGE, PIXELS
from cropline.methods.plots.placing import Plots
from cropline.methods.preparation.adjustments import Adjustment, Note, messages
from cropline.phrases import first_sentences, quoted
from cropline.processes.columns import renamed_apart
from cropline.processes.plot_traits import figures
from cropline.processes.plot_traits.checks import with_fields
from cropline.processes.plot_traits.findings import findings, method, trial_warnings
from cropline.processes.plot_traits.flights import Flight, list_flights
from cropline.processes.plot_traits.ground import Ground, match_field_table, read_ground
from cropline.processes.plot_traits.inputs import PlotTraitsInputs
from cropline.processes.plot_traits.planning import Job
from cropline.processes.plot_traits.rounds import run_flights
from cropline.processes.plot_traits.table import LONG_NAMES, Trial, long_table
from cropline.processes.plot_traits.traits import Traits, kept_apart
from cropline.processes.steps import Context, Result, Step
from cropline.reports.content import Report

PICTURED_FLIGHTS = 12
MAPPED_CELLS = 1_000_000
LISTED = 100  # flights and warnings in the summary; the output `flights` has them all


def start(inputs: PlotTraitsInputs, context: Context) -> Step:
    flights, about_flights, warnings = list_flights(inputs)
    plots, ids = None, pl.Series("plot", ["1"])
    if inputs.plots:
        plots = read_plots(inputs.plots.file, inputs.plots_crs)
        inputs = with_fields(inputs, field_schema(plots))
        ids = plot_ids(plots, inputs.plot_id)
    if unknown := sorted({*inputs.wet_plots, *inputs.dry_plots}.difference(ids)):
        raise BadInput(f"No plot has the id {quoted(unknown)}; there are {quoted(ids.to_list())}.")
    shown = np.linspace(0, len(flights) - 1, PICTURED_FLIGHTS).round().astype(int)
    pictured = frozenset(flights[n].name for n in shown if context.wants("report", *figures.NAMES))
    prefixed = any(len(flight.sensors) > 1 for flight in flights)
    job = Job(inputs, plots, ids, prefixed, pictured, len(flights))
    job.check_size(plots.attributes.width if plots else 0)
    # Before the slow part, so that a table from another trial fails at once.
    fields = plots.attributes if plots else pl.DataFrame()
    ground = read_ground(inputs, Trial(job, flights, ()).keys(), fields)
    finish = partial(_finish, job, flights, about_flights, ground, [*warnings, *ground.notes])
    return run_flights(job, flights, finish)


def _finish(
    job: Job,
    flights: Sequence[Flight],
    about_flights: pl.DataFrame,
    ground: Ground,
    warnings: list[Note],
    traits: list[Traits],
    context: Context,
) -> Step:
    if all(flight.problem for flight in traits):
        raise BadInput(traits[0].problem)
    inputs, trial = job.inputs, Trial(job, flights, kept_apart(traits))
    if inputs.cwsi and not any("CWSI" in flight.formulas for flight in traits):
        raise BadInput("'cwsi' is given, but no flight has a thermal band.")
    if trial.seen.any():  # a table that matches only plots off the image is of no use either
        match_field_table(inputs, trial.keys().filter(trial.seen.ravel()))
    given = [ground.columns, *_described(job, about_flights)]
    table, records = _table(trial, given), _records(trial)
    outputs: dict[str, Any] = {"flights": pl.DataFrame(records, infer_schema_length=None)}
    for name in ("rasters", "cutouts"):
        outputs[name] = [file for t in traits for kind, file in t.files if kind == name] or None
    if trial.is_series and trial.followed:
        outputs |= {
            name: getattr(trial, name)() for name in ("changes", "season") if context.wants(name)
        }
    target = None
    if ground.trait is not None and trial.followed:
        target = ground.trait.reshape(len(flights), -1)
        outputs["correlations"] = trial.correlations(target)
    if inputs.plots and context.wants("geojson"):
        outputs["geojson"] = write_with_boundaries(
            _for_the_map(table, trial), _located(trial), job.ids
        )
    flags = Counter(flag for t in traits for text in t.flags if text for flag in text.split(";"))
    formulas = {name: formula for flight in traits for name, formula in flight.formulas.items()}
    adjustments = [note for note in warnings if isinstance(note, Adjustment)]
    noted = messages([*warnings, *trial_warnings(trial)])
    result = Result(
        summary={
            "n_flights": len(flights),
            "n_plots": len(job.ids),
            "flags": dict(flags),
            "indices": list(formulas),
            "not_computed": {why: names for t in traits for why, names in t.not_computed.items()},
            "flights": records[:LISTED],
        },
        table=table,
        outputs=outputs,
        report=Report(
            findings(trial, flags, outputs.get("correlations")),
            show=[*figures.NAMES, "correlations", "flights", "table"],
            method=method(trial),
        ),
        warnings=[*first_sentences(noted, LISTED), *adjustments],
        resolved={"plot_id": inputs.plot_id, "formulas": formulas, "flights": records[:LISTED]},
    )
    return figures.with_figures(result, trial, target, ground.groups, context)


def _described(job: Job, about_flights: pl.DataFrame) -> list[pl.DataFrame]:
    """The other columns of `image_table` and the plots' other fields, for each flight and plot."""
    flight, plot = np.divmod(np.arange(job.flights * len(job.ids)), len(job.ids))
    fields = job.plots.attributes.get_columns() if job.plots else []
    about_plots = pl.DataFrame([column for column in fields if column.name != job.inputs.plot_id])
    by_rows = ((about_flights, flight), (about_plots, plot))
    return [frame[rows] for frame, rows in by_rows if frame.width]


def _table(trial: Trial, given: Sequence[pl.DataFrame]) -> pl.DataFrame:
    long, numbers = trial.job.inputs.layout == "long", trial.numbers()
    keys, flags = trial.keys().get_columns(), trial.flags()
    ours = [values for column, values in numbers.items() if not (long and column.statistic)]
    taken = {column.name for column in (*keys, flags, *ours)}
    if long:
        taken |= {*LONG_NAMES, *(column.statistic for column in numbers)}
    theirs: list[pl.Series] = []
    for frame in given:
        theirs += renamed_apart(frame, taken | {column.name for column in theirs})
    table = pl.DataFrame([*keys, *theirs, flags, *ours])
    return long_table(table, numbers) if long else table


def _records(trial: Trial) -> list[dict[str, Any]]:
    """How each sensor of each flight was read."""
    return [
        {"flight": flight.name, "date": flight.date, **sensor, "problem": traits.problem}
        for flight, traits in zip(trial.flights, trial.traits, strict=True)
        for sensor in traits.sensors or [{}]
    ]


def _for_the_map(table: pl.DataFrame, trial: Trial) -> pl.DataFrame:
    """GeoJSON repeats every name in every row, so a large table gives only its main columns."""
    if table.height * table.width <= MAPPED_CELLS:
        return table
    minor = {c.name for c in trial.columns if c.statistic and c[1:3] != ("all", "median")}
    return pl.DataFrame([column for column in table if column.name not in minor])


def _located(trial: Trial) -> Plots:
    """The plots in what their coordinates turned out to be, where the image had a say."""
    plots = trial.job.plots
    assert plots
    image = next(traits.crs for traits in trial.traits if not traits.problem)
    if plots.crs == AS_IMAGE or (plots.crs_assumed and not image):
        return replace(plots, crs=image or PIXELS)
    return plots
