"""What the report says of a trial in words."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from cropline.phrases import quoted
from cropline.processes.plot_traits.table import Trial

FLAGS = {
    "outside_image": "off the image",
    "no_valid_pixels": "on transparent or nodata pixels",
    "partial": "only partly seen",
    "few_pixels": "with under 30 pixels",
    "overlaps": "overlapping another plot",
    "empty_after_buffer": "narrower than the buffer",
    "bad_geometry": "with no usable boundary",
    "outside_mask": "beyond the mask",
    "flight_failed": "from a flight that could not be measured",
}


def findings(
    trial: Trial, flags: Mapping[str, int], correlations: pl.DataFrame | None
) -> list[str]:
    seen = trial.seen
    flights, plots = seen.shape
    on = f"each of {flights:,} flights" if flights > 1 else "the flight"
    least, most = seen.sum(axis=1).min(), seen.sum(axis=1).max()
    number = f"{least:,}" if least == most else f"Between {least:,} and {most:,}"
    opening = f"{number} of {plots:,} plots were measured on {on}"
    if trial.job.plots is None:
        opening = f"{seen.sum():,} of {flights:,} images were measured, each as one plot"
    if doubts := [
        f"{n:,} {FLAGS[kind]}"
        for flag, n in flags.items()
        if (kind := flag.rpartition(":")[2]) in FLAGS
    ]:
        opening += f" (rows to check, by the column 'flags': {'; '.join(doubts)})"
    ranges = "; ".join(_ranges(trial)) or "the table has the statistics of each"
    lines = [f"{opening}.", f"{ranges[0].upper()}{ranges[1:]}."]
    if correlations is not None and (best := correlations.row(0, named=True))["r"] is not None:
        lines.append(
            f"{trial.job.inputs.field_trait} follows {best['trait']} on {best['flight']} most "
            f"closely (r = {best['r']:.2f}, {best['n']} plots), but that is the best of "
            f"{correlations['r'].count():,} comparisons, so confirm it on other plots."
        )
    return lines


def _ranges(trial: Trial) -> Iterator[str]:
    told = {
        "cover": ("canopy cover", "{:.0%}"),
        "CWSI": ("water stress (CWSI)", "{:.2f}"),
        "canopy_temperature": ("canopy temperature", "{:.1f} °C"),
        "surface_temperature": ("surface temperature", "{:.1f} °C"),
        "height_all_p95": ("height (95th percentile)", "{:.2f}"),
    }
    for n, column in enumerate(trial.columns):
        values = trial.values[..., n]
        known = np.flatnonzero(~np.isnan(values).all(axis=1))
        if not len(known) or (name := column._replace(sensor="").name) not in told:
            continue
        title, form = told.pop(name)
        if trial.is_series and len(known) > 1:
            means = np.nanmean(values[known], axis=1)
            turns = sorted({0, int(means.argmax()), len(known) - 1})
            course = (f"{form.format(means[k])} on {trial.flights[known[k]].date}" for k in turns)
            yield f"{title} averaged {', then '.join(course)}"
        else:
            low, mean, high = (form.format(f(values)) for f in (np.nanmin, np.nanmean, np.nanmax))
            yield f"{title} averaged {mean}" + f", from {low} to {high}" * (low != high)


def method(trial: Trial) -> list[str]:
    buffer = trial.job.inputs.buffer
    trimmed = f", trimmed by {buffer:g} m on every side" if buffer else ""
    return [
        f"A plot's pixels are those whose centres lie inside its boundary{trimmed}. Transparent "
        "and nodata pixels and a mosaic's empty border are left out, and the image is never "
        "resampled. Each index is computed pixel by pixel, then summarised over all valid pixels "
        "and over vegetation.",
        "Cover is the share of valid pixels that pass the flight's vegetation rule, which is "
        "listed under Flights and can be given as 'vegetation' to hold it fixed.",
    ]


def trial_warnings(trial: Trial) -> Iterator[str]:
    pairs = list(zip(trial.flights, trial.traits, strict=True))
    for flight, traits in pairs:
        if traits.problem:
            yield f"The flight '{flight.name}' has flagged, empty rows. {traits.problem}"
    for traits in trial.traits:
        yield from traits.warnings
    dates = [flight.date for flight in trial.flights]
    if len(set(dates) - {None}) > 1 and not trial.is_series and trial.job.plots:
        odd = [f.name for f in trial.flights if not f.date or dates.count(f.date) > 1]
        yield (
            f"{quoted(odd)} have no date or share one, so there are no changes or season totals. "
            "Group the files of one date into a flight in 'image_table'."
        )
    for n, column in enumerate(trial.columns):
        sizes = trial.values[:, 0, n]
        sizes = sizes[~np.isnan(sizes)] if column.trait == "pixel_size_m" else sizes[:0]
        if sizes.size and sizes.max() > 1.1 * sizes.min():
            yield (
                f"Pixels measure from {sizes.min():.3g} to {sizes.max():.3g} m. Texture depends on "
                "their size, so it cannot be compared between these flights."
            )
