"""What is kept of a flight once it is measured: its columns, its flags and how it was read."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from cropline.methods.plots.previews import Preview


class ColumnKey(NamedTuple):
    """A column of the table, as the parts that its name is made of."""

    trait: str
    pixels: str = ""  # with `statistic`, only for an index
    statistic: str = ""
    sensor: str = ""
    units: str = ""  # only for an index whose values depend on them

    @property
    def name(self) -> str:
        return "_".join(filter(None, (self.sensor, self.trait, self.pixels, self.statistic)))

    @property
    def is_count(self) -> bool:
        counted = self.trait.startswith("n_") or self.trait == "texture_pairs"
        return self.statistic == "n" if self.statistic else counted


@dataclass(frozen=True)
class FlightTraits:
    """A measured flight: a row of numbers and flags for each plot, and how it was read."""

    columns: tuple[ColumnKey, ...]
    values: np.ndarray  # (plots, columns)
    flags: Sequence[str | None]
    sensors: Sequence[dict[str, Any]] = ()  # each one's row of the output `flights`
    formulas: dict[str, str] = field(default_factory=dict)
    not_computed: dict[str, list[str]] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    crs: str | None = None
    unmeasured: frozenset[ColumnKey] = frozenset()  # empty, since no sensor could fill them
    preview: Preview | None = None
    problem: str | None = None  # why the flight has no numbers


def failed(plots: int, problem: str) -> FlightTraits:
    """The empty, flagged rows of a flight that could not be measured."""
    return FlightTraits((), np.empty((plots, 0)), ["flight_failed"] * plots, problem=problem)


def separate_by_units(flights: Sequence[FlightTraits]) -> list[FlightTraits]:
    """Where one flight has an index on 0-255 and another on 0-1, each gets a column of its own."""
    layouts, units = {flight.columns for flight in flights}, defaultdict(set)
    for column in set().union(*layouts):
        units[column.name].add(column.units)

    def renamed(column: ColumnKey) -> ColumnKey:
        prefix = "_".join(filter(None, (column.sensor, column.units)))
        return column._replace(sensor=prefix) if len(units[column.name]) > 1 else column

    apart = {layout: tuple(map(renamed, layout)) for layout in layouts}
    return [replace(flight, columns=apart[flight.columns]) for flight in flights]
