"""A measured trial as the job's tables, summary and report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.plots.geojson import write_with_boundaries
from cropline.methods.plots.long_layout import LONG_NAMES, long_table
from cropline.methods.plots.traits import FlightTraits, failed
from cropline.methods.plots.trial import MeasuredTrial
from cropline.methods.preparation.adjustments import Adjustment, messages
from cropline.phrases import first_warnings
from cropline.processes.columns import rename_clashes
from cropline.processes.plot_traits import figures
from cropline.processes.plot_traits.exports import KeptFile
from cropline.processes.plot_traits.field_table import match_field_table
from cropline.processes.plot_traits.findings import findings, method
from cropline.processes.plot_traits.request import TraitsRequest
from cropline.processes.steps import Context, Result, Step
from cropline.reports.content import Report

MAPPED_CELLS = 1_000_000
LISTED = 100  # flights and warnings in the summary; the output `flights` has them all


def write_outputs(
    request: TraitsRequest,
    measured: Sequence[FlightTraits | BadInput],
    exported: list[list[KeptFile]],
    context: Context,
) -> Step:
    inputs, setup, flights = request.inputs, request.setup, request.flights
    field_data = request.field_data
    traits = [
        t if isinstance(t, FlightTraits) else failed(len(setup.ids), str(t)) for t in measured
    ]
    if all(flight.problem for flight in traits):
        raise BadInput(traits[0].problem)
    trial, warnings = MeasuredTrial.of(setup, flights, traits), request.warnings
    if inputs.cwsi and not any("CWSI" in flight.formulas for flight in traits):
        raise BadInput("'cwsi' is given, but no flight has a thermal band.")
    if trial.seen.any():  # refuse a field table that matches only plots off the image
        match_field_table(inputs, trial.keys().filter(trial.seen.ravel()))
    given = [field_data.columns, *_user_columns(request)]
    table, records = _table(trial, given, inputs.layout), trial.records()
    outputs: dict[str, Any] = {"flights": pl.DataFrame(records, infer_schema_length=None)}
    for name in ("rasters", "cutouts"):
        outputs[name] = [
            kept.file for task in exported for kept in task if kept.output == name
        ] or None
    if trial.is_series and trial.followed:
        if context.wants("changes"):
            outputs["changes"] = trial.changes()
        if context.wants("season"):
            outputs["season"] = trial.season()
    target = None
    if field_data.trait is not None and trial.followed:
        target = field_data.trait.reshape(len(flights), -1)
        outputs["correlations"] = trial.correlations(target)
    if inputs.plots and context.wants("geojson"):
        outputs["geojson"] = write_with_boundaries(
            _for_the_map(table, trial), trial.located_plots(), setup.ids
        )

    formulas = {name: formula for flight in traits for name, formula in flight.formulas.items()}
    adjustments = [note for note in warnings if isinstance(note, Adjustment)]
    noted = messages([*warnings, *trial.warnings()])
    result = Result(
        summary={
            "n_flights": len(flights),
            "n_plots": len(setup.ids),
            "flags": dict(trial.flag_counts()),
            "indices": list(formulas),
            "not_computed": {why: names for t in traits for why, names in t.not_computed.items()},
            "flights": records[:LISTED],
        },
        table=table,
        outputs=outputs,
        report=Report(
            findings(trial, inputs.field_trait, outputs.get("correlations")),
            show=[*figures.NAMES, "correlations", "flights", "table"],
            method=method(trial),
        ),
        warnings=[*first_warnings(noted, LISTED), *adjustments],
        resolved={"plot_id": inputs.plot_id, "formulas": formulas, "flights": records[:LISTED]},
    )
    return figures.with_figures(result, trial, inputs, target, field_data.groups, context)


def _user_columns(request: TraitsRequest) -> list[pl.DataFrame]:
    """The other columns of `image_table` and the plots' other fields, for each flight and plot."""
    setup = request.setup
    flight, plot = np.divmod(np.arange(setup.flight_count * len(setup.ids)), len(setup.ids))
    fields = setup.plots.attributes.get_columns() if setup.plots else []
    about_plots = pl.DataFrame(
        [column for column in fields if column.name != request.inputs.plot_id]
    )
    by_rows = ((request.about_flights, flight), (about_plots, plot))
    return [frame[rows] for frame, rows in by_rows if frame.width]


def _table(trial: MeasuredTrial, given: Sequence[pl.DataFrame], layout: str) -> pl.DataFrame:
    """The table, with the user's columns renamed where they clash with ours."""
    long, numbers = layout == "long", trial.numbers()
    keys, flags = trial.keys().get_columns(), trial.flags()
    ours = [values for column, values in numbers.items() if not (long and column.statistic)]
    taken = {column.name for column in (*keys, flags, *ours)}
    if long:
        taken |= {*LONG_NAMES, *(column.statistic for column in numbers)}
    theirs: list[pl.Series] = []
    for frame in given:
        theirs += rename_clashes(frame, taken | {column.name for column in theirs})
    table = pl.DataFrame([*keys, *theirs, flags, *ours])
    return long_table(table, numbers) if long else table


def _for_the_map(table: pl.DataFrame, trial: MeasuredTrial) -> pl.DataFrame:
    """GeoJSON repeats every name in every row, so a large table gives only its main columns."""
    if table.height * table.width <= MAPPED_CELLS:
        return table
    minor = {
        c.name
        for c in trial.columns
        if c.statistic and (c.pixels, c.statistic) != ("all", "median")
    }
    return pl.DataFrame([column for column in table if column.name not in minor])
