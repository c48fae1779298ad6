"""Open a flight, and settle what each of its sensors will give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.methods.indices.choosing import choose_indices, require_named
from cropline.methods.plots.flights import DRAWN_ON, Flight, find_reference, why_no_cwsi
from cropline.methods.plots.images import OpenRasters
from cropline.methods.plots.options import ALWAYS_MEASURED, PlotOptions
from cropline.methods.plots.placing import Plots
from cropline.methods.plots.sensors import (
    Sensor,
    TextureSource,
    aligned_with,
    open_mask,
    open_sensor,
    with_terrain,
)
from cropline.methods.plots.shifts import Shift
from cropline.methods.plots.vegetation_rules import ThresholdRule
from cropline.phrases import quoted

COMMON_COLUMNS = 10


@dataclass(frozen=True)
class TrialSetup:
    """What all flights share."""

    options: PlotOptions
    plots: Plots | None
    ids: pl.Series
    flight_count: int
    prefix_sensor_names: bool  # true if some flight has several sensors
    previewed_flights: frozenset[str] = frozenset()  # those that figures show
    exported_rasters: Sequence[str] = ()  # indices, or "vegetation", to save pixel by pixel

    @classmethod
    def of(
        cls, options: PlotOptions, plots: Plots | None, ids: pl.Series, flights: Sequence[Flight]
    ) -> Self:
        if unknown := sorted({*options.wet_plots, *options.dry_plots}.difference(ids)):
            raise BadInput(
                f"No plot has the id {quoted(unknown)}; there are {quoted(ids.to_list())}."
            )
        drawn_on = None
        if plots and options.register and DRAWN_ON in plots.attributes:
            images = plots.attributes[DRAWN_ON].cast(pl.String).unique()
            drawn_on = images[0] if len(images) == 1 else None
        options = replace(options, reference_flight=find_reference(options, flights, drawn_on))
        prefix_sensor_names = any(len(flight.sensors) > 1 for flight in flights)
        return cls(options, plots, ids, len(flights), prefix_sensor_names)

    def check_size(self, columns: int) -> None:
        cells = self.flight_count * len(self.ids) * (columns + COMMON_COLUMNS)
        check_limit("max_table_cells", cells, "Cells in the table (flights x plots x traits)")


@dataclass(frozen=True)
class FlightPlan:
    """An open flight: its sensors, and what each of them will measure."""

    setup: TrialSetup
    flight: Flight
    sensors: tuple[Sensor, ...]
    left_out: Mapping[str, str]  # why no sensor gives an index
    warnings: tuple[str, ...]
    parameters: Mapping[str, np.ndarray] = field(default_factory=dict)  # Ta, Twet, Tdry by plot
    shift: Shift | None = None  # of the outlines; None if none was sought or given

    def parameters_of(self, plot: int) -> dict[str, float]:
        return {name: values[plot] for name, values in self.parameters.items()}

    def with_sensor(self, number: int, sensor: Sensor) -> "FlightPlan":
        return replace(self, sensors=(*self.sensors[:number], sensor, *self.sensors[number + 1 :]))

    def exported_formulas(self, number: int) -> dict[str, str | None]:
        """The rasters to save that a sensor can give, by name. The mask has no formula."""
        formulas: dict[str, str | None] = {}
        for name in self.setup.exported_rasters:
            if name.lower() != "vegetation":
                index = self.setup.options.index(name)
                if number in self.sensors_for(index.formula):
                    formulas[index.name] = index.formula
            elif "vegetation" in self.sensors[number].selections:
                formulas["vegetation"] = None
        return formulas

    def sensors_for(self, formula: str) -> list[int]:
        """The sensors that can compute a formula."""
        variant = self.setup.options.variant
        return [
            n
            for n, s in enumerate(self.sensors)
            if not s.available.why_unavailable(formula, variant)
        ]


def plan_flight(setup: TrialSetup, flight: Flight, rasters: OpenRasters) -> FlightPlan:
    options = setup.options
    sensors, warnings = _open_sensors(setup, flight, rasters)
    sensors = _settle_vegetation(
        sensors, flight, options, rasters, warnings, in_season=setup.flight_count > 1
    )
    air = _air_temperature(setup, flight)
    sensors, left_out = _choose_indices(sensors, setup, flight, has_air_temperature=air is not None)
    parameters = {} if air is None else {"Ta": air}
    plan = FlightPlan(setup, flight, tuple(sensors), left_out, tuple(warnings), parameters)
    _check_extras(plan)
    numbers = 1 + len(options.statistics) + len(options.percentiles)
    setup.check_size(sum(len(s.indices) * len(s.selections) for s in sensors) * numbers)
    return plan


def _open_sensors(
    setup: TrialSetup, flight: Flight, rasters: OpenRasters
) -> tuple[list[Sensor], list[str]]:
    """The flight's cameras, and last its surface model as the sensor "height"; and warnings."""
    sensors, warnings = [], []
    for name, images in flight.sensors.items():
        sensor, noted = open_sensor(name, images, setup.options, setup.plots, rasters)
        sensors.append(sensor)
        warnings += noted
    if flight.surface:
        sensor, noted = open_sensor(
            "height", [flight.surface], setup.options, setup.plots, rasters, surface=True
        )
        if flight.terrain:
            sensor = with_terrain(sensor, flight.terrain, rasters)
        sensors.append(sensor)
        warnings += noted
    return sensors, warnings


def _choose_indices(
    sensors: Sequence[Sensor], setup: TrialSetup, flight: Flight, *, has_air_temperature: bool
) -> tuple[list[Sensor], dict[str, str]]:
    """The sensors with their indices and texture, and why no sensor gives each other index."""
    options = setup.options
    thermal_parameters = ["Ta"] if has_air_temperature else []
    if options.cwsi:
        thermal_parameters += ["Twet", "Tdry"]
    wanted = options.requested_indices
    wanted = replace(wanted, indices=(*wanted.indices, *map(options.index, ALWAYS_MEASURED)))
    chosen, reasons = [], []
    for sensor in sensors:
        if "thermal" in sensor.available.roles:
            if problem := why_no_cwsi(options, flight.weather):
                raise BadInput(problem)
            available = replace(
                sensor.available, roles=(*sensor.available.roles, *thermal_parameters)
            )
            sensor = replace(sensor, available=available)
        indices, left_out = choose_indices(wanted, sensor.available)
        chosen.append(replace(sensor, indices=tuple(indices), texture=_texture(sensor, options)))
        reasons.append(left_out)
    # Of several reasons, one about the bands that are there says more than one about absent bands.
    left_out = {
        name: min((r[name] for r in reasons), key=lambda reason: reason.startswith("needs"))
        for name in reasons[0]
        if all(name in r for r in reasons)
    }
    # In a season, a date may lack the bands for an index. `MeasuredTrial` checks that one has them.
    lacking = {
        name: why
        for name, why in left_out.items()
        if setup.flight_count == 1 or not why.startswith("needs the")
    }
    require_named(wanted, lacking, f"'{flight.name}'")
    return chosen, {
        name: why for name, why in left_out.items() if name.lower() not in ALWAYS_MEASURED
    }


def _settle_vegetation(
    sensors: Sequence[Sensor],
    flight: Flight,
    options: PlotOptions,
    rasters: OpenRasters,
    warnings: list[str],
    *,
    in_season: bool,
) -> list[Sensor]:
    """Give each sensor its source of vegetation: a mask, its own rule, or another sensor's."""
    text = options.rule
    if flight.mask and text in ("auto", "mask"):
        mask = open_mask(flight.mask, rasters)
        return [
            replace(sensor, classifier=None, mask=aligned_with(sensor, mask)) for sensor in sensors
        ]
    if flight.mask:
        warnings.append(f"'{flight.mask.image.name}' was not used, since 'vegetation' is given.")
    # For each sensor: None if it can apply its rule, "" if it has no rule, and else why it cannot.
    obstacles = [
        sensor.available.why_unavailable(sensor.classifier.needs, options.variant)
        if sensor.classifier
        else ""
        for sensor in sensors
    ]
    if None not in obstacles:
        optical = any(sensor.is_optical for sensor in sensors)
        if any(obstacles) and not optical and in_season:
            return [replace(sensor, classifier=None) for sensor in sensors]
        if any(obstacles):
            raise BadInput(f"The vegetation rule '{options.vegetation}' {obstacles[0]}.")
        if text == "auto" and optical:
            warnings.append(
                "These bands have no default vegetation rule, so there is no cover. "
                "Give one in 'vegetation'."
            )
        return list(sensors)
    capable = [n for n, obstacle in enumerate(obstacles) if obstacle is None]
    # The sensors that cannot tell plant from soil follow the first that can.
    vegetation_sensor = next(
        (n for n in capable if (own := sensors[n].classifier) and not own.doubt), capable[0]
    )
    classifier = sensors[vegetation_sensor].classifier
    rule = classifier.rule if classifier else None
    if isinstance(rule, ThresholdRule) and rule.method != "fixed" and not rule.span:
        raise BadInput("No threshold is fitted on heights. Give one, as in 'height > 0.1'.")
    for sensor, obstacle in zip(sensors, obstacles, strict=True):
        if obstacle is not None:
            aligned_with(
                sensor, sensors[vegetation_sensor].layers[0]
            )  # refuses images that do not line up
    return [
        sensor
        if obstacle is None
        else replace(sensor, classifier=None, vegetation_sensor=vegetation_sensor)
        for sensor, obstacle in zip(sensors, obstacles, strict=True)
    ]


def _air_temperature(setup: TrialSetup, flight: Flight) -> np.ndarray | None:
    given = flight.weather.air_temperature
    air = setup.options.air_temperature if given is None else given
    return None if air is None else np.full(len(setup.ids), air, float)


def _texture(sensor: Sensor, options: PlotOptions) -> TextureSource | None:
    formula = options.index(options.texture_index).formula
    if not options.texture or sensor.available.why_unavailable(formula, options.variant):
        return None
    spans = {"colour": (0, 256), "reflectance": (0, 1)}
    low, high = options.texture_range or spans.get(sensor.available.units, (0, 0))
    if low == high:
        raise BadInput(
            f"Texture on the counts of '{sensor.layers[0].image.name}' needs 'texture_range'."
        )
    return TextureSource(formula, low, high)


def _check_extras(plan: FlightPlan) -> None:
    """Refuse saved rasters, texture or CWSI that this flight's sensors cannot give."""
    options, name = plan.setup.options, plan.flight.name
    saved = [index for index in plan.setup.exported_rasters if index.lower() != "vegetation"]
    needed = [*saved, options.texture_index] if options.texture else saved
    for index in needed:
        formula = options.index(index).formula
        if not plan.sensors_for(formula):
            reason = plan.sensors[0].available.why_unavailable(formula, options.variant)
            raise BadInput(f"{index} cannot be computed for '{name}': it {reason}.")
    saves_mask = len(saved) < len(plan.setup.exported_rasters)
    masks_texture = options.texture and options.texture_pixels == "vegetation"
    if (saves_mask or masks_texture) and "vegetation" not in plan.sensors[0].selections:
        raise BadInput(f"The flight '{name}' has no vegetation mask. Give a rule in 'vegetation'.")
    thermal = plan.sensors_for("T")
    if len(thermal) > 1 and options.cwsi:
        raise BadInput(f"CWSI needs one thermal sensor, and the flight '{name}' has several.")
    unmasked = thermal and plan.sensors[thermal[0]].selections == ("all",)
    if unmasked and options.cwsi == "statistical" and options.rule != "none":
        raise BadInput(
            "The statistical CWSI needs to know the vegetation, or hot soil sets its dry limit. "
            "Add a mask or a colour image to the flight in 'image_table', or set 'vegetation' to "
            "'none' if the plots show only canopy."
        )
