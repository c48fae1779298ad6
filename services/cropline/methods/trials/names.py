"""Names that a declaration needs, without the libraries that compute."""

import re

FEATURES = (
    "max",
    "day_of_max",
    "auc",
    "max_rate",
    "day_of_max_rate",
    "day_to_level",
    "senescence_onset",
)
SIZE_FEATURES = ("max", "auc", "max_rate")  # better in the same direction as their trait
FEWEST_DATES = 3  # for a curve


def is_cover(trait: str) -> bool:
    return bool(re.search(r"(^|[\W_])cover($|[\W_])", trait.lower()))
