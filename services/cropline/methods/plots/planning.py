"""Open a flight, and settle what each of its sensors will give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.methods.indices.catalogue import BANDS
from cropline.methods.indices.choosing import choose, require_named
from cropline.methods.plots.flights import DRAWN_ON, Flight, cwsi_lacks, find_reference
from cropline.methods.plots.images import Rasters
from cropline.methods.plots.options import SENSED, PlotOptions
from cropline.methods.plots.placing import Plots
from cropline.methods.plots.positions import Shift
from cropline.methods.plots.sensors import (
    Sensor,
    TextureSource,
    beside,
    open_mask,
    open_sensor,
    with_terrain,
)
from cropline.methods.plots.vegetation import Rule
from cropline.phrases import quoted

COMMON_COLUMNS = 10


@dataclass(frozen=True)
class TrialSetup:
    """What all flights share."""

    options: PlotOptions
    plots: Plots | None
    ids: pl.Series
    flight_count: int
    prefixed: bool  # true if some flight has several sensors
    sketched: frozenset[str] = frozenset()  # those that figures show
    mapped: Sequence[str] = ()  # indices, or "vegetation", to save pixel by pixel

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
        prefixed = any(len(flight.sensors) > 1 for flight in flights)
        return cls(options, plots, ids, len(flights), prefixed)

    def check_size(self, columns: int) -> None:
        cells = self.flight_count * len(self.ids) * (columns + COMMON_COLUMNS)
        check_limit("max_table_cells", cells, "Cells in the table (flights x plots x traits)")


@dataclass(frozen=True)
class FlightPlan:
    """An open flight: its sensors, and what each of them will measure."""

    job: TrialSetup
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
        for name in self.job.mapped:
            if name.lower() != "vegetation":
                index = self.job.options.index(name)
                if number in self.able(index.formula):
                    formulas[index.name] = index.formula
            elif "vegetation" in self.sensors[number].selections:
                formulas["vegetation"] = None
        return formulas

    def able(self, formula: str) -> list[int]:
        """The sensors that can compute a formula."""
        variant = self.job.options.variant
        return [
            n for n, s in enumerate(self.sensors) if not s.offer.why_unavailable(formula, variant)
        ]


def plan_flight(job: TrialSetup, flight: Flight, rasters: Rasters) -> FlightPlan:
    options = job.options
    sensors, warnings = _open_sensors(job, flight, rasters)
    sensors = _settle_vegetation(
        sensors, flight, options, rasters, warnings, in_season=job.flight_count > 1
    )
    air = _air_temperature(job, flight)
    sensors, left_out = _choose_indices(sensors, job, flight, has_air_temperature=air is not None)
    parameters = {} if air is None else {"Ta": air}
    plan = FlightPlan(job, flight, tuple(sensors), left_out, tuple(warnings), parameters)
    _check_extras(plan)
    numbers = 1 + len(options.statistics) + len(options.percentiles)
    job.check_size(sum(len(s.indices) * len(s.selections) for s in sensors) * numbers)
    return plan


def _open_sensors(
    job: TrialSetup, flight: Flight, rasters: Rasters
) -> tuple[list[Sensor], list[str]]:
    """The flight's cameras, and last its surface model as the sensor "height"; and warnings."""
    sensors, warnings = [], []
    for name, images in flight.sensors.items():
        sensor, noted = open_sensor(name, images, job.options, job.plots, rasters)
        sensors.append(sensor)
        warnings += noted
    if flight.surface:
        sensor, noted = open_sensor(
            "height", [flight.surface], job.options, job.plots, rasters, surface=True
        )
        if flight.terrain:
            sensor = with_terrain(sensor, flight.terrain, rasters)
        sensors.append(sensor)
        warnings += noted
    return sensors, warnings


def _choose_indices(
    sensors: Sequence[Sensor], job: TrialSetup, flight: Flight, *, has_air_temperature: bool
) -> tuple[list[Sensor], dict[str, str]]:
    """The sensors with their indices and texture, and why no sensor gives each other index."""
    options = job.options
    thermal_parameters = ["Ta"] if has_air_temperature else []
    if options.cwsi:
        thermal_parameters += ["Twet", "Tdry"]
    wanted = options.wanted
    wanted = replace(wanted, indices=(*wanted.indices, *map(options.index, SENSED)))
    chosen, reasons = [], []
    for sensor in sensors:
        if "thermal" in sensor.offer.roles:
            if problem := cwsi_lacks(options, flight.weather):
                raise BadInput(problem)
            offer = replace(sensor.offer, roles=(*sensor.offer.roles, *thermal_parameters))
            sensor = replace(sensor, offer=offer)
        indices, left_out = choose(wanted, sensor.offer)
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
        if job.flight_count == 1 or not why.startswith("needs the")
    }
    require_named(wanted, lacking, f"'{flight.name}'")
    return chosen, {name: why for name, why in left_out.items() if name.lower() not in SENSED}


def _settle_vegetation(
    sensors: Sequence[Sensor],
    flight: Flight,
    options: PlotOptions,
    rasters: Rasters,
    warnings: list[str],
    *,
    in_season: bool,
) -> list[Sensor]:
    """Give each sensor its source of vegetation: a mask, its own rule, or another sensor's."""
    text = options.rule
    if flight.mask and text in ("auto", "mask"):
        mask = open_mask(flight.mask, rasters)
        return [replace(sensor, classifier=None, mask=beside(sensor, mask)) for sensor in sensors]
    if flight.mask:
        warnings.append(f"'{flight.mask.image.name}' was not used, since 'vegetation' is given.")
    # For each sensor: None if it can apply its rule, "" if it has no rule, and else why it cannot.
    obstacles = [
        sensor.offer.why_unavailable(sensor.classifier.needs, options.variant)
        if sensor.classifier
        else ""
        for sensor in sensors
    ]
    if None not in obstacles:
        optical = any(BANDS.keys() & sensor.offer.roles for sensor in sensors)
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
    guide = next(
        (n for n in capable if (own := sensors[n].classifier) and not own.doubt), capable[0]
    )
    classifier = sensors[guide].classifier
    rule = classifier.rule if classifier else None
    if isinstance(rule, Rule) and rule.method != "fixed" and not rule.span:
        raise BadInput("No threshold is fitted on heights. Give one, as in 'height > 0.1'.")
    for sensor, obstacle in zip(sensors, obstacles, strict=True):
        if obstacle is not None:
            beside(sensor, sensors[guide].layers[0])  # refuses images that do not line up
    return [
        sensor if obstacle is None else replace(sensor, classifier=None, guide=guide)
        for sensor, obstacle in zip(sensors, obstacles, strict=True)
    ]


def _air_temperature(job: TrialSetup, flight: Flight) -> np.ndarray | None:
    given = flight.weather.air_temperature
    air = job.options.air_temperature if given is None else given
    return None if air is None else np.full(len(job.ids), air, float)


def _texture(sensor: Sensor, options: PlotOptions) -> TextureSource | None:
    formula = options.index(options.texture_index).formula
    if not options.texture or sensor.offer.why_unavailable(formula, options.variant):
        return None
    spans = {"colour": (0, 256), "reflectance": (0, 1)}
    low, high = options.texture_range or spans.get(sensor.offer.units, (0, 0))
    if low == high:
        raise BadInput(
            f"Texture on the counts of '{sensor.layers[0].image.name}' needs 'texture_range'."
        )
    return TextureSource(formula, low, high)


def _check_extras(plan: FlightPlan) -> None:
    """Refuse saved rasters, texture or CWSI that this flight's sensors cannot give."""
    options, name = plan.job.options, plan.flight.name
    saved = [index for index in plan.job.mapped if index.lower() != "vegetation"]
    needed = [*saved, options.texture_index] if options.texture else saved
    for index in needed:
        formula = options.index(index).formula
        if not plan.able(formula):
            reason = plan.sensors[0].offer.why_unavailable(formula, options.variant)
            raise BadInput(f"{index} cannot be computed for '{name}': it {reason}.")
    saves_mask = len(saved) < len(plan.job.mapped)
    masks_texture = options.texture and options.texture_pixels == "vegetation"
    if (saves_mask or masks_texture) and "vegetation" not in plan.sensors[0].selections:
        raise BadInput(f"The flight '{name}' has no vegetation mask. Give a rule in 'vegetation'.")
    thermal = plan.able("T")
    if len(thermal) > 1 and options.cwsi:
        raise BadInput(f"CWSI needs one thermal sensor, and the flight '{name}' has several.")
    unmasked = thermal and plan.sensors[thermal[0]].selections == ("all",)
    if unmasked and options.cwsi == "statistical" and options.rule != "none":
        raise BadInput(
            "The statistical CWSI needs to know the vegetation, or hot soil sets its dry limit. "
            "Add a mask or a colour image to the flight in 'image_table', or set 'vegetation' to "
            "'none' if the plots show only canopy."
        )
