"""The inputs of `plot-traits`."""

from dataclasses import fields
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from cropline.methods.plots.options import ALWAYS_MEASURED, PlotOptions
from cropline.methods.plots.units import Unit
from cropline.phrases import quoted
from cropline.processes.columns import ColumnOf
from cropline.processes.common.answers import LabelCase, SuspectValues
from cropline.processes.common.crs_name import CrsName
from cropline.processes.common.imaging.inputs import CommaList
from cropline.processes.common.index_choice import IndexChoice, Scale
from cropline.processes.plot_traits.file_rows import AIR, HUMIDITY, LEAF
from cropline.processes.sources import ImagesInput, ModelInput, PlotsInput, TableInput

Text = Annotated[str, Field(min_length=1, max_length=400)]
PlotId = Annotated[Text, BeforeValidator(lambda v: str(v) if isinstance(v, int) else v)]
GroundTrait = Annotated[Text, ColumnOf("field_table", numeric=True, also="plots")]
Statistic = Literal["mean", "median", "std", "min", "max", "of_means"]


def _number_if_one(value: Any) -> Any:
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


class PlotTraitsInputs(IndexChoice):
    images: ImagesInput = Field(
        title="Drone images",
        description="Orthomosaics or frames: GeoTIFF, TIFF, PNG or JPEG. Each file is one flight, "
        "unless `image_table` groups them, or they are the output of WebODM or Pix4D.",
    )
    plots: PlotsInput | None = Field(
        default=None,
        title="Plot boundaries",
        description="GeoJSON, a zipped shapefile, GeoPackage, KML or KMZ, or the result of "
        "`plot-grid`. There may be several files. Without them, each image is one plot.",
    )
    plot_id: Annotated[Text, ColumnOf("plots")] | None = Field(
        default=None,
        title="Plot id in the boundaries",
        description="The field that names each plot; by default one called plot.",
    )
    plots_crs: CrsName | None = Field(
        default=None,
        title="Coordinate system of the boundaries",
        description="The plots' coordinate system, where the file's is missing or wrong: a code "
        "such as `EPSG:32615`, `image` for the image's own, or `pixels`.",
    )
    buffer: float = Field(
        default=0,
        ge=0,
        le=10_000,
        title="Trim from every side",
        description="Metres to trim from every side of each plot, or pixels on an image with no "
        "coordinate system.",
    )
    buffer_along: float | None = Field(
        default=None,
        ge=0,
        le=10_000,
        title="Trim from the ends",
        description="Metres to trim from the two ends of each plot, in place of `buffer`.",
    )
    buffer_across: float | None = Field(
        default=None,
        ge=0,
        le=10_000,
        title="Trim from the long sides",
        description="Metres to trim from the two long sides of each plot, in place of `buffer`.",
    )
    image_table: TableInput | None = Field(
        default=None,
        title="Table about the images",
        description='A row for each file, named in a column headed "image", with any of the '
        "columns flight, date, sensor, role (measure, mask, surface, terrain), bands, scale, "
        "offset, unit, shift_x_m, shift_y_m, air_temperature, humidity, wet_temperature and "
        "dry_temperature. Its cells take the place of the settings here. Other columns are "
        "copied into the results.",
    )
    date_from_name: bool = Field(
        default=False,
        title="Read dates from the file names",
        description="Read each flight's date from its file's name, as 20180815 or 2018-08-15.",
    )
    register: bool = Field(
        default=True,
        title="Line up the flights",
        description="Measure how far each flight lies from the others, and move the outlines "
        "onto it. Shifts in `image_table` are applied either way.",
    )
    reference_flight: Text | None = Field(
        default=None,
        title="Flight that the plots were drawn on",
        description="Its name or date. By default the one that the boundaries name in their "
        'field "drawn_on", or else the one that they fit best.',
    )
    level_heights: bool = Field(
        default=True,
        title="Level the height models",
        description="Remove each surface model's vertical offset and tilt from the terrain model, "
        "by the bare ground around the plots.",
    )
    bands: Text | list[Text] | dict[Text, Annotated[int, Field(ge=1, le=1000)]] | None = Field(
        default=None,
        title="Camera or band order",
        description="A camera (`rgb`, `rgba`, `micasense`, `micasense-thermal`, `sequoia`, "
        "`mavic3m`, `opendronemap`), the bands in order (blue, green, red, red_edge, nir, "
        "thermal, value, alpha, ignore), or the number of each band, such as 3 for red and 5 "
        "for nir. By default, what the file says where that can be trusted.",
    )
    scale: Scale | None = Field(
        default=None,
        title="Scale of pixel values",
        description="Multiplies the stored numbers, as `1/32768` does to give reflectance from 0 "
        "to 1. By default the file's.",
    )
    offset: float | None = Field(
        default=None,
        ge=-1e9,
        le=1e9,
        title="Offset of pixel values",
        description="Added once the values have been multiplied. By default the file's.",
    )
    plain_border: bool | None = Field(
        default=None,
        title="Leave out a black or white border",
        description="Leave out pure black or white that is joined to the image's edge. By default "
        "this is done for georeferenced images, since a photograph's background is part of it.",
    )
    unit: Unit | None = Field(
        default=None,
        title="Unit of the thermal band",
        description="The unit in which a thermal image stores its temperatures.",
    )
    aligned: bool = Field(
        default=False,
        title="Raw bands are lined up",
        description="Choose this if raw frames from separate lenses already lie exactly on each "
        "other, so that indices may combine them.",
    )
    vegetation: Text = Field(
        default="auto",
        title="Rule for green vegetation",
        description="Which pixels are green vegetation. `auto` takes a supplied mask, or else "
        "tells plants from each flight's own soil. Otherwise give a strict rule (`G > R`, `NDVI "
        "> 0.6`, `60 < H < 180`, `ExG > otsu`), a rule copied from an earlier job's `flights`, "
        "`cfit-kmeans`, `otsu`, `mask` or `none`.",
    )
    segmenter: ModelInput | None = Field(
        default=None,
        title="Trained segmenter",
        description="A model from `segmenter-model`, trained on cut-outs of such flights. What it "
        "finds in each colour image is the vegetation.",
    )
    mask_fraction: float = Field(
        default=0.5,
        ge=0,
        lt=1,
        title="Share of a pixel that must be plant",
        description="With a mask on another grid, a pixel is vegetation when more than this share "
        "of it is. Raise it for thermal images, whose mixed pixels are hot.",
    )
    statistics: Annotated[list[Statistic], CommaList] = Field(
        default=["mean", "median", "std"],
        min_length=1,
        description="Given for each index, beside the count of pixels. `std` is the standard "
        "deviation, and `of_means` is the index of the band means.",
    )
    percentiles: Annotated[list[Annotated[float, Field(ge=0, le=100)]], CommaList] = Field(
        default=[],
        max_length=21,
        description="Further statistics for each index, from 0 to 100. The 90th is given in "
        'columns that end in "_p90".',
    )
    layout: Literal["wide", "long"] = Field(
        default="wide",
        title="Shape of the table",
        description="`wide` gives a row for each flight and plot. `long` splits that into rows "
        "for each index, over all pixels and over vegetation.",
    )
    air_temperature: Annotated[float | Text, BeforeValidator(_number_if_one)] | None = Field(
        default=None,
        description="In °C, or the field of the plots that holds it. It gives the canopy's "
        "difference from the air (dT).",
    )
    cwsi: Literal["references", "baseline", "statistical"] | None = Field(
        default=None,
        title="Water stress (CWSI) method",
        description="Where the crop water stress index takes its wet and dry temperatures from: "
        "values or polygons that you give (`references`), a crop's `baseline`, or the flight's "
        "1st and 99th percentiles of vegetation (`statistical`).",
    )
    wet_temperature: float | None = Field(
        default=None,
        **LEAF,
        description="For water stress: the temperature of a leaf that transpires freely, in °C.",
    )
    dry_temperature: float | None = Field(
        default=None,
        **LEAF,
        description="For water stress: the temperature of a leaf that does not transpire, in °C.",
    )
    wet_plots: Annotated[list[PlotId], CommaList] = Field(
        default=[],
        max_length=1000,
        title="Wet reference polygons",
        description="Ids of polygons on the wet reference surface.",
    )
    dry_plots: Annotated[list[PlotId], CommaList] = Field(
        default=[],
        max_length=1000,
        title="Dry reference polygons",
        description="Ids of polygons on the dry reference surface.",
    )
    humidity: float | None = Field(
        default=None, **HUMIDITY, description="Relative humidity in percent, for the baseline."
    )
    baseline_intercept: float | None = Field(
        default=None,
        ge=-20,
        le=20,
        description="How much warmer than the air the well-watered crop is in saturated air, in "
        "°C: the a in Tc - Ta = a + b VPD.",
    )
    baseline_slope: float | None = Field(
        default=None,
        ge=-20,
        le=20,
        description="How that difference changes with the vapour pressure deficit, in °C per "
        "kPa: the b in Tc - Ta = a + b VPD.",
    )
    dry_offset: float | None = Field(
        default=None,
        ge=-20,
        le=50,
        title="Dry temperature above the air",
        description="Sets the baseline's dry temperature this many °C above the air's.",
    )
    clip_cwsi: bool = Field(
        default=False,
        title="Keep water stress within 0 to 1",
        description="Hold each pixel's CWSI within 0 to 1.",
    )
    texture: bool = Field(
        default=False,
        title="Measure texture",
        description="Add the 23 co-occurrence (GLCM) traits.",
    )
    texture_index: Text = Field(
        default="G",
        title="Band or index for texture",
        description="The band or index whose texture is measured. G is the green band.",
    )
    texture_range: Annotated[list[float], Field(min_length=2, max_length=2), CommaList] | None = (
        Field(
            default=None,
            title="Range of values for texture",
            description="The values that the grey levels span, for all plots and dates. For a "
            "band, by default 0 to 256 or (reflectance) 0 to 1.",
        )
    )
    texture_levels: int = Field(
        default=32,
        ge=2,
        le=256,
        title="Grey levels for texture",
        description="How many steps the range of values is cut into.",
    )
    texture_pixels: Literal["all", "vegetation"] = Field(
        default="all",
        title="Pixels for texture",
        description="Texture compares neighbouring pixels: any in the plot, or only those that "
        "are both vegetation.",
    )
    field_table: TableInput | None = Field(
        default=None,
        title="Ground measurements",
        description="A table of what was measured on the ground. It is joined by plot, and by "
        "date if it has such a column.",
    )
    field_plot: Annotated[str, ColumnOf("field_table")] | None = Field(
        default=None,
        title="Plot id in the ground measurements",
        description="The column of plot ids. By default one named like `plot_id`, or one called "
        "plot.",
    )
    field_trait: GroundTrait | None = Field(
        default=None,
        title="Ground trait to compare with",
        description="A column of `field_table`, or field of the plots, to correlate traits with.",
    )
    group: Annotated[Text, ColumnOf("field_table", also="plots")] | None = Field(
        default=None,
        title="Group the time course by",
        description="A column or field, such as the genotype, whose means the time course shows.",
    )
    show_index: Text | None = Field(
        default=None,
        title="Index to show in the figures",
        description="The index in the figures; by default NDVI or GCC.",
    )
    save_rasters: Annotated[list[Text], CommaList] = Field(
        default=[],
        max_length=100,
        title="Index maps to save",
        description="Indices to save as GeoTIFFs, on the image's own pixels. The name "
        '"vegetation" saves the vegetation mask.',
    )
    save_cutouts: bool = Field(
        default=False, title="Save each plot's image", description="Write each plot as a GeoTIFF."
    )
    label_case: LabelCase = None
    suspect_values: SuspectValues = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if isinstance(air := self.air_temperature, float) and not AIR["ge"] <= air <= AIR["le"]:
            raise ValueError(f"An 'air_temperature' of {air:g} is not in °C.")
        if self.texture_range and self.texture_range[0] >= self.texture_range[1]:
            raise ValueError("'texture_range' is the lowest value, then a higher one.")
        if self.cwsi == "baseline" and None in (self.baseline_intercept, self.baseline_slope):
            raise ValueError(
                "The baseline needs the crop's 'baseline_intercept' and 'baseline_slope'."
            )
        if self.segmenter and self.vegetation.strip().lower() not in ("auto", "mask"):
            raise ValueError("Give 'segmenter' or a rule in 'vegetation', not both.")
        if self.reference_flight and not self.register:
            raise ValueError("'reference_flight' has no use when 'register' is turned off.")
        if clash := [
            name for name in self.formulas if name.lower() in (*ALWAYS_MEASURED, "vegetation")
        ]:
            raise ValueError(f"{quoted(clash)} already names a trait. Rename your formula.")
        about_plots = (
            "plot_id",
            "plots_crs",
            "reference_flight",
            "wet_plots",
            "dry_plots",
            "field_table",
        )
        if not self.plots and (given := [name for name in about_plots if getattr(self, name)]):
            raise ValueError(f"{quoted(given)} needs 'plots'.")
        return self

    def options(self, air_temperature: float | np.ndarray | None = None) -> PlotOptions:
        """For the engine, which takes temperatures and not the name of a field."""
        given = {field.name: getattr(self, field.name) for field in fields(PlotOptions)}
        given["air_temperature"] = air_temperature
        return PlotOptions(**given)
