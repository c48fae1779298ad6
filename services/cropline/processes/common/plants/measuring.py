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
from cropline.methods.plants.views import PlantMeans, mean_of_views
from cropline.methods.preparation.adjustments import Note
from cropline.phrases import quoted
from cropline.processes.columns import rename_clashes
from cropline.processes.common.imaging.batch import Batch, ResultRow
from cropline.processes.common.imaging.image_loading import Flagged
from cropline.processes.common.imaging.plants import Plant, measure_plants
from cropline.processes.common.imaging.regions import region_table
from cropline.processes.common.plants import extractor
from cropline.processes.common.plants.inputs import PlantTraitsInputs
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
    inputs: PlantTraitsInputs, then: Callable[[Batch, Context], Step], *, keep_fractals: bool
) -> Step:
    """With `keep_fractals`, each measured row's `extra` holds its Fractals."""
    work = partial(_measure, inputs, keep_fractals)
    return measure_plants(inputs, work, then, "Measuring plants", seconds_per_megapixel=0.004)


def trait_tables(
    inputs: PlantTraitsInputs, batch: Batch
) -> tuple[pl.DataFrame, pl.DataFrame | None, list[Note]]:
    """The traits by image, by plant if the plants are named, and the warnings."""
    label = extractor.extractor_of(inputs).model_dump_json(exclude_defaults=True)
    images = region_table(batch, SCHEMA).with_columns(pl.lit(label).alias(extractor.COLUMN))
    warnings = list[Note](batch.warnings())
    ids = inputs.plant_ids()
    if ids is None:
        return images, None, warnings
    if inputs.pots:
        ids = ids.by_pot(images["pot"])
    warnings += ids.notes
    if inputs.plant_from_name:
        plant = ids.keys[0]
        image, *rest = rename_clashes(images, [plant.name])
        images = pl.DataFrame([image, plant, *rest])
    means = mean_of_views(images, ids)
    if means.varying:
        warnings.append(
            f"Views of one plant differ in {quoted(means.varying)}, which the rows by plant leave "
            "out. If that marks another occasion, as a date does, add it to 'plant_id'."
        )
    return images, _plant_table(means), warnings


def _plant_table(means: PlantMeans) -> pl.DataFrame:
    keys = rename_clashes(means.keys, [column.name for column in means.measured])
    shared = rename_clashes(means.shared, [column.name for column in keys + means.measured])
    return pl.DataFrame([*keys, *shared, *means.measured])


def _measure(inputs: PlantTraitsInputs, keep_fractals: bool, plant: Plant) -> ResultRow:
    if not plant.in_pot and shows_several_plants(plant.mask):
        raise Flagged("several_plants", SEVERAL)
    silhouette = Silhouette.cut(plant.mask, plant.photo.in_bytes(plant.photo.grey))
    assert silhouette, "an empty mask is flagged before it gets here"
    fractals = fractal_dimensions(silhouette, inputs.scales)
    row = ResultRow(
        shape_traits(silhouette, plant.mm_per_pixel or inputs.mm_per_pixel or 1),
        extra=fractals if keep_fractals else None,
    )
    undefined = defaultdict(list)
    for name, fractal in fractals.items():
        row.values[name] = fractal.value
        if fractal.reason:
            undefined[fractal.reason].append(name)
    if silhouette.touches_frame:
        row.flags["touches_frame"] = TOUCHES
    if undefined:
        sentences = (f"No {', '.join(names)}: {reason}." for reason, names in undefined.items())
        row.flags["no_dimension"] = " ".join(sentences)
    return row
