"""Group files into flights, by what is known about each file. It opens no image."""

import datetime
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from cropline.errors import BadInput
from cropline.methods.plots.flights import Flight, FlightImage, Weather
from cropline.phrases import quoted

FileRole = Literal["measure", "mask", "surface", "terrain"]


@dataclass(frozen=True)
class ListedFile:
    """A file, and what is known about it."""

    number: int  # among all the files
    stem: str  # names its flight, if it is a flight by itself
    image: FlightImage
    role: FileRole
    flight: str | None
    date: datetime.date | None
    sensor: str
    weather: Weather
    shift_x_m: float | None
    shift_y_m: float | None


def group_into_flights(
    files: Sequence[ListedFile], *, by_date: bool
) -> list[tuple[Flight, list[ListedFile]]]:
    """Each flight with its own files, in order of date if every flight has one.

    With `by_date`, files that name no flight but share a date make one flight.
    """
    members: dict[str, list[ListedFile]] = defaultdict(list)
    unassigned = []
    for file in files:
        if file.flight:
            members[file.flight].append(file)
        elif by_date and file.date:
            members[str(file.date)].append(file)
        elif file.role == "measure":
            members[file.stem].append(file)
        else:
            unassigned.append(file)
    surfaces = _with_role(unassigned, "surface")
    if len(members) == len(surfaces) == 1:
        (only_flight,) = members.values()
        only_flight += surfaces
    else:
        for file in surfaces:
            members[file.stem].append(file)
    # The ground does not change, so a lone terrain model or bare-soil flight serves every flight.
    terrains = _with_role(files, "terrain")
    shared = {
        "mask": _with_role(unassigned, "mask"),
        "terrain": terrains if len(terrains) == 1 else _with_role(unassigned, "terrain"),
    }
    flights = [_flight(name, own, shared) for name, own in members.items()]
    flights = [flight for flight in flights if flight.sensors or flight.surface]
    if not flights:
        raise BadInput(
            "No file has the role 'measure' or 'surface', so there is nothing to measure."
        )
    if all(flight.date for flight in flights):
        flights.sort(key=lambda flight: str(flight.date))
    return [(flight, members[flight.name]) for flight in flights]


def _with_role(files: Sequence[ListedFile], role: str) -> list[ListedFile]:
    return [file for file in files if file.role == role]


def _flight(
    name: str, members: Sequence[ListedFile], shared: Mapping[str, list[ListedFile]]
) -> Flight:
    """`shared` has, by role, the files that serve any flight with none of its own."""
    # A bare-soil flight has a date and weather of its own.
    flown = [file for file in members if file.role != "terrain"]

    def agreed(key: str, holders: Sequence[object]) -> Any:
        values = {getattr(holder, key) for holder in holders} - {None}
        if len(values) > 1:
            listed = quoted(sorted(map(str, values)))
            raise BadInput(f"The files of the flight '{name}' differ in '{key}': {listed}.")
        return next(iter(values), None)

    def single(role: str) -> FlightImage | None:
        found = _with_role(members, role) or shared.get(role, [])
        if len(found) > 1:
            files = quoted([file.image.image.name for file in found])
            raise BadInput(
                f"{files} all have the role '{role}' for the flight '{name}'. Give each its "
                "'flight' in 'image_table'."
            )
        return found[0].image if found else None

    sensors = defaultdict(list)
    for file in _with_role(members, "measure"):
        sensors[file.sensor].append(file.image)
    surface = single("surface")
    east, north = agreed("shift_x_m", flown), agreed("shift_y_m", flown)
    if (east is None) != (north is None):
        raise BadInput(f"Give the flight '{name}' both 'shift_x_m' and 'shift_y_m', or neither.")
    if not (sensors or surface) and any(mask.flight for mask in _with_role(members, "mask")):
        raise BadInput(f"The flight '{name}' has a mask, but no image to measure.")
    weathers = [file.weather for file in flown]
    return Flight(
        name,
        date=agreed("date", flown),
        sensors=dict(sensors),
        mask=single("mask"),
        surface=surface,
        terrain=single("terrain") if surface else None,
        weather=Weather(**{field.name: agreed(field.name, weathers) for field in fields(Weather)}),
        shift_m=None if east is None else (east, north),
    )
