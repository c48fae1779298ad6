"""Measure a batch of plant images, for `plant-traits` and for `predict`."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import polars as pl

from cropline.methods.plants.counting import shows_several_plants
from cropline.methods.plants.fractals import fractal_dimensions
from cropline.methods.plants.names import TRAITS
from cropline.methods.plants.shape import shape_traits
from cropline.methods.plants.silhouette import Silhouette
from cropline.methods.preparation.adjustments import Note
from cropline.phrases import quoted
from cropline.processes.columns import renamed_apart
from cropline.processes.common.imaging.batch import Batch, ResultRow
from cropline.processes.common.imaging.image_loading import Flagged
from cropline.processes.common.imaging.plants import Plant, measure_plants
from cropline.processes.common.imaging.regions import table_of
from cropline.processes.common.plants import extractor
from cropline.processes.common.plants.inputs import PlantTraitsInputs
from cropline.processes.common.plants.views import find_plants, mean_of_views
from cropline.processes.steps import Context, Step

SCHEMA = {
    **dict.fromkeys((*TRAITS, "cover"), pl.Float64),
    **dict.fromkeys(("rule", extractor.COLUMN), pl.String),
}
SEVERAL = (
    "The picture shows several plants, which would be measured as one. Give 'pots' as its rows "
    "and columns or as auto, or 'roi' around one plant. If it is one plant, give 'pots' as 1,1."
)
TOUCHES = "The mask reaches the edge of the frame: the plant is cut off, or background was taken."


def measure(
    inputs: PlantTraitsInputs, then: Callable[[Batch, Context], Step], *, evidence: bool
) -> Step:
    """With `evidence`, each measured row's `extra` holds its Fractals."""
    work = partial(_measure, inputs, evidence)
    return measure_plants(inputs, work, then, "Measuring plants", seconds_per_megapixel=0.004)


def trait_tables(
    inputs: PlantTraitsInputs, batch: Batch
) -> tuple[pl.DataFrame, pl.DataFrame | None, list[Note]]:
    """The traits by image, by plant if the plants are named, and the warnings."""
    label = extractor.extractor_of(inputs).model_dump_json(exclude_defaults=True)
    images = table_of(batch, SCHEMA).with_columns(pl.lit(label).alias(extractor.COLUMN))
    plants, warnings = None, list[Note](batch.warnings())
    if found := find_plants(inputs):
        if inputs.pots:
            found = found.by_pot(images["pot"])
        keys = found.keys
        warnings += found.notes
        if inputs.plant_from_name:
            first, *rest = renamed_apart(images, [keys[0].name])
            images = pl.DataFrame([first, keys[0], *rest])
        plants, varying = mean_of_views(images, found)
        if varying:
            warnings.append(
                f"Views of one plant differ in {quoted(varying)}, which the rows by plant leave "
                "out. If that marks another occasion, as a date does, add it to 'plant_id'."
            )
    return images, plants, warnings


def _measure(inputs: PlantTraitsInputs, evidence: bool, found: Plant) -> ResultRow:
    if not found.in_pot and shows_several_plants(found.mask):
        raise Flagged("several_plants", SEVERAL)
    plant = Silhouette.cut(found.mask, found.photo.in_bytes(found.photo.grey))
    assert plant, "an empty mask is flagged before it gets here"
    fractals = fractal_dimensions(plant, inputs.scales)
    row = ResultRow(
        shape_traits(plant, found.mm_per_pixel or inputs.mm_per_pixel or 1),
        extra=fractals if evidence else None,
    )
    undefined = defaultdict(list)
    for name, fractal in fractals.items():
        row.values[name] = fractal.value
        if fractal.reason:
            undefined[fractal.reason].append(name)
    if plant.touches_frame:
        row.flags["touches_frame"] = TOUCHES
    if undefined:
        sentences = (f"No {', '.join(names)}: {reason}." for reason, names in undefined.items())
        row.flags["no_dimension"] = " ".join(sentences)
    return row
