"""Carry how traits were measured from `plant-traits`, through a stored model, to `predict`."""

import numpy as np
import polars as pl
from pydantic import ValidationError

from cropline.errors import BadInput
from cropline.formats.growth_meta import Extractor
from cropline.methods.plants.names import EXTRACTOR_VERSION
from cropline.methods.preparation.column_names import name_key
from cropline.processes.common.plants.inputs import PlantTraitsInputs

COLUMN = "extractor"
SEGMENTING = {"method", "signal", "floor", "threshold", "min_area", "min_share", "edge_operator"}
CARD = {"card_spacing_mm", "correct_colours", "leave_out_card"}
SETTINGS = {"roi", "roi_polygon", "full_scale", "scales", *CARD, *SEGMENTING}


def extractor_of(inputs: PlantTraitsInputs) -> Extractor:
    settings = inputs.model_dump(include=SETTINGS, exclude_defaults=True)
    if not inputs.masks:
        settings["method"] = inputs.method
    return Extractor(
        version=EXTRACTOR_VERSION,
        mm_per_pixel=inputs.mm_per_pixel,
        masks=inputs.masks is not None,
        model=inputs.model.source.sha256[:12] if inputs.model else None,
        settings=settings,
    )


def extractors_in(table: pl.DataFrame, rows: np.ndarray | slice = slice(None)) -> list[Extractor]:
    """The ways of measuring that a table's column `extractor` records, the commonest first.

    A user's own column of that name gives none.
    """
    cells = next((column for column in table if name_key(column.name) == COLUMN), None)
    if cells is None or cells.dtype != pl.String:
        return []
    texts = cells.alias(COLUMN)[rows].drop_nulls()
    counts = texts.value_counts().sort("count", COLUMN, descending=True)
    try:
        return [Extractor.model_validate_json(text) for text in counts[COLUMN]]
    except ValidationError:
        return []


def compare_extractors(trained: Extractor, other: Extractor, whose: str) -> list[str]:
    """Refuse traits that cannot be compared with `trained`'s, and warn of any that may differ."""
    if other.version != trained.version:
        raise BadInput(
            f"{whose} come from version {other.version} of 'plant-traits', and the model's from "
            f"version {trained.version}. Measure all images with one release, and train again."
        )
    if other.units != trained.units:
        raise BadInput(
            f"{whose} are in {other.units}, and the model's are in {trained.units}. Measure all "
            "images with 'mm_per_pixel', or all without."
        )
    ours, theirs = (
        {**e.model_dump(exclude={"settings"}), **e.all_settings} for e in (trained, other)
    )
    if differing := [name for name in ours | theirs if ours.get(name) != theirs.get(name)]:
        return [
            f"{whose} were not measured as the model's were (they differ in "
            f"{', '.join(differing)}). Traits depend on resolution, framing and masks, so check "
            "the estimates against a few weighed plants."
        ]
    return []
