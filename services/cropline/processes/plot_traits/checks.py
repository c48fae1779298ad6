"""What can be refused before any image is opened: the inputs against each other and the files."""

from typing import Self, TypeVar

import numpy as np

from cropline.errors import BadInput, about_input
from cropline.formats.tables.schema import TableSchema
from cropline.methods.plots.band_roles import parse_roles
from cropline.methods.plots.flights import find_reference, why_no_cwsi
from cropline.phrases import quoted
from cropline.processes.columns import find_column
from cropline.processes.common.answers import open_table
from cropline.processes.common.headings import first_present_column
from cropline.processes.plot_traits.flight_list import list_flights
from cropline.processes.plot_traits.inputs import PlotTraitsInputs

Inputs = TypeVar("Inputs", bound=PlotTraitsInputs)


class CheckedInputs(PlotTraitsInputs):
    def checked(self) -> Self:
        _check_options(self)
        _check_flights(self)
        return _with_plots_checked(self)

    def prepare(self) -> object:
        if not self.field_table:
            return None
        table = open_table(self, "field_table")
        if self.field_trait in table.frame.columns:
            table.numbers([self.field_trait])
        if self.group in table.frame.columns:
            table.labels(self.group)
        return None


def _check_options(inputs: PlotTraitsInputs) -> None:
    options = inputs.options()
    options.check()
    if inputs.bands is not None:
        parse_roles(inputs.bands)
    for name in (inputs.texture_index, inputs.show_index, *inputs.save_rasters):
        if name and name.lower() != "vegetation":
            options.index(name)


def _check_flights(inputs: PlotTraitsInputs) -> None:
    # Only whether there is an air temperature matters here.
    options = inputs.options(None if inputs.air_temperature is None else np.nan)
    flights, _, _ = list_flights(inputs)
    find_reference(options, flights)
    # Some flights may have no thermal image, so each is checked again once it is open.
    lacks = [why_no_cwsi(options, weather) for weather in {flight.weather for flight in flights}]
    if all(lacks):
        raise BadInput(lacks[0])
    for flight in flights:
        if options.rule == "mask" and not flight.mask:
            raise BadInput(f"No file has the role 'mask' for the flight '{flight.name}'.")


def _with_plots_checked(inputs: Inputs) -> Inputs:
    if inputs.plots_crs not in (None, "pixels", "image"):
        from cropline.methods.plots.coordinates import find_crs  # loads PROJ

        find_crs(inputs.plots_crs)
    info = inputs.plots.source.info.get("plots") if inputs.plots else {"fields": []}
    # Another job's output comes undescribed, and is checked once it has been read.
    if info and info.get("crs_problem") and not inputs.plots_crs:
        raise BadInput(info["crs_problem"])
    return with_fields(inputs, TableSchema(rows=0, columns=info["fields"])) if info else inputs


def with_fields(inputs: Inputs, fields: TableSchema) -> Inputs:
    """With the inputs that name fields of the plots in the file's own spelling."""
    found: dict[str, str] = {}
    as_meant = [c.model_copy(update={"type": c.meant_as or c.type}) for c in fields.columns]
    fields = TableSchema(rows=0, columns=as_meant)

    def find(name: str, wanted: str, schema: TableSchema, numeric: bool = False) -> None:
        with about_input(name):
            found[name] = find_column(schema, wanted, numeric=numeric)

    if inputs.plots and (fields.columns or inputs.plot_id):
        if not inputs.plot_id and not first_present_column(fields, "plot"):
            listed = quoted([column.name for column in fields.columns])
            raise BadInput(f"Give 'plot_id', the field that names each plot. There are {listed}.")
        find("plot_id", inputs.plot_id or "plot", fields)
    if isinstance(inputs.air_temperature, str):
        find("air_temperature", inputs.air_temperature, fields, numeric=True)
    own = inputs.field_table.schema.columns if inputs.field_table else []
    names = {column.name.casefold() for column in own}
    if inputs.field_table and not inputs.field_plot:
        alike = (inputs.plot_id or "").casefold() in names
        find("field_plot", str(inputs.plot_id) if alike else "plot", inputs.field_table.schema)
    others = [column for column in fields.columns if column.name.casefold() not in names]
    for name in ("field_trait", "group"):
        if wanted := getattr(inputs, name):
            either = TableSchema(rows=0, columns=own + others)
            find(name, wanted, either, numeric=name == "field_trait")
    return inputs.model_copy(update=found)
