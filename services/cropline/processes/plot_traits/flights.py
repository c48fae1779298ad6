"""Group files into flights, by their names and `image_table`. Opens no image."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from cropline.errors import BadInput
from cropline.files import File
from cropline.methods.plots.roles import BandMap, parse_roles
from cropline.methods.plots.units import Stated
from cropline.methods.preparation.adjustments import Note
from cropline.phrases import quoted
from cropline.processes.common.answers import answers_of
from cropline.processes.common.imaging.pairing import output_stems
from cropline.processes.plot_traits.file_rows import Row, Weather, date_in, read_rows
from cropline.processes.plot_traits.inputs import PlotTraitsInputs


@dataclass(frozen=True)
class Entry:
    """A file, and what the caller says of it."""

    file: File
    number: int  # among the images
    row: Row
    bands: BandMap | None
    stated: Stated


@dataclass(frozen=True)
class Flight:
    name: str
    date: datetime.date | None
    weather: Weather
    sensors: dict[str, list[Entry]] = field(default_factory=dict)
    mask: Entry | None = None
    surface: Entry | None = None
    terrain: Entry | None = None

    @property
    def entries(self) -> list[Entry]:
        others = filter(None, (self.surface, self.mask, self.terrain))
        return [*(entry for entries in self.sensors.values() for entry in entries), *others]


def list_flights(inputs: PlotTraitsInputs) -> tuple[list[Flight], pl.DataFrame, list[Note]]:
    """The flights, a row of `image_table`'s other columns for each, and warnings."""
    files = inputs.images.files
    rows, others, warnings = read_rows(files, inputs.image_table, answers_of(inputs))
    entries = [_entry(inputs, file, n, rows[n]) for n, file in enumerate(files)]
    stems = output_stems([file.name for file in files])
    by_date = any(row.sensor or row.role != "measure" for row in rows)
    named: dict[str, list[Entry]] = defaultdict(list)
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
    flights = _with_something_to_measure(flights)
    if all(flight.date for flight in flights):
        flights.sort(key=lambda flight: str(flight.date))
    firsts = [
        column.to_frame()[[_first_filled(column, flight) for flight in flights]].to_series()
        for column in others
    ]
    return flights, pl.DataFrame(firsts), warnings


def _entry(inputs: PlotTraitsInputs, file: File, number: int, row: Row) -> Entry:
    if inputs.date_from_name and not row.date and row.role in ("measure", "surface"):
        row = row.model_copy(update={"date": date_in(file.name) or date_in(row.flight or "")})
        if not row.date and not row.flight and row.role == "measure":
            raise BadInput(
                f"There is no date in the name '{file.name}'. Write one as 20180815 or "
                "2018-08-15, or give it in the column 'date' of 'image_table'."
            )
    stated = Stated(row.scale, row.offset, row.unit)
    if row.role != "measure":
        return Entry(file, number, row, None, stated)
    bands, unit = row.bands or inputs.bands, row.unit or inputs.unit
    # Beside a row's own thermal unit or band, a scale for the whole job is meant for reflectance.
    thermal = parse_roles(row.bands) == {0: "thermal"} if row.bands else row.unit and not bands
    if not (thermal and unit):
        stated = Stated(
            row.scale or inputs.scale, inputs.offset if row.offset is None else row.offset
        )
    return Entry(file, number, row, bands, replace(stated, unit=unit))


def _flight(name: str, members: Sequence[Entry], shared: dict[str, list[Entry]]) -> Flight:
    def agreed(key: str) -> Any:
        # A bare-soil flight has a date of its own.
        values = {getattr(e.row, key) for e in members if e.row.role != "terrain"} - {None}
        if len(values) > 1:
            listed = quoted(sorted(map(str, values)))
            raise BadInput(f"The files of the flight '{name}' differ in '{key}': {listed}.")
        return next(iter(values), None)

    def single(role: str) -> Entry | None:
        found = [entry for entry in members if entry.row.role == role] or shared.get(role, [])
        if len(found) > 1:
            raise BadInput(
                f"{quoted([entry.file.name for entry in found])} all have the role '{role}' for "
                f"the flight '{name}'. Give each its 'flight' in 'image_table'."
            )
        return found[0] if found else None

    sensors = defaultdict(list)
    for entry in members:
        if entry.row.role == "measure":
            sensors[entry.row.sensor].append(entry)
    weather = Weather(**{key: agreed(key) for key in Weather.model_fields})
    flight = Flight(name, agreed("date"), weather, dict(sensors), single("mask"), single("surface"))
    if flight.surface:
        flight = replace(flight, terrain=single("terrain"))
        if not flight.terrain:
            raise BadInput(
                f"The surface model of the flight '{name}' needs a terrain model or a bare-soil "
                "flight: give one the role 'terrain' in 'image_table'."
            )
    return flight


def _with_something_to_measure(flights: list[Flight]) -> list[Flight]:
    measured = [flight for flight in flights if flight.sensors or flight.surface]
    if not measured:
        raise BadInput("No file in 'image_table' has the role 'measure' or 'surface'.")
    for flight in flights:
        if flight.mask and flight.mask.row.flight and not (flight.sensors or flight.surface):
            raise BadInput(f"The flight '{flight.name}' has a mask, but no image to measure.")
    return measured


def _first_filled(column: pl.Series, flight: Flight) -> int:
    numbers = [entry.number for entry in flight.entries if entry is not flight.terrain]
    return next((n for n in numbers if column[n] is not None), numbers[0])
