"""Group files into flights, by their names and `image_table`. Opens no image."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from cropline.errors import BadInput
from cropline.files import File
from cropline.formats.raster_files import RasterFile
from cropline.methods.plots.flights import Flight, FlightImage, Weather
from cropline.methods.plots.roles import parse_roles
from cropline.methods.plots.units import Stated
from cropline.methods.preparation.adjustments import Note
from cropline.phrases import quoted
from cropline.processes.common.answers import answers_of
from cropline.processes.common.imaging.pairing import output_stems
from cropline.processes.plot_traits.file_rows import WEATHER, FileRow, date_in, read_rows
from cropline.processes.plot_traits.inputs import PlotTraitsInputs
from cropline.processes.plot_traits.standard_names import rows_by_name


@dataclass(frozen=True)
class ListedFile:
    """A file, and what the caller says of it."""

    number: int  # among the images
    row: FileRow
    given: FlightImage


def list_flights(inputs: PlotTraitsInputs) -> tuple[list[Flight], pl.DataFrame, list[Note]]:
    """The flights, a row of `image_table`'s other columns for each, and warnings."""
    files = inputs.images.files
    rows, others, warnings = read_rows(files, inputs.image_table, answers_of(inputs))
    known: Sequence[FileRow | None] = rows
    if not inputs.image_table:
        known, warnings = rows_by_name([file.name for file in files], inputs)
    entries = [_entry(inputs, files[n], n, row) for n, row in enumerate(known) if row]
    stems = output_stems([file.name for file in files])
    by_date = any(row.sensor or row.role != "measure" for row in rows)
    named: dict[str, list[ListedFile]] = defaultdict(list)
    loose = []
    for entry in entries:
        row = entry.row
        if name := row.flight or (by_date and row.date and str(row.date)):
            named[name].append(entry)
        elif row.role == "measure":
            named[stems[entry.number]].append(entry)
        else:
            loose.append(entry)
    surfaces = [entry for entry in loose if entry.row.role == "surface"]
    for entry in surfaces:
        named[
            next(iter(named)) if len(named) == len(surfaces) == 1 else stems[entry.number]
        ].append(entry)
    # The ground does not change, so a lone terrain model or bare-soil flight serves every flight.
    terrains = [entry for entry in entries if entry.row.role == "terrain"]
    shared = {
        "mask": [entry for entry in loose if entry.row.role == "mask"],
        "terrain": terrains if len(terrains) == 1 else [e for e in loose if e in terrains],
    }
    flights = [_flight(name, members, shared) for name, members in named.items()]
    flights = [flight for flight in flights if flight.sensors or flight.surface]
    if not flights:
        raise BadInput(
            "No file has the role 'measure' or 'surface', so there is nothing to measure."
        )
    for flight in flights:
        if flight.surface and not (flight.terrain or inputs.plots):
            raise BadInput(
                f"With no 'plots', the surface model of the flight '{flight.name}' needs a terrain "
                "model or a bare-soil flight: give one the role 'terrain' in 'image_table'."
            )
    if all(flight.date for flight in flights):
        flights.sort(key=lambda flight: str(flight.date))
    firsts = [
        column.to_frame()[
            [_first_filled(column, named[flight.name]) for flight in flights]
        ].to_series()
        for column in others
    ]
    return flights, pl.DataFrame(firsts), warnings


def _entry(inputs: PlotTraitsInputs, file: File, number: int, row: FileRow) -> ListedFile:
    if inputs.date_from_name and not row.date and row.role in ("measure", "surface"):
        row = row.model_copy(update={"date": date_in(file.name) or date_in(row.flight or "")})
        if not row.date and not row.flight and row.role == "measure":
            raise BadInput(
                f"There is no date in the name '{file.name}'. Write one as 20180815 or "
                "2018-08-15, or give it in the column 'date' of 'image_table'."
            )
    stated = Stated(row.scale, row.offset, row.unit)
    if row.role != "measure":
        return ListedFile(number, row, FlightImage(RasterFile(file), None, stated))
    bands, unit = row.bands or inputs.bands, row.unit or inputs.unit
    # Beside a row's own thermal unit or band, a scale for the whole job is meant for reflectance.
    thermal = parse_roles(row.bands) == {0: "thermal"} if row.bands else row.unit and not bands
    if not (thermal and unit):
        stated = Stated(
            row.scale or inputs.scale, inputs.offset if row.offset is None else row.offset
        )
    source = "the column 'bands' of 'image_table'" if row.bands else None
    return ListedFile(
        number, row, FlightImage(RasterFile(file), bands, replace(stated, unit=unit), source)
    )


def _flight(
    name: str, members: Sequence[ListedFile], shared: dict[str, list[ListedFile]]
) -> Flight:
    def agreed(key: str) -> Any:
        # A bare-soil flight has a date of its own.
        values = {getattr(e.row, key) for e in members if e.row.role != "terrain"} - {None}
        if len(values) > 1:
            listed = quoted(sorted(map(str, values)))
            raise BadInput(f"The files of the flight '{name}' differ in '{key}': {listed}.")
        return next(iter(values), None)

    def single(role: str) -> FlightImage | None:
        found = [entry for entry in members if entry.row.role == role] or shared.get(role, [])
        if len(found) > 1:
            files = quoted([entry.given.image.name for entry in found])
            raise BadInput(
                f"{files} all have the role '{role}' for the flight '{name}'. Give each its "
                "'flight' in 'image_table'."
            )
        return found[0].given if found else None

    sensors = defaultdict(list)
    for entry in members:
        if entry.row.role == "measure":
            sensors[entry.row.sensor].append(entry.given)
    surface, east, north = single("surface"), agreed("shift_x_m"), agreed("shift_y_m")
    if (east is None) != (north is None):
        raise BadInput(f"Give the flight '{name}' both 'shift_x_m' and 'shift_y_m', or neither.")
    if not (sensors or surface) and any(e.row.role == "mask" and e.row.flight for e in members):
        raise BadInput(f"The flight '{name}' has a mask, but no image to measure.")
    return Flight(
        name,
        agreed("date"),
        dict(sensors),
        single("mask"),
        surface,
        surface and single("terrain"),
        Weather(**{key: agreed(key) for key in WEATHER}),
        None if east is None else (east, north),
    )


def _first_filled(column: pl.Series, members: Sequence[ListedFile]) -> int:
    numbers = [entry.number for entry in members if entry.row.role != "terrain"]
    return next((n for n in numbers if column[n] is not None), numbers[0])
