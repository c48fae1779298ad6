"""One sensor's summaries of all plots, as columns, flags and a record of how it was read."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely

from cropline.errors import BadInput
from cropline.methods.indices.bands import Band
from cropline.methods.indices.catalogue import BANDS
from cropline.methods.indices.choosing import AvailableBands
from cropline.methods.indices.program import compile_formulas
from cropline.methods.plots import statistics
from cropline.methods.plots.coordinates import crs_name
from cropline.methods.plots.footprints import footprint_size
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.plot_summaries import (
    COUNTS,
    PlotSummaries,
    quantiles,
    sine_and_cosine,
    summariser_for,
)
from cropline.methods.plots.sensors import Sensor
from cropline.methods.plots.thermal import CWSI, DELTA_T, TEMPERATURE
from cropline.methods.plots.traits import ColumnKey
from cropline.methods.texture.names import TRAITS

PARTIAL_BELOW = 0.95
FEW_PIXELS = 30
NEGATIVE_ABOVE = 0.01  # of a plot's valid pixels
OVEREXPOSED_ABOVE = 0.05  # of them; cover could be wrong by as much
BROWN_ABOVE = 0.3  # of the plant pixels, beyond which total cover is not known
RIPE_BELOW = 0.1  # a lower total cover in a ripening trial may be a crop as brown as the soil
COVERS = ("cover", "total_cover", "senescent_fraction")


class SensorResults:
    """What one sensor measured in all the plots. `n` has their counts of pixels, by kind."""

    def __init__(
        self, plan: FlightPlan, sensor: Sensor, summaries: Sequence[PlotSummaries]
    ) -> None:
        self.plan, self.sensor, self.options = plan, sensor, plan.setup.options
        self.summariser, plots = summariser_for(sensor, self.options), len(plan.setup.ids)
        self.masked = "vegetation" in sensor.selections
        source = (
            sensor if sensor.vegetation_sensor is None else plan.sensors[sensor.vegetation_sensor]
        )
        self.classifier = source.classifier
        counts = np.zeros((plots, len(COUNTS)), int)
        self.described = np.tile(self.summariser.blank(len(sensor.selections)), (plots, 1, 1, 1))
        self.texture = np.tile([0, *[np.nan] * len(TRAITS)], (plots, 1))
        for part in summaries:
            counts[part.plots], self.described[part.plots] = part.counts, part.descriptions
            self.texture[part.plots, : part.texture.shape[1]] = part.texture
        self.n = dict(zip(COUNTS, counts.T, strict=True))
        self.n["footprint"] = np.array([footprint_size(edges) for edges in sensor.edges])
        self.reading_warnings = sorted({warning for part in summaries for warning in part.warnings})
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
        """The columns of area, pixel counts and cover."""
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
        if sensor.counts_negatives:
            found["n_negative"] = n["negative"]
        return found

    def indices(self) -> dict[ColumnKey, np.ndarray]:
        """The columns of each index's statistics, and of temperature and texture."""
        sensor, means = self.sensor, statistics.mean(self.described)
        rows = {formula: row for row, formula in enumerate(self.summariser.formulas)}
        plain = {"n": self.described[..., statistics.COUNT], "mean": means}
        plain |= {
            name: statistics.quantile(self.described, self.summariser.probabilities, probability)
            for name, probability in quantiles(sensor, self.options).items()
        }
        plain["std"] = statistics.deviation(self.described)
        order = ["n", *self.options.statistics, *quantiles(sensor, self.options)]
        of_means = dict(self._of_means(means, rows))
        whole_plot, found = {}, dict[ColumnKey, np.ndarray]()
        for index in sensor.indices:
            if index.is_share:
                whole_plot[index.name] = means[:, rows[index.formula], 0]
                continue
            if index.period:
                sine, cosine = (rows[formula] for formula in sine_and_cosine(index))
                mean, std = statistics.circular(means[:, sine], means[:, cosine], index.period)
                numbers = {"n": plain["n"][:, sine], "mean": mean, "std": std}
            else:
                numbers = {name: values[:, rows[index.formula]] for name, values in plain.items()}
            if index.name in of_means:
                numbers["of_means"] = of_means[index.name]
            if index.name in (TEMPERATURE.name, DELTA_T.name, CWSI.name):
                kind = "canopy_temperature" if self.masked else "surface_temperature"
                # The last selection is the vegetation, where that is known.
                whole_plot[kind if index == TEMPERATURE else index.name] = numbers["mean"][:, -1]
            units = sensor.available.units_of(index.formula, self.options.variant)
            for n, pixels in enumerate(sensor.selections):
                found |= {
                    ColumnKey(index.name, pixels, s, units=units): numbers[s][:, n]
                    for s in order
                    if s in numbers
                }
        if TEMPERATURE in sensor.indices:
            whole_plot |= self.plan.parameters
        if sensor.texture:
            names = [f"texture_{name}" for name in ("pairs", *TRAITS)]
            whole_plot["pixel_size_m"] = np.full(len(means), sensor.placed.pixel_size_m)
            found |= {
                ColumnKey(name): column for name, column in zip(names, self.texture.T, strict=True)
            }
        return {ColumnKey(name): values for name, values in whole_plot.items()} | found

    def flags(self, columns: dict[ColumnKey, np.ndarray]) -> dict[str, np.ndarray]:
        n, seen = self.n, self.n["valid"] > 0
        outside = (n["inside"] == 0) & (n["footprint"] > 0)
        stress = columns.get(ColumnKey(CWSI.name), np.zeros(len(seen)))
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
            "ground_doubtful": seen & self.ground_is_doubtful,
            "cwsi_out_of_range": (stress < 0) | (stress > 1),
            "uncalibrated": seen & (self.sensor.available.units == "raw"),
        }

    def record(self) -> dict[str, Any]:
        """How the sensor was read: its row of the output `flights`."""
        sensor, valid = self.sensor, self.n["valid"]
        classifier, shift, levelling = self.classifier, self.plan.shift, sensor.levelling
        vegetation = vegetation_method = cloud_shadow = None
        if classifier:
            vegetation, vegetation_method = str(classifier) or None, classifier.method
            if classifier.sees_senescence:
                cloud_shadow = bool(classifier.shade)
        elif sensor.mask:
            vegetation, vegetation_method = sensor.mask.image.name, "mask"
        east, north = (shift and shift.metres) or (None, None)
        offset, tilt = (levelling.offset, levelling.tilt) if levelling else (None, None)
        if levelling and levelling.ground and not sensor.ground:
            offset = tilt = None  # measured, but not removed
        layers = [*sensor.layers, *filter(None, [sensor.terrain])]

        return {
            "sensor": sensor.name or None,
            "images": ", ".join(layer.image.name for layer in layers),
            "bands": ",".join(role for layer in layers for role in layer.roles),
            "scale": _by_band([band.scale for band in sensor.bands]),
            "offset": _by_band([band.offset for band in sensor.bands]),
            "units": sensor.available.units if sensor.is_optical else None,
            "crs": sensor.grid.crs and crs_name(sensor.grid.crs),
            "pixel_size_m": sensor.placed.pixel_size_m,
            "vegetation": vegetation,
            "vegetation_method": vegetation_method,
            "cloud_shadow": cloud_shadow,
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

    @property
    def ground_is_doubtful(self) -> np.ndarray:
        levelling, plots = self.sensor.levelling, len(self.n["valid"])
        if levelling is None:
            return np.zeros(plots, bool)
        # With no offset to remove, it does not matter what the level surface is.
        unsure = levelling.status in ("level", "green") and levelling.ground is not None
        return np.full(plots, unsure) | levelling.doubtful

    def _of_means(
        self, means: np.ndarray, rows: dict[str, int]
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Each index that follows from the optical bands, computed from their means."""
        roles = [band.role for band in self.sensor.bands if band.role in BANDS]
        if "of_means" in self.options.statistics and roles:
            available, variant = AvailableBands(roles, "colour"), self.options.variant
            indices = [
                i for i in self.sensor.indices if not available.why_unavailable(i.formula, variant)
            ]
            bands = np.array([means[:, rows[BANDS[role]]].ravel() for role in roles])
            formulas = tuple(index.formula for index in indices)
            values = compile_formulas(formulas, tuple(map(Band, roles)), variant).run(bands)
            for index, row in zip(indices, values, strict=True):
                yield index.name, row.reshape(len(means), -1)


def _by_band(numbers: Sequence[float]) -> str:
    """The bands' numbers as text: one if they are all equal, or else each."""
    return ",".join(f"{n:.10g}" for n in (numbers if len(set(numbers)) > 1 else numbers[:1]))
