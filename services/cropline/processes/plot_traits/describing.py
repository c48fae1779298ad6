"""From one flight's tallies to its traits."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import shapely

from cropline.errors import BadInput
from cropline.methods.indices.bands import Band
from cropline.methods.indices.catalogue import BANDS
from cropline.methods.indices.choosing import Offer, by_reason
from cropline.methods.indices.program import compile_formulas
from cropline.methods.plots import statistics
from cropline.methods.plots.coordinates import crs_name
from cropline.methods.plots.footprints import footprint_size
from cropline.methods.plots.thermal import CWSI, DELTA_T, TEMPERATURE
from cropline.methods.texture.names import TRAITS
from cropline.processes.plot_traits.measuring import (
    COUNTS,
    Tallies,
    quantiles,
    sine_and_cosine,
    summariser_for,
)
from cropline.processes.plot_traits.planning import Plan
from cropline.processes.plot_traits.sensors import Sensor
from cropline.processes.plot_traits.traits import Column, Traits

PARTIAL_BELOW = 0.95
FEW_PIXELS = 30


def flight_traits(plan: Plan, tallies: Sequence[Tallies]) -> Traits:
    columns: dict[Column, np.ndarray] = {}
    flags: dict[str, np.ndarray] = {}
    records, warnings = [], list(plan.warnings)
    for number, sensor in enumerate(plan.sensors):
        seen = _Seen(plan, sensor, [part for part in tallies if part.sensor == number])
        prefix = sensor.name if plan.job.prefixed and not sensor.terrain else ""
        # Beside other sensors, a surface model adds its heights and no more.
        counts = {} if sensor.terrain and number else seen.counts()
        found = {Column(name): values for name, values in counts.items()} | seen.indices()
        columns |= {column._replace(sensor=prefix): values for column, values in found.items()}
        label = f"{sensor.name}:" if len(plan.sensors) > 1 and sensor.name else ""
        flags |= {label + flag: raised for flag, raised in seen.flags(found).items()}
        flags |= sensor.placed.flags
        records.append(seen.record())
        warnings += seen.warnings()
    names, raised = np.array(list(flags)), np.column_stack(list(flags.values()))
    return Traits(
        _shared(tuple(columns)),
        np.column_stack(list(columns.values())),
        [";".join(names[row]) or None for row in raised],
        records,
        {index.name: index.formula for sensor in plan.sensors for index in sensor.indices},
        by_reason(plan.left_out),
        warnings,
        plan.sensors[0].grid.crs,
    )


@lru_cache(maxsize=16)
def _shared(columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """One object for equal columns, so that a batch of flights is pickled with one copy."""
    return columns


def _by_band(numbers: Sequence[float]) -> str:
    return ",".join(f"{n:.10g}" for n in (numbers if len(set(numbers)) > 1 else numbers[:1]))


class _Seen:
    """All plots, as one sensor saw them."""

    def __init__(self, plan: Plan, sensor: Sensor, tallies: Sequence[Tallies]) -> None:
        self.plan, self.sensor, self.inputs = plan, sensor, plan.job.inputs
        self.summariser, plots = summariser_for(sensor, self.inputs), len(plan.job.ids)
        self.masked = "vegetation" in sensor.selections
        counts = np.zeros((plots, len(COUNTS)), int)
        self.described = np.tile(self.summariser.blank(len(sensor.selections)), (plots, 1, 1, 1))
        self.texture = np.tile([0, *[np.nan] * len(TRAITS)], (plots, 1))
        for part in tallies:
            counts[part.plots], self.described[part.plots] = part.counts, part.descriptions
            self.texture[part.plots, : part.texture.shape[1]] = part.texture
        self.n = dict(zip(COUNTS, counts.T, strict=True))
        self.n["footprint"] = np.array([footprint_size(edges) for edges in sensor.edges])
        self.left_out = sorted({warning for part in tallies for warning in part.warnings})
        if not self.n["footprint"].any():
            cure = "Lessen 'buffer'." if self.inputs.buffer else "Check 'plots_crs' and the image."
            image = sensor.layers[0].file.name
            frame = "" if sensor.grid.crs else " It has no CRS, so the plots were read in pixels."
            raise BadInput(f"No plot holds the centre of any pixel of '{image}'.{frame} {cure}")

    def counts(self) -> dict[str, np.ndarray]:
        n, sensor = self.n, self.sensor
        judged = np.where(n["valid"] > n["unjudged"], n["valid"] - n["unjudged"], np.nan)
        found = {
            "area_m2": sensor.placed.area_m2,
            "n_footprint": n["footprint"],
            "n_valid": n["valid"],
            "valid_fraction": n["valid"] / np.where(n["footprint"], n["footprint"], np.nan),
            "n_vegetation": n["vegetation"] if self.masked else np.full(len(judged), np.nan),
            "cover": n["vegetation"] / judged if self.masked else np.full(len(judged), np.nan),
        }
        return found | ({"n_negative": n["negative"]} if sensor.counts_negatives else {})

    def indices(self) -> dict[Column, np.ndarray]:
        sensor, means = self.sensor, statistics.mean(self.described)
        rows = {formula: row for row, formula in enumerate(self.summariser.formulas)}
        plain = {"n": self.described[..., statistics.COUNT], "mean": means}
        plain |= {
            name: statistics.quantile(self.described, self.summariser.shares, share)
            for name, share in quantiles(sensor, self.inputs).items()
        }
        plain["std"] = statistics.deviation(self.described)
        order = ["n", *self.inputs.statistics, *quantiles(sensor, self.inputs)]
        of_means = dict(self._of_means(means, rows))
        whole, found = {}, dict[Column, np.ndarray]()
        for index in sensor.indices:
            if index.share:
                whole[index.name] = means[:, rows[index.formula], 0]
                continue
            if index.turn:
                sine, cosine = (rows[formula] for formula in sine_and_cosine(index))
                mean, std = statistics.circular(means[:, sine], means[:, cosine], index.turn)
                numbers = {"n": plain["n"][:, sine], "mean": mean, "std": std}
            else:
                numbers = {name: values[:, rows[index.formula]] for name, values in plain.items()}
            if index.name in of_means:
                numbers["of_means"] = of_means[index.name]
            if index.name in (TEMPERATURE.name, DELTA_T.name, CWSI.name):
                kind = "canopy_temperature" if self.masked else "surface_temperature"
                whole[kind if index == TEMPERATURE else index.name] = numbers["mean"][:, -1]
            units = sensor.offer.units_of(index.formula, self.inputs.variant)
            for n, pixels in enumerate(sensor.selections):
                found |= {
                    Column(index.name, pixels, s, units=units): numbers[s][:, n]
                    for s in order
                    if s in numbers
                }
        if TEMPERATURE in sensor.indices:
            whole |= self.plan.parameters
        if sensor.texture:
            names = [f"texture_{name}" for name in ("pairs", *TRAITS)]
            whole["pixel_size_m"] = np.full(len(means), sensor.placed.pixel_size_m)
            found |= {
                Column(name): column for name, column in zip(names, self.texture.T, strict=True)
            }
        return {Column(name): values for name, values in whole.items()} | found

    def flags(self, columns: dict[Column, np.ndarray]) -> dict[str, np.ndarray]:
        n, seen = self.n, self.n["valid"] > 0
        outside = (n["inside"] == 0) & (n["footprint"] > 0)
        stress = columns.get(Column(CWSI.name), np.zeros(len(seen)))
        return {
            "outside_image": outside,
            "no_valid_pixels": ~seen & ~outside & ~shapely.is_empty(self.sensor.placed.shapes),
            "partial": seen & (n["valid"] < PARTIAL_BELOW * n["footprint"]),
            "no_vegetation": (n["valid"] > n["unjudged"]) & (n["vegetation"] == 0),
            "few_pixels": seen & (n["valid"] < FEW_PIXELS),
            "outside_mask": n["unjudged"] > (1 - PARTIAL_BELOW) * n["valid"],
            "cwsi_out_of_range": (stress < 0) | (stress > 1),
            "uncalibrated": seen & (self.sensor.offer.units == "raw"),
        }

    def record(self) -> dict[str, Any]:
        sensor, valid = self.sensor, self.n["valid"]
        rule = self.plan.sensors[sensor.guide].rule if sensor.guide is not None else sensor.rule
        layers = [*sensor.layers, *filter(None, [sensor.terrain])]
        optical = not BANDS.keys().isdisjoint(sensor.offer.roles)
        return {
            "sensor": sensor.name or None,
            "images": ", ".join(layer.file.name for layer in layers),
            "bands": ",".join(role for layer in layers for role in layer.roles),
            "scale": _by_band([band.scale for band in sensor.bands]),
            "offset": _by_band([band.offset for band in sensor.bands]),
            "units": sensor.offer.units if optical else None,
            "crs": sensor.grid.crs and crs_name(sensor.grid.crs),
            "pixel_size_m": sensor.placed.pixel_size_m,
            "vegetation": str(rule) if rule else sensor.mask and sensor.mask.file.name,
            "vegetation_method": rule.method if rule else sensor.mask and "mask",
            "cwsi_method": self.inputs.cwsi if TEMPERATURE in sensor.indices else None,
            "plots_seen": int(np.count_nonzero(valid)),
        }

    def warnings(self) -> Iterator[str]:
        image = self.sensor.layers[0].file.name
        yield from self.left_out
        if not self.n["valid"].any():
            yield f"No plot has a valid pixel in '{image}': it is transparent or nodata there."
        if (self.n["unjudged"] > (1 - PARTIAL_BELOW) * self.n["valid"]).any():
            yield (
                f"The vegetation mask does not reach all of the plots in '{image}'. Those plots "
                "are flagged, and their cover is that of the part that it reaches."
            )

    def _of_means(
        self, means: np.ndarray, rows: dict[str, int]
    ) -> Iterator[tuple[str, np.ndarray]]:
        roles = [band.role for band in self.sensor.bands if band.role in BANDS]
        if "of_means" in self.inputs.statistics and roles:
            offer, variant = Offer(roles, "colour"), self.inputs.variant
            indices = [i for i in self.sensor.indices if not offer.obstacle(i.formula, variant)]
            bands = np.array([means[:, rows[BANDS[role]]].ravel() for role in roles])
            formulas = tuple(index.formula for index in indices)
            values = compile_formulas(formulas, tuple(map(Band, roles)), variant).run(bands)
            for index, row in zip(indices, values, strict=True):
                yield index.name, row.reshape(len(means), -1)
