"""From one flight's tallies to its traits."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import shapely

from cropline.errors import BadInput
from cropline.methods.indices.bands import Band
from cropline.methods.indices.catalogue import BANDS
from cropline.methods.indices.choosing import AvailableBands, by_reason
from cropline.methods.indices.program import compile_formulas
from cropline.methods.plots import statistics
from cropline.methods.plots.coordinates import crs_name
from cropline.methods.plots.footprints import footprint_size
from cropline.methods.plots.measuring import (
    COUNTS,
    Tallies,
    quantiles,
    sine_and_cosine,
    summariser_for,
)
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.sensors import Sensor
from cropline.methods.plots.thermal import CWSI, DELTA_T, TEMPERATURE
from cropline.methods.plots.traits import Column, Traits
from cropline.methods.texture.names import TRAITS
from cropline.phrases import counted

PARTIAL_BELOW = 0.95
FEW_PIXELS = 30
NEGATIVE_ABOVE = 0.01  # of a plot's valid pixels
OVEREXPOSED_ABOVE = 0.05  # of them; cover could be wrong by as much
BROWN_ABOVE = 0.3  # of the plant pixels, beyond which total cover is not known
RIPE_BELOW = 0.1  # a lower total cover in a ripening trial may be a crop as brown as the soil
COVERS = ("cover", "total_cover", "senescent_fraction")


def flight_traits(plan: FlightPlan, tallies: Sequence[Tallies]) -> Traits:
    columns: dict[Column, np.ndarray] = {}
    flags: dict[str, np.ndarray] = {}
    records, warnings, unmeasured = [], [*plan.warnings, *_shift_warnings(plan)], set()
    for number, sensor in enumerate(plan.sensors):
        seen = _Seen(plan, sensor, [part for part in tallies if part.sensor == number])
        prefix = sensor.name if plan.job.prefixed and not sensor.is_surface else ""
        # Beside other sensors, a surface model adds its heights and no more.
        counts = {} if sensor.is_surface and number else seen.counts()
        found = {Column(name): values for name, values in counts.items()} | seen.indices()
        columns |= {column._replace(sensor=prefix): values for column, values in found.items()}
        unmeasured |= {Column(name, sensor=prefix) for name in seen.unmeasured()}
        label = f"{sensor.name}:" if len(plan.sensors) > 1 and sensor.name else ""
        flags |= {label + flag: raised for flag, raised in seen.flags(found).items()}
        flags |= sensor.placed.flags
        records.append(seen.record())
        warnings += seen.warnings()
    flags["position_doubtful"] = np.full(
        len(plan.job.ids), bool(plan.shift and plan.shift.is_doubtful)
    )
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
        frozenset(unmeasured),
    )


def _shift_warnings(plan: FlightPlan) -> Iterator[str]:
    name, shift = plan.flight.name, plan.shift
    if shift and shift.status == "doubtful":
        yield (
            f"The flight '{name}' could not be matched with the others, so its outlines were not "
            "moved and its rows are flagged. Look at the figure 'alignment', and give its "
            "'shift_x_m' and 'shift_y_m' in 'image_table' (0 and 0 if the outlines fit). If the "
            "reference flight shows no crop yet, name a later one in 'reference_flight'."
        )
    elif shift and shift.has_rival:
        yield (
            f"The outlines were taken to sit on the flight '{name}', but they fit another, which "
            "lies elsewhere, about as well. Look at the figure 'alignment', and name the flight "
            "that they were drawn on in 'reference_flight'."
        )
    elif shift and shift.is_doubtful:
        yield (
            f"The shift of the flight '{name}' is sure only to {shift.error_m:.2f} m, as when a "
            "mosaic is turned or stretched, so its rows are flagged. Look at the figure "
            "'alignment', and keep the edges out with 'buffer'."
        )


@lru_cache(maxsize=16)
def _shared(columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """One object for equal columns, so that a batch of flights is pickled with one copy."""
    return columns


def _by_band(numbers: Sequence[float]) -> str:
    return ",".join(f"{n:.10g}" for n in (numbers if len(set(numbers)) > 1 else numbers[:1]))


class _Seen:
    """All plots, as one sensor saw them."""

    def __init__(self, plan: FlightPlan, sensor: Sensor, tallies: Sequence[Tallies]) -> None:
        self.plan, self.sensor, self.options = plan, sensor, plan.job.options
        self.summariser, plots = summariser_for(sensor, self.options), len(plan.job.ids)
        self.masked = "vegetation" in sensor.selections
        self.classifier = (
            sensor if sensor.guide is None else plan.sensors[sensor.guide]
        ).classifier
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
            cure = (
                "Lessen 'buffer', 'buffer_along' or 'buffer_across'."
                if any(self.options.buffers)
                else "Check 'plots_crs' and the image."
            )
            image = sensor.layers[0].image.name
            frame = "" if sensor.grid.crs else " It has no CRS, so the plots were read in pixels."
            raise BadInput(f"No plot holds the centre of any pixel of '{image}'.{frame} {cure}")

    @property
    def doubt(self) -> str | None:
        return self.classifier.doubt if self.classifier else None

    @property
    def overexposed(self) -> np.ndarray:
        return self.n["overexposed"] > OVEREXPOSED_ABOVE * self.n["valid"]

    @property
    def plants_known(self) -> np.ndarray:
        """The plots in which plants that are no longer green can be told from the soil."""
        n, classifier = self.n, self.sensor.classifier
        if not (classifier and classifier.sees_senescence) or classifier.on_straw:
            return np.zeros(len(n["valid"]), bool)
        plants = n["vegetation"] + n["senescent"]
        hidden = classifier.ripening & (plants < RIPE_BELOW * n["valid"])
        return ~hidden & (n["brown"] <= BROWN_ABOVE * plants + 0.03 * n["valid"])

    @property
    def beyond_mask(self) -> np.ndarray:
        unjudged = self.n["unjudged"] > (1 - PARTIAL_BELOW) * self.n["valid"]
        return unjudged & (not self.doubt)

    def unmeasured(self) -> Sequence[str]:
        """The columns that are empty because this sensor has no means to fill them."""
        classifier = self.sensor.classifier
        if classifier and (classifier.sees_senescence or classifier.doubt):
            return ()
        return COVERS[1:] if self.masked else COVERS

    def counts(self) -> dict[str, np.ndarray]:
        n, sensor = self.n, self.sensor
        judged = np.where(n["valid"] > n["unjudged"], n["valid"] - n["unjudged"], np.nan)
        if not self.masked or self.doubt:
            judged = np.full(len(judged), np.nan)
        judged[self.overexposed] = np.nan
        plants = np.where(self.plants_known, n["vegetation"] + n["senescent"], np.nan)
        found = {
            "area_m2": sensor.placed.area_m2,
            "n_footprint": n["footprint"],
            "n_valid": n["valid"],
            "valid_fraction": n["valid"] / np.where(n["footprint"], n["footprint"], np.nan),
            "n_vegetation": np.where(self.masked and not self.doubt, n["vegetation"], np.nan),
            "cover": n["vegetation"] / judged,
            "total_cover": plants / judged,
            "senescent_fraction": n["senescent"] / np.where(plants * judged > 0, plants, np.nan),
        }
        return found | ({"n_negative": n["negative"]} if sensor.counts_negatives else {})

    def indices(self) -> dict[Column, np.ndarray]:
        sensor, means = self.sensor, statistics.mean(self.described)
        rows = {formula: row for row, formula in enumerate(self.summariser.formulas)}
        plain = {"n": self.described[..., statistics.COUNT], "mean": means}
        plain |= {
            name: statistics.quantile(self.described, self.summariser.shares, share)
            for name, share in quantiles(sensor, self.options).items()
        }
        plain["std"] = statistics.deviation(self.described)
        order = ["n", *self.options.statistics, *quantiles(sensor, self.options)]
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
            units = sensor.offer.units_of(index.formula, self.options.variant)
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
        drawn = ~shapely.is_empty(self.sensor.placed.shapes)
        return {
            "outside_image": outside,
            "no_pixel_centre": drawn & (n["footprint"] == 0),
            "no_valid_pixels": ~seen & (n["inside"] > 0),
            "partial": seen & (n["valid"] < PARTIAL_BELOW * n["footprint"]),
            "no_vegetation": (n["valid"] > n["unjudged"]) & (n["vegetation"] == 0) & self.masked,
            "cover_unknown": seen & bool(self.doubt),
            "overexposed": self.overexposed,
            "few_pixels": seen & (n["valid"] < FEW_PIXELS),
            "outside_mask": self.beyond_mask,
            "negative_reflectance": n["negative"] > NEGATIVE_ABOVE * n["valid"],
            "ground_doubtful": seen & self._ground_is_doubtful(),
            "cwsi_out_of_range": (stress < 0) | (stress > 1),
            "uncalibrated": seen & (self.sensor.offer.units == "raw"),
        }

    def record(self) -> dict[str, Any]:
        sensor, valid = self.sensor, self.n["valid"]
        rule, shift, levelling = self.classifier, self.plan.shift, sensor.levelling
        east, north = (shift and shift.metres) or (None, None)
        offset, tilt = (levelling.offset, levelling.tilt) if levelling else (None, None)
        if levelling and levelling.ground and not sensor.ground:
            offset = tilt = None  # measured, but not removed
        layers = [*sensor.layers, *filter(None, [sensor.terrain])]
        optical = not BANDS.keys().isdisjoint(sensor.offer.roles)
        return {
            "sensor": sensor.name or None,
            "images": ", ".join(layer.image.name for layer in layers),
            "bands": ",".join(role for layer in layers for role in layer.roles),
            "scale": _by_band([band.scale for band in sensor.bands]),
            "offset": _by_band([band.offset for band in sensor.bands]),
            "units": sensor.offer.units if optical else None,
            "crs": sensor.grid.crs and crs_name(sensor.grid.crs),
            "pixel_size_m": sensor.placed.pixel_size_m,
            "vegetation": str(rule) or None if rule else sensor.mask and sensor.mask.image.name,
            "vegetation_method": rule.method if rule else sensor.mask and "mask",
            "cloud_shadow": bool(rule.shade) if rule and rule.sees_senescence else None,
            "cwsi_method": self.options.cwsi if TEMPERATURE in sensor.indices else None,
            "plots_seen": int(np.count_nonzero(valid)),
            "shift_x_m": east,
            "shift_y_m": north,
            "shift_status": shift and shift.status,
            "shift_error_m": shift and shift.error_m,
            "shift_correlation": shift and shift.correlation,
            "ground": ("terrain" if sensor.terrain else "alleys") if sensor.is_surface else None,
            "height_offset": offset and round(offset, 3),
            "height_tilt_percent": tilt and round(100 * tilt, 2),
        }

    def warnings(self) -> Iterator[str]:
        image = self.sensor.layers[0].image.name
        yield from self.left_out
        if not self.n["valid"].any():
            yield f"No plot has a valid pixel in '{image}': it is transparent or nodata there."
        elif self.sensor.classifier and self.doubt:
            yield (
                f"Plants cannot be told from soil in '{image}', so its cover is empty: "
                f"{self.doubt}. A rule in 'vegetation' would settle it."
            )
        if count := int(self.overexposed.sum()):
            yield (
                f"In '{image}', {counted(count, 'plot')} had so many overexposed leaves that green "
                "cannot be told from yellow. Their cover is empty."
            )
        own = self.sensor.classifier
        if (
            own
            and own.sees_senescence
            and (count := int(np.sum(~self.plants_known & (self.n["valid"] > 0))))
        ):
            yield (
                f"In '{image}', {counted(count, 'plot')} may hold brown plants that look like the "
                "soil, so total cover and the senescent fraction are empty there."
            )
        levelling = self.sensor.levelling
        if self._ground_is_doubtful().any() or (levelling and levelling.status == "not_found"):
            yield self._ground_warning(image)
        if self.beyond_mask.any():
            yield (
                f"The vegetation mask does not reach all of the plots in '{image}'. Those plots "
                "are flagged, and their cover is that of the part that it reaches."
            )

    def _ground_is_doubtful(self) -> np.ndarray:
        levelling, plots = self.sensor.levelling, len(self.n["valid"])
        if levelling is None:
            return np.zeros(plots, bool)
        # With no offset to remove, it does not matter what the level surface is.
        unsure = levelling.status in ("level", "green") and levelling.ground is not None
        return np.full(plots, unsure) | levelling.doubtful

    def _ground_warning(self, image: str) -> str:
        levelling = self.sensor.levelling
        assert levelling
        if levelling.status == "not_found":
            return (
                f"No bare ground was found around the plots in '{image}', so any vertical offset "
                "of that flight is still in its heights."
            )
        if levelling.status == "green":
            kept = "" if self.sensor.ground else " The terrain model was used as it is."
            return (
                f"What lies lowest around the plots in '{image}' is green, as grass or a guard "
                f"crop is, so it may stand above the ground, and the heights are flagged.{kept}"
            )
        if self.sensor.terrain:
            return (
                f"The plots in '{image}' and all around them stand {levelling.offset:.2f} above "
                "the terrain. That was kept as the height of a closed canopy, and flagged; if the "
                "field was bare, it is the flight's offset. Add its orthophoto or a later flight."
            )
        return (
            f"Some plots in '{image}' have no ground near them that is surely bare, so their "
            "heights are flagged. A terrain model or a bare-soil flight would settle them."
        )

    def _of_means(
        self, means: np.ndarray, rows: dict[str, int]
    ) -> Iterator[tuple[str, np.ndarray]]:
        roles = [band.role for band in self.sensor.bands if band.role in BANDS]
        if "of_means" in self.options.statistics and roles:
            offer, variant = AvailableBands(roles, "colour"), self.options.variant
            indices = [
                i for i in self.sensor.indices if not offer.why_unavailable(i.formula, variant)
            ]
            bands = np.array([means[:, rows[BANDS[role]]].ravel() for role in roles])
            formulas = tuple(index.formula for index in indices)
            values = compile_formulas(formulas, tuple(map(Band, roles)), variant).run(bands)
            for index, row in zip(indices, values, strict=True):
                yield index.name, row.reshape(len(means), -1)
