"""What the report says of a trial in words."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from cropline.methods.plots.trial import MeasuredTrial
from cropline.phrases import counted

FLAGS = {
    "outside_image": "off the image",
    "no_valid_pixels": "on transparent or nodata pixels",
    "no_pixel_centre": "too small to hold a pixel's centre",
    "partial": "only partly seen",
    "few_pixels": "with under 30 pixels",
    "overlaps": "overlapping another plot",
    "empty_after_buffer": "narrower than the buffer",
    "bad_geometry": "with no usable boundary",
    "outside_mask": "beyond the mask",
    "cover_unknown": "where plants cannot be told from soil",
    "overexposed": "overexposed",
    "negative_reflectance": "with negative reflectance",
    "position_doubtful": "from a flight whose position is in doubt",
    "ground_doubtful": "whose ground level is in doubt",
    "flight_failed": "from a flight that could not be measured",
}


def findings(
    trial: MeasuredTrial, field_trait: str | None, correlations: pl.DataFrame | None
) -> list[str]:
    seen = trial.seen
    flights, plots = seen.shape
    on = f"each of {flights:,} flights" if flights > 1 else "the flight"
    least, most = seen.sum(axis=1).min(), seen.sum(axis=1).max()
    number = f"{least:,}" if least == most else f"Between {least:,} and {most:,}"
    opening = f"{number} of {plots:,} plots were measured on {on}"
    if trial.setup.plots is None:
        opening = f"{seen.sum():,} of {flights:,} images were measured, each as one plot"
    flags = trial.flag_counts(by_sensor=False)
    if doubts := [f"{count:,} {FLAGS[flag]}" for flag, count in flags.items() if flag in FLAGS]:
        opening += f" (rows to check, by the column 'flags': {'; '.join(doubts)})"
    ranges = "; ".join(_ranges(trial)) or "the table has the statistics of each"
    lines = [f"{opening}.", f"{ranges[0].upper()}{ranges[1:]}."]
    lines += _moves(trial)
    if correlations is not None and (best := correlations.row(0, named=True))["r"] is not None:
        lines.append(
            f"{field_trait} follows {best['trait']} on {best['flight']} most "
            f"closely (r = {best['r']:.2f}, {best['n']} plots), but that is the best of "
            f"{correlations['r'].count():,} comparisons, so confirm it on other plots."
        )
    return lines


def _moves(trial: MeasuredTrial) -> list[str]:
    """A sentence on how far the outlines were moved, if they were."""
    records = [
        (f.name, t.sensors[0])
        for f, t in zip(trial.flights, trial.traits, strict=True)
        if t.sensors
    ]
    moved = [
        np.hypot(r["shift_x_m"], r["shift_y_m"]) for _, r in records if r["shift_status"] == "moved"
    ]
    if not moved:
        return []
    reference = next((name for name, r in records if r["shift_status"] == "reference"), None)
    where = f"'{reference}'" if reference else "the outlines"
    return [
        f"{counted(len(moved), 'flight')} lay up to {max(moved):.2f} m from {where}, and the "
        "outlines were moved to follow."
    ]


def _ranges(trial: MeasuredTrial) -> Iterator[str]:
    """A clause on the level of each main trait."""
    told = {
        "cover": ("green cover", "{:.0%}"),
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
            first_peak_last = sorted({0, int(means.argmax()), len(known) - 1})
            course = (
                f"{form.format(means[k])} on {trial.flights[known[k]].date}"
                for k in first_peak_last
            )
            yield f"{title} averaged {', then '.join(course)}"
        else:
            low, mean, high = (form.format(f(values)) for f in (np.nanmin, np.nanmean, np.nanmax))
            spread = f", from {low} to {high}" if low != high else ""
            yield f"{title} averaged {mean}{spread}"


def method(trial: MeasuredTrial) -> list[str]:
    (along, across), located = trial.setup.options.buffers, any(t.crs for t in trial.traits)
    unit, trimmed = "m" if located else "pixels", ""
    if along != across:
        trimmed = f", trimmed by {along:g} {unit} at each end and {across:g} at each long side"
    elif along:
        trimmed = f", trimmed by {along:g} {unit} on every side"
    return [
        f"A plot's pixels are those whose centres lie inside its boundary{trimmed}. Transparent "
        "and nodata pixels and a mosaic's empty border are left out, and the image is never "
        "resampled. Each index is computed pixel by pixel, then summarised over all valid pixels "
        "and over vegetation.",
        "Cover is green cover: the share of valid pixels that pass the flight's vegetation rule, "
        "which is listed under Flights and can be given as 'vegetation' to hold it fixed. Total "
        "cover adds yellow plants, where their colour tells them from the soil.",
    ]
