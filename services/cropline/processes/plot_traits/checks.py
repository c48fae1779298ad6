"""What can be refused before any image is opened: the inputs against each other and the files."""

from cropline.errors import BadInput, about_input
from cropline.formats.tables.schema import TableSchema
from cropline.methods.indices.catalogue import BANDS
from cropline.methods.plots.roles import parse_roles
from cropline.methods.plots.vegetation import KEYWORDS, parse_rule
from cropline.phrases import quoted
from cropline.processes.columns import find_column
from cropline.processes.common.headings import named_column
from cropline.processes.plot_traits.file_rows import Weather
from cropline.processes.plot_traits.flights import list_flights
from cropline.processes.plot_traits.inputs import PlotTraitsInputs


def checked(inputs: PlotTraitsInputs) -> PlotTraitsInputs:
    _ = inputs.wanted  # refuses unknown names and unreadable formulas
    if inputs.bands is not None:
        parse_roles(inputs.bands)
    if inputs.rule not in KEYWORDS:
        parse_rule(inputs.rule)
    if (
        inputs.texture
        and not inputs.texture_range
        and inputs.index(inputs.texture_index).name not in BANDS.values()
    ):
        raise BadInput(
            f"Texture on {inputs.texture_index} needs 'texture_range', so that all plots and "
            "dates are cut into the same grey levels."
        )
    for name in (inputs.texture_index, inputs.show_index, *inputs.save_rasters):
        if name and name.lower() != "vegetation":
            inputs.index(name)
    flights = list_flights(inputs)[0]
    # Some flights may have no thermal image, so each is checked again once it is open.
    if all(lacks := [cwsi_lacks(inputs, weather) for weather in {f.weather for f in flights}]):
        raise BadInput(lacks[0])
    for flight in flights:
        if inputs.rule == "mask" and not flight.mask:
            raise BadInput(f"No file has the role 'mask' for the flight '{flight.name}'.")
    if inputs.plots_crs not in (None, "pixels", "image"):
        from cropline.methods.plots.coordinates import find_crs  # loads PROJ

        find_crs(inputs.plots_crs)
    info = inputs.plots.source.info.get("plots") if inputs.plots else {"fields": []}
    # Another job's output comes undescribed, and is checked once it has been read.
    if info and info.get("crs_problem") and not inputs.plots_crs:
        raise BadInput(info["crs_problem"])
    return with_fields(inputs, TableSchema(rows=0, columns=info["fields"])) if info else inputs


def with_fields(inputs: PlotTraitsInputs, fields: TableSchema) -> PlotTraitsInputs:
    """With the inputs that name fields of the plots in the file's own spelling."""
    found: dict[str, str] = {}
    as_meant = [c.model_copy(update={"type": c.meant_as or c.type}) for c in fields.columns]
    fields = TableSchema(rows=0, columns=as_meant)

    def find(name: str, wanted: str, schema: TableSchema, numeric: bool = False) -> None:
        with about_input(name):
            found[name] = find_column(schema, wanted, numeric=numeric)

    if inputs.plots and (fields.columns or inputs.plot_id):
        if not inputs.plot_id and not named_column(fields, "plot"):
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


def cwsi_lacks(inputs: PlotTraitsInputs, weather: Weather) -> str | None:
    """Why a flight with this weather can have no CWSI by the chosen method."""
    given = {name for name, value in weather if value is not None}
    given |= {name for name, value in inputs if value not in (None, [])}
    needs: dict[str, list[tuple[str, ...]]] = {
        "references": [("wet_temperature", "wet_plots"), ("dry_temperature", "dry_plots")],
        "baseline": [("air_temperature",), ("humidity",)],
    }
    if not inputs.cwsi and given & {*needs["references"][0], "baseline_slope"}:
        return "Name CWSI's method in 'cwsi': references, baseline or statistical."
    for either in needs.get(inputs.cwsi or "", ()):
        if given.isdisjoint(either):
            return f"CWSI by the method '{inputs.cwsi}' needs '" + "' or '".join(either) + "'."
    return None
