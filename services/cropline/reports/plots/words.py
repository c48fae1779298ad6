"""The columns of plot traits in words, for titles and axes."""

import re

NAMES = {
    "cover (green)": "Green cover",
    "total_cover": "Total cover",
    "T_C": "Temperature (°C)",
    "height": "Height",
}
PIXELS = {"all": "plot", "vegetation": "vegetation"}
_STATISTIC = re.compile(r"(.+)_(all|vegetation)_(mean|median|p95)")


def in_words(column: str) -> str:
    """Such as "NDVI, plot median" for `NDVI_all_median`. Other names stay as they are."""
    if found := _STATISTIC.fullmatch(column):
        trait, pixels, statistic = found.groups()
        return f"{in_words(trait)}, {PIXELS[pixels]} {statistic.replace('p95', '95th percentile')}"
    return NAMES.get(column, column)
