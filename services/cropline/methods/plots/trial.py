"""The flights' traits as tables: one row for each flight and plot, and what follows from that."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.methods.plots.coordinates import AS_IMAGE, PIXELS
from cropline.methods.plots.flights import Flight
from cropline.methods.plots.placing import Plots
from cropline.methods.plots.planning import TrialSetup
from cropline.methods.plots.seasons import area_under_curve, correlations
from cropline.methods.plots.sensor_results import COVERS
from cropline.methods.plots.traits import ColumnKey, FlightTraits, separate_by_units
from cropline.phrases import quoted

# The columns that are followed over time and compared with the ground.
FOLLOWED_STATISTICS = ("mean", "median")
WHOLE_PLOT = (*COVERS, "GA", "GGA", "canopy_temperature", "surface_temperature", "dT", "CWSI")
CANOPY_HEIGHT = "p95"
# Flags that state a result, and are no reason to doubt a change or a season's total.
PLAIN_FLAGS = ("no_vegetation",)


def _is_followed(column: ColumnKey) -> bool:
    if not column.statistic:
        return column.trait in WHOLE_PLOT
    is_height = column.trait == "height" and column.statistic == CANOPY_HEIGHT
    return is_height or column.statistic in FOLLOWED_STATISTICS


@dataclass(frozen=True)
class MeasuredTrial:
    """All the flights of a trial, each with its traits."""

    setup: TrialSetup
    flights: Sequence[Flight]
    traits: Sequence[FlightTraits]

    @classmethod
    def of(
        cls, setup: TrialSetup, flights: Sequence[Flight], traits: Sequence[FlightTraits]
    ) -> Self:
        """Refuses an index that was asked for by name, if no flight gave it."""
        measured = [(f, t) for f, t in zip(flights, traits, strict=True) if not t.problem]
        given = {name for _, flight in measured for name in flight.formulas}
        if measured and (missing := setup.options.requested_indices.named - given):
            flight, first = measured[0]
            reasons = {name: why for why, names in first.not_computed.items() for name in names}
            name = min(missing)
            why = reasons.get(name, "needs a band that no flight has")
            raise BadInput(f"{name} cannot be computed for '{flight.name}': it {why}.")
        return cls(setup, flights, separate_by_units(traits))

    @cached_property
    def columns(self) -> list[ColumnKey]:
        layouts = {id(traits.columns): traits.columns for traits in self.traits}
        every = dict.fromkeys(column for columns in layouts.values() for column in columns)
        # Counts and whole-plot traits first, where a reader looks for them.
        return sorted(every, key=lambda c: (c.trait.startswith("texture_"), bool(c.statistic)))

    @cached_property
    def values(self) -> np.ndarray:
        """(flights, plots, columns)"""
        values = np.full((len(self.flights), len(self.setup.ids), len(self.columns)), np.nan)
        places = {column: n for n, column in enumerate(self.columns)}
        for of_flight, traits in zip(values, self.traits, strict=True):
            of_flight[:, [places[column] for column in traits.columns]] = traits.values
        return values

    @cached_property
    def seen(self) -> np.ndarray:
        """(flights, plots): whether any sensor had a valid pixel."""
        counts = [n for n, column in enumerate(self.columns) if column.trait == "n_valid"]
        return np.count_nonzero(self.values[..., counts] > 0, axis=2) > 0

    def column(self, name: str) -> np.ndarray | None:
        """A column as (flights, plots)."""
        found = [n for n, column in enumerate(self.columns) if column.name == name]
        return self.values[..., found[0]] if found else None

    @cached_property
    def followed(self) -> list[int]:
        """The numbers of the columns that are followed over time and compared with the ground."""
        return [n for n, c in enumerate(self.columns) if _is_followed(c) and self.measured_on(c)]

    def measured_on(self, column: ColumnKey) -> list[int]:
        """The flights that could measure a column. A thermal flight cannot measure cover.

        A flight that failed is counted too, so that it leaves a gap in the curve.
        """
        measured = [
            n
            for n, traits in enumerate(self.traits)
            if column in self._layouts[id(traits.columns)] and column not in traits.unmeasured
        ]
        failed = [n for n, traits in enumerate(self.traits) if traits.problem]
        return sorted(measured + failed) if measured else []

    @cached_property
    def _layouts(self) -> dict[int, frozenset[ColumnKey]]:
        return {id(traits.columns): frozenset(traits.columns) for traits in self.traits}

    @cached_property
    def names_and_dates(self) -> pl.DataFrame:
        dates = pl.Series([flight.date for flight in self.flights], dtype=pl.Date)
        return pl.DataFrame({"flight": [flight.name for flight in self.flights], "date": dates})

    def keys(self) -> pl.DataFrame:
        """The flight, date and plot of each row of the table."""
        return self.names_and_dates.join(
            self.setup.ids.to_frame(), how="cross", maintain_order="left_right"
        )

    def flags(self) -> pl.Series:
        return pl.Series("flags", [f for traits in self.traits for f in traits.flags], pl.String)

    def flag_counts(self, *, by_sensor: bool = True) -> Counter[str]:
        """The number of rows that have each flag. Unless `by_sensor`, `ir:partial` is `partial`."""
        counts = Counter[str]()
        for text in (text for traits in self.traits for text in traits.flags if text):
            flags = text.split(";")
            if not by_sensor:
                flags = list(dict.fromkeys(flag.rpartition(":")[2] for flag in flags))
            counts.update(flags)
        return counts

    def records(self) -> list[dict[str, Any]]:
        """How each sensor of each flight was read."""
        return [
            {"flight": flight.name, "date": flight.date, **sensor, "problem": traits.problem}
            for flight, traits in zip(self.flights, self.traits, strict=True)
            for sensor in traits.sensors or [{}]
        ]

    def located_plots(self) -> Plots:
        """The plots, with the image's coordinate system if that is what they were read in."""
        plots = self.setup.plots
        assert plots
        image_crs = next(traits.crs for traits in self.traits if not traits.problem)
        if plots.crs == AS_IMAGE or (plots.crs_assumed and not image_crs):
            return replace(plots, crs=image_crs or PIXELS)
        return plots

    def numbers(self) -> dict[ColumnKey, pl.Series]:
        rows = np.ascontiguousarray(self.values.reshape(-1, len(self.columns)).T)
        return {
            column: pl.Series(column.name, row, nan_to_null=True).cast(
                pl.Int64 if column.is_count else pl.Float64
            )
            for column, row in zip(self.columns, rows, strict=True)
        }

    @cached_property
    def is_series(self) -> bool:
        """Whether every flight has a date of its own. They are then in order of date."""
        return 1 < len({flight.date for flight in self.flights} - {None}) == len(self.flights)

    def changes(self) -> pl.DataFrame:
        """The change in each trait, from each flight to the next one that measured it."""
        steps: dict[tuple[int, int], list[int]] = defaultdict(list)
        values = self.values[..., self.followed]
        for flights, columns in self._series.items():
            for step in pairwise(flights):
                steps[step] += columns
        ordered = sorted(steps, key=lambda step: step[::-1])  # by the later flight
        changes = np.full((len(ordered), *values.shape[1:]), np.nan)
        for of_step, (first, second) in zip(changes, ordered, strict=True):
            columns = steps[first, second]
            of_step[:, columns] = (values[second] - values[first])[:, columns]
        # A hue changes by the short way round the circle.
        angles, period = self._angles, self.setup.options.index("H").period
        changes[..., angles] = (changes[..., angles] + period / 2) % period - period / 2
        starts, ends = (
            self.names_and_dates["date"].gather([step[n] for step in ordered]) for n in (0, 1)
        )
        dates = pl.DataFrame(
            {"from_date": starts, "date": ends, "days": (ends - starts).dt.total_days()}
        )
        keys = dates.join(self.setup.ids.to_frame(), how="cross", maintain_order="left_right")
        flags = [flag for step in ordered for flag in self._flags_over(step)]
        named = self._named(changes.reshape(-1, len(self.followed)), "change")
        return keys.hstack([*named, pl.Series("flags", flags, pl.String)])

    def season(self) -> pl.DataFrame:
        """The area under each trait's curve, over the flights that measured it."""
        days = self.names_and_dates["date"].cast(pl.Int64).to_numpy()
        values = self.values[..., self.followed]
        areas = np.full(values.shape[1:], np.nan)
        for flights, columns in self._series.items():
            if len(rows := list(flights)) > 1:
                areas[:, columns] = area_under_curve(values[rows][..., columns], days[rows])
        named = zip(self._named(areas, "auc"), self._angles, strict=True)
        flags = pl.Series("flags", self._flags_over(range(len(self.flights))), pl.String)
        totals = [column for column, is_angle in named if not is_angle]
        return self.setup.ids.to_frame().hstack([*totals, flags])

    @cached_property
    def _series(self) -> dict[tuple[int, ...], list[int]]:
        """For each set of flights, the places in `followed` of the columns that it measured."""
        series = defaultdict(list)
        for place, n in enumerate(self.followed):
            series[tuple(self.measured_on(self.columns[n]))].append(place)
        return series

    def _flags_over(self, flights: Iterable[int]) -> list[str | None]:
        """For each plot, every reason for doubt that it has on any of these flights."""
        joined = []
        for of_plot in zip(*(self.traits[n].flags for n in flights), strict=True):
            raised = dict.fromkeys(flag for text in of_plot if text for flag in text.split(";"))
            joined.append(";".join(f for f in raised if not f.endswith(PLAIN_FLAGS)) or None)
        return joined

    def warnings(self) -> Iterator[str]:
        pairs = list(zip(self.flights, self.traits, strict=True))
        for flight, traits in pairs:
            if traits.problem:
                yield f"The flight '{flight.name}' has flagged, empty rows. {traits.problem}"
        for traits in self.traits:
            yield from traits.warnings
        dates = [flight.date for flight in self.flights]
        if len(set(dates) - {None}) > 1 and not self.is_series and self.setup.plots:
            odd = [f.name for f in self.flights if not f.date or dates.count(f.date) > 1]
            yield (
                f"{quoted(odd)} have no date or share one, so there are no changes or season "
                "totals. Group the files of one date into a flight in 'image_table'."
            )
        for n, column in enumerate(self.columns):
            if column.trait != "pixel_size_m":
                continue
            sizes = self.values[:, 0, n]
            sizes = sizes[~np.isnan(sizes)]
            if sizes.size and sizes.max() > 1.1 * sizes.min():
                yield (
                    f"Pixels measure from {sizes.min():.3g} to {sizes.max():.3g} m. Texture "
                    "depends on their size, so it cannot be compared between these flights."
                )

    def correlations(self, ground: np.ndarray) -> pl.DataFrame:
        """Each trait's correlation with `ground`, which is (flights, plots), strongest first."""
        found = [
            correlations(v[:, self.followed], g) for v, g in zip(self.values, ground, strict=True)
        ]
        names = pl.DataFrame({"trait": [self.columns[n].name for n in self.followed]})
        table = self.names_and_dates.join(
            names, how="cross", maintain_order="left_right"
        ).with_columns(
            n=np.concatenate([n for n, _ in found]),
            r=pl.Series(np.concatenate([r for _, r in found]), nan_to_null=True),
        )
        return table.sort(pl.col("r").abs(), descending=True, nulls_last=True, maintain_order=True)

    @property
    def _angles(self) -> list[bool]:
        return [self.columns[n].trait == "H" for n in self.followed]

    def _named(self, values: np.ndarray, suffix: str) -> pl.DataFrame:
        names = [f"{self.columns[n].name}_{suffix}" for n in self.followed]
        return pl.DataFrame(values, names, orient="row").fill_nan(None)
