"""What the headings and codes in the tables of `plot-traits` mean."""

from cropline.processes.common.terms.indices import INDEX_TERMS
from cropline.processes.common.terms.traits import TEXTURE_TERMS
from cropline.reports.content import Term

_BY_SENSOR = {
    "area_m2": Term("Area", "The plot's area after trimming, in m²."),
    "n_footprint": Term(
        "Pixels in the plot",
        "The pixels inside the trimmed outline, whether or not the image reaches that far.",
    ),
    "n_valid": Term("Valid pixels", "The plot's pixels that hold a measurement."),
    "valid_fraction": Term(
        "Share seen",
        "The share of the plot's pixels that hold a measurement; under 0.95, the plot is flagged.",
    ),
    "n_vegetation": Term("Green pixels", "The valid pixels that are green vegetation."),
    "n_negative": Term(
        "Negative pixels", "The pixels with a reflectance below 0, a sign of poor calibration."
    ),
    "total_cover": Term(
        "Total cover",
        "The share of the plot's valid pixels that are green or yellow plant, from 0 to 1.",
    ),
    "cover": Term(
        "Green cover", "The share of the plot's valid pixels that are green plant, from 0 to 1."
    ),
    "senescent_fraction": Term(
        "Senescent share", "The share of the plant cover that has yellowed, from 0 to 1."
    ),
    "canopy_temperature": Term(
        "Canopy temperature",
        "The mean temperature of the vegetation, in °C; a crop short of water is warmer.",
    ),
    "surface_temperature": Term(
        "Surface temperature", "The mean temperature of the whole plot, soil included, in °C."
    ),
    "Ta": Term("Air temperature", "The air's temperature during the flight, in °C."),
    "Twet": Term("Wet temperature", "The temperature of a crop that transpires freely, in °C."),
    "Tdry": Term("Dry temperature", "The temperature of a crop that does not transpire, in °C."),
    "pixel_size_m": Term("Pixel size", "The metres of ground across one pixel."),
    "texture_pairs": Term(
        "Pairs of pixels", "The number of pairs of neighbouring pixels behind the texture traits."
    ),
    **{f"texture_{code}": term for code, term in TEXTURE_TERMS.items()},
}
_INDICES = {
    **INDEX_TERMS,
    "T_C": Term("Temperature", "The temperature in °C."),
    "dT": Term(
        "Temperature above the air",
        "The temperature less the air's, in °C; a crop short of water is higher.",
    ),
    "CWSI": Term(
        "Water stress (CWSI)",
        "The crop water stress index, from 0 for well watered to 1 for not transpiring.",
    ),
    "height": Term(
        "Height", "The height above the ground, in the surface model's unit, usually metres."
    ),
}
_STATISTICS = {
    "of_means": Term(
        "Index of the means", "The index computed from the bands' means, and not pixel by pixel."
    ),
    "mean": Term("Mean", "The mean over the pixels."),
    "median": Term(
        "Median", "Half of the pixels have a higher value than this; stray pixels hardly move it."
    ),
    "std": Term("Standard deviation", "How much the pixels vary; higher is patchier."),
    "min": Term("Lowest", "The lowest value of any pixel."),
    "max": Term("Highest", "The highest value of any pixel."),
    "p[0-9]*": Term("Percentile", "The value below which this percentage of the pixels lie."),
}
_FLAGS = {
    "outside_image": Term("Off the image", "The plot lies outside the image."),
    "no_valid_pixels": Term(
        "No valid pixels", "The plot lies on a transparent or empty part of the image."
    ),
    "no_pixel_centre": Term("Too small", "No pixel's centre lies inside the plot."),
    "partial": Term("Partly seen", "Under 95% of the plot's pixels hold a measurement."),
    "few_pixels": Term("Few pixels", "The plot has under 30 valid pixels."),
    "no_vegetation": Term("No vegetation", "No pixel of the plot was taken as green plant."),
    "cover_unknown": Term(
        "Cover unknown", "Plants cannot be told from soil on this flight, so cover is empty."
    ),
    "overexposed": Term(
        "Overexposed",
        "Green leaves cannot be told from yellow ones in this plot, so cover is empty.",
    ),
    "position_doubtful": Term(
        "Position in doubt", "The outlines may not sit on the plots in this flight."
    ),
    "ground_doubtful": Term(
        "Ground level in doubt", "The plot's heights may be measured from the wrong level."
    ),
    "negative_reflectance": Term(
        "Negative reflectance",
        "Over 1% of the pixels have a band below 0, so an index such as NDVI can pass 1.",
    ),
    "overlaps": Term("Overlaps", "The plot shares area with another."),
    "repaired": Term("Outline repaired", "The plot's outline was invalid, and was mended."),
    "bad_geometry": Term("Unusable outline", "The plot's outline could not be used."),
    "empty_after_buffer": Term("Trimmed away", "Nothing is left of the plot after trimming."),
    "outside_mask": Term(
        "Beyond the mask", "The mask says nothing about over 5% of the plot's valid pixels."
    ),
    "cwsi_out_of_range": Term(
        "Water stress out of range",
        "The plot's mean CWSI is below 0 or above 1, so check the wet and dry temperatures.",
    ),
    "uncalibrated": Term("Not calibrated", "The numbers are a raw frame's counts."),
    "flight_failed": Term("Flight failed", "The flight could not be read; a warning says why."),
}
_COUNT = Term("Pixels", "The number of pixels in which the index could be computed.")
_PIXELS = {"all": "all pixels", "vegetation": "green vegetation only"}

# The first match wins: a known index, then the statistic of any other, then a sensor's prefix.
_PATTERNS = {
    **{
        f"{code}_{pixels}_*": Term(f"{term.name}, over {words}", term.meaning)
        for code, term in _INDICES.items()
        for pixels, words in _PIXELS.items()
    },
    **{
        f"*_{pixels}_{code}": Term(f"{term.name}, over {words}", term.meaning)
        for code, term in (_STATISTICS | {"n": _COUNT}).items()
        for pixels, words in _PIXELS.items()
    },
    **{f"*_{code}": term for code, term in _BY_SENSOR.items()},
    **{f"*_{code}": _INDICES[code] for code in ("GA", "GGA", "dT", "CWSI")},
}

TERMS = {
    "flight": Term("Flight", "The flight's name."),
    "date": Term("Date", "The day of the flight."),
    "plot": Term("Plot", "The plot's id."),
    "flags": Term("Flags", "What needs a look in this plot on this flight; empty is good."),
    **_FLAGS,
    **_BY_SENSOR,
    **_INDICES,
    # The long layout.
    "sensor": Term("Sensor", "The camera, where a flight has several."),
    "index": Term("Index", "The index or band that the row summarises."),
    "pixels": Term(
        "Pixels",
        "Whether the row is over all of the plot's valid pixels, or only its green vegetation.",
    ),
    **_STATISTICS,
    # The correlations.
    "trait": Term("Trait", "The column that was compared with the measurement on the ground."),
    "n": Term(
        "Count", "The number of plots compared, or in a row of statistics the number of pixels."
    ),
    "r": Term(
        "Correlation",
        "Pearson's r with the ground trait, from -1 to 1; the further from 0, the closer the two "
        "go together.",
    ),
    # The flights.
    "images": Term("Files", "The files that were read."),
    "bands": Term("Bands", "What each band was taken to be, in order."),
    "scale": Term("Multiplied by", "The factor by which the stored pixel values were multiplied."),
    "offset": Term("Added", "What was then added to the pixel values."),
    "units": Term(
        "Kind of values",
        "Whether the bands were read as colour, as reflectance, or as numbers with no known scale.",
    ),
    "crs": Term("Coordinate system", "The image's coordinate system; empty if it has none."),
    "vegetation": Term(
        "Vegetation",
        "The pixels taken as green plant; for a flight, the rule or mask that chose them.",
    ),
    "vegetation_method": Term("Kind of rule", "How the rule for vegetation was arrived at."),
    "cloud_shadow": Term(
        "Cloud shadow", "Whether the vegetation rule found a cloud's shadow and allowed for it."
    ),
    "cwsi_method": Term("Water stress method", "Where the wet and dry temperatures came from."),
    "plots_seen": Term("Plots seen", "The number of plots with at least one valid pixel."),
    "shift_x_m": Term(
        "Moved east", "The metres by which the outlines were moved east to sit on this flight."
    ),
    "shift_y_m": Term(
        "Moved north", "The metres by which the outlines were moved north to sit on this flight."
    ),
    "shift_status": Term(
        "Position",
        "Whether the flight is the reference, was in place, had the outlines moved onto it, or "
        "could not be matched.",
    ),
    "in_place": Term(
        "In place",
        "The flight lies within 5 cm or one pixel of the reference, so nothing was moved.",
    ),
    "shift_error_m": Term(
        "Error of the shift",
        "The metres by which parts of the trial disagree about the shift; lower is surer.",
    ),
    "shift_correlation": Term(
        "Match with the reference",
        "The weakest match between this flight and the reference; 1 is perfect.",
    ),
    "ground": Term(
        "Ground level from", "Whether heights are measured from a terrain model or from the alleys."
    ),
    "height_offset": Term(
        "Height offset",
        "How far the terrain model was raised to meet this flight's bare ground, in the models' "
        "unit, usually metres.",
    ),
    "height_tilt_percent": Term(
        "Height tilt",
        "How far the terrain model was tilted to meet this flight's bare ground, in percent.",
    ),
    "problem": Term("Problem", "Why the flight could not be measured; empty is good."),
    **_PATTERNS,
}
