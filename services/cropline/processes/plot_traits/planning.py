"""Open a flight, and settle what each of its sensors will give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.rasters import Rasters
from cropline.limits import check_limit
from cropline.methods.indices.catalogue import BANDS
from cropline.methods.indices.choosing import choose, require_named
from cropline.methods.indices.graph import PARAMETERS
from cropline.methods.plots.placing import Plots
from cropline.methods.preparation.table import PreparedTable
from cropline.processes.common.answers import answers_of
from cropline.processes.plot_traits.checks import cwsi_lacks
from cropline.processes.plot_traits.file_rows import AIR
from cropline.processes.plot_traits.flights import Flight
from cropline.processes.plot_traits.inputs import SENSED, PlotTraitsInputs
from cropline.processes.plot_traits.sensors import (
    Sensor,
    beside,
    open_mask,
    open_sensor,
    with_terrain,
)

COMMON_COLUMNS = 10


@dataclass(frozen=True)
class Job:
    """What all flights share."""

    inputs: PlotTraitsInputs
    plots: Plots | None
    ids: pl.Series
    prefixed: bool  # some flight has several sensors, so columns carry their names
    pictured: frozenset[str]  # the flights that figures show
    flights: int

    def check_size(self, columns: int) -> None:
        cells = self.flights * len(self.ids) * (columns + COMMON_COLUMNS)
        check_limit("max_table_cells", cells, "Cells in the table (flights x plots x traits)")


@dataclass(frozen=True)
class Plan:
    job: Job
    flight: Flight
    sensors: tuple[Sensor, ...]
    left_out: Mapping[str, str]  # why no sensor gives an index
    warnings: tuple[str, ...]
    parameters: Mapping[str, np.ndarray] = field(default_factory=dict)  # Ta, Twet, Tdry by plot

    def parameters_of(self, plot: int) -> dict[str, float]:
        return {name: values[plot] for name, values in self.parameters.items()}

    def able(self, formula: str) -> list[int]:
        """The sensors that can compute a formula."""
        variant = self.job.inputs.variant
        return [n for n, s in enumerate(self.sensors) if not s.offer.obstacle(formula, variant)]


def plan_flight(job: Job, flight: Flight, rasters: Rasters) -> Plan:
    inputs, sensors, warnings = job.inputs, [], []
    groups = [*flight.sensors.items(), *([("height", [flight.surface])] if flight.surface else [])]
    for name, entries in groups:
        sensor, noted = open_sensor(name, entries, inputs, job.plots, rasters)
        if entries[0] is flight.surface and flight.terrain:
            sensor = with_terrain(sensor, flight.terrain, rasters)
        sensors.append(sensor)
        warnings += noted
    sensors = _settle_vegetation(sensors, flight, inputs, rasters, warnings)
    air = _air_temperature(job, flight)
    known = ["Ta"] * (air is not None) + [*PARAMETERS[1:]] * bool(inputs.cwsi)
    wanted = inputs.wanted
    wanted = replace(wanted, indices=(*wanted.indices, *map(inputs.index, SENSED)))
    reasons = []
    for n, sensor in enumerate(sensors):
        if "thermal" in sensor.offer.roles:
            if problem := cwsi_lacks(inputs, flight.weather):
                raise BadInput(problem)
            sensor = replace(
                sensor, offer=replace(sensor.offer, roles=(*sensor.offer.roles, *known))
            )
        indices, left_out = choose(wanted, sensor.offer)
        sensors[n] = replace(sensor, indices=tuple(indices), texture=_texture(sensor, inputs))
        reasons.append(left_out)
    # Of several reasons, one about the bands that are there says more than one about absent bands.
    left_out = {
        name: min((r[name] for r in reasons), key=lambda reason: reason.startswith("needs"))
        for name in reasons[0]
        if all(name in r for r in reasons)
    }
    require_named(wanted, left_out, f"'{flight.name}'")
    left_out = {name: why for name, why in left_out.items() if name.lower() not in SENSED}
    parameters = {} if air is None else {"Ta": air}
    plan = Plan(job, flight, tuple(sensors), left_out, tuple(warnings), parameters)
    _check_extras(plan)
    numbers = 1 + len(inputs.statistics) + len(inputs.percentiles)
    job.check_size(sum(len(s.indices) * len(s.selections) for s in sensors) * numbers)
    return plan


def _settle_vegetation(
    sensors: Sequence[Sensor],
    flight: Flight,
    inputs: PlotTraitsInputs,
    rasters: Rasters,
    warnings: list[str],
) -> list[Sensor]:
    text = inputs.rule
    if flight.mask and text in ("auto", "mask"):
        mask = open_mask(flight.mask, rasters)
        return [replace(sensor, rule=None, mask=beside(sensor, mask)) for sensor in sensors]
    if flight.mask:
        warnings.append(f"'{flight.mask.file.name}' was not used, since 'vegetation' is given.")
    obstacles = [s.offer.obstacle(s.rule.needs, inputs.variant) if s.rule else "" for s in sensors]
    if None not in obstacles:
        if any(obstacles):
            raise BadInput(f"The vegetation rule '{inputs.vegetation}' {obstacles[0]}.")
        if text == "auto" and any(BANDS.keys() & sensor.offer.roles for sensor in sensors):
            warnings.append(
                "These bands have no default vegetation rule, so there is no cover. "
                "Give one in 'vegetation'."
            )
        return list(sensors)
    guide = obstacles.index(None)
    if (rule := sensors[guide].rule) and rule.method != "fixed" and not rule.span:
        raise BadInput("No threshold is fitted on heights. Give one, as in 'height > 0.1'.")
    for sensor, obstacle in zip(sensors, obstacles, strict=True):
        if obstacle is not None:
            beside(sensor, sensors[guide].layers[0])
    return [
        sensor if obstacle is None else replace(sensor, rule=None, guide=guide)
        for sensor, obstacle in zip(sensors, obstacles, strict=True)
    ]


def _air_temperature(job: Job, flight: Flight) -> np.ndarray | None:
    given = flight.weather.air_temperature
    air = job.inputs.air_temperature if given is None else given
    if not isinstance(air, str):
        return None if air is None else np.full(len(job.ids), air, float)
    assert job.plots
    fields = PreparedTable("plots", job.plots.attributes, answers_of(job.inputs))
    by_plot = fields.numbers([air])[:, 0]
    if (odd := by_plot[(by_plot < AIR["ge"]) | (by_plot > AIR["le"])]).size:
        raise BadInput(
            f"The plots' field '{air}' holds {odd[0]:g}, which is no air temperature in °C."
        )
    return by_plot


def _texture(sensor: Sensor, inputs: PlotTraitsInputs) -> tuple[str, float, float] | None:
    formula = inputs.index(inputs.texture_index).formula
    if not inputs.texture or sensor.offer.obstacle(formula, inputs.variant):
        return None
    spans = {"colour": (0, 256), "reflectance": (0, 1)}
    low, high = inputs.texture_range or spans.get(sensor.offer.units, (0, 0))
    if low == high:
        raise BadInput(
            f"Texture on the counts of '{sensor.layers[0].file.name}' needs 'texture_range'."
        )
    return formula, low, high


def _check_extras(plan: Plan) -> None:
    inputs, name = plan.job.inputs, plan.flight.name
    saved = [index for index in inputs.save_rasters if index.lower() != "vegetation"]
    for index in (*saved, *[inputs.texture_index] * inputs.texture):
        formula = inputs.index(index).formula
        if not plan.able(formula):
            reason = plan.sensors[0].offer.obstacle(formula, inputs.variant)
            raise BadInput(f"{index} cannot be computed for '{name}': it {reason}.")
    masked = len(saved) < len(inputs.save_rasters) or (
        inputs.texture and inputs.texture_pixels == "vegetation"
    )
    if masked and "vegetation" not in plan.sensors[0].selections:
        raise BadInput(f"The flight '{name}' has no vegetation mask. Give a rule in 'vegetation'.")
    thermal = plan.able("T")
    if len(thermal) > 1 and inputs.cwsi:
        raise BadInput(f"CWSI needs one thermal sensor, and the flight '{name}' has several.")
    unmasked = thermal and plan.sensors[thermal[0]].selections == ("all",)
    if unmasked and inputs.cwsi == "statistical" and inputs.rule != "none":
        raise BadInput(
            "The statistical CWSI needs to know the vegetation, or hot soil sets its dry limit. "
            "Add a mask or a colour image to the flight in 'image_table', or set 'vegetation' to "
            "'none' if the plots show only canopy."
        )
