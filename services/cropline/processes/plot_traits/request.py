"""From a job's inputs to the engine's arguments. Opens no image."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.plots.reading import field_schema, plot_ids, read_all_plots
from cropline.methods.plots.flights import Flight
from cropline.methods.plots.planning import TrialSetup
from cropline.methods.plots.trial import MeasuredTrial
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.table import PreparedTable
from cropline.processes.common.answers import answers_of
from cropline.processes.plot_traits import figures
from cropline.processes.plot_traits.checks import with_fields
from cropline.processes.plot_traits.field_table import FieldData, read_field_data
from cropline.processes.plot_traits.file_rows import AIR
from cropline.processes.plot_traits.flight_list import list_flights
from cropline.processes.plot_traits.inputs import PlotTraitsInputs
from cropline.processes.steps import Context

PREVIEWED_FLIGHTS = 12


@dataclass(frozen=True)
class TraitsRequest:
    inputs: PlotTraitsInputs
    setup: TrialSetup
    flights: list[Flight]
    about_flights: pl.DataFrame  # the other columns of `image_table`
    field_data: FieldData
    warnings: list[Note]


def read_request(inputs: PlotTraitsInputs, context: Context) -> TraitsRequest:
    flights, about_flights, warnings = list_flights(inputs)
    plots, ids, fields = None, pl.Series("plot", ["1"]), pl.DataFrame()
    if inputs.plots:
        plots = read_all_plots(inputs.plots.files, inputs.plots_crs)
        inputs = with_fields(inputs, field_schema(plots))
        ids, fields = plot_ids(plots, inputs.plot_id), plots.attributes
    setup = TrialSetup.of(inputs.options(_air_temperature(inputs, fields)), plots, ids, flights)
    setup = replace(setup, exported_rasters=inputs.save_rasters)
    if context.wants("report", *figures.NAMES):
        shown = np.linspace(0, len(flights) - 1, PREVIEWED_FLIGHTS).round().astype(int)
        setup = replace(setup, previewed_flights=frozenset(flights[n].name for n in shown))
    setup.check_size(fields.width)
    # Before the slow part, so that a table from another trial fails at once.
    field_data = read_field_data(inputs, MeasuredTrial(setup, flights, ()).keys(), fields)
    return TraitsRequest(
        inputs, setup, flights, about_flights, field_data, [*warnings, *field_data.notes]
    )


def _air_temperature(inputs: PlotTraitsInputs, fields: pl.DataFrame) -> float | np.ndarray | None:
    if not isinstance(air := inputs.air_temperature, str):
        return air
    by_plot = PreparedTable("plots", fields, answers_of(inputs)).numbers([air])[:, 0]
    if (odd := by_plot[(by_plot < AIR["ge"]) | (by_plot > AIR["le"])]).size:
        raise BadInput(
            f"The plots' field '{air}' holds {odd[0]:g}, which is no air temperature in °C."
        )
    return by_plot
