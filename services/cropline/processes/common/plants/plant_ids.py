"""Which images are views of one plant, by their file names or by the `image_table`."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.files import File
from cropline.methods.plants.views import PlantIds
from cropline.methods.preparation.answers import Answers
from cropline.methods.preparation.experimental_units import told_apart
from cropline.methods.preparation.labels import Labels
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import quoted
from cropline.processes.common.headings import PLACES, TREATMENTS, columns_matching
from cropline.processes.common.imaging.image_table import open_image_table
from cropline.processes.sources import TableInput


def ids_from_names(images: Sequence[File], pattern: str, answers: Answers) -> PlantIds:
    names = pl.Series("plant", [file.name for file in images])
    table = PreparedTable("images", names.str.extract(pattern).to_frame(), answers)
    rows = np.arange(len(images))
    return _plant_ids(images, table, rows, ["plant"], [], "'plant_from_name' finds")


def ids_from_table(
    images: Sequence[File], image_table: TableInput, columns: list[str], answers: Answers
) -> PlantIds:
    table, rows = open_image_table(images, image_table, answers)
    places = columns_matching(image_table.schema, *PLACES, *TREATMENTS, besides=columns)
    return _plant_ids(images, table, rows, columns, places, "'image_table' gives")


def _plant_ids(
    images: Sequence[File],
    table: PreparedTable,
    rows: np.ndarray,
    columns: list[str],
    places: list[str],
    source: str,
) -> PlantIds:
    """`places` are columns such as the plot, within each of which the plants' names may restart."""
    parts = [table.labels(column).take(rows) for column in columns]
    for part in parts:
        if unnamed := [file.name for file, blank in zip(images, part.blank, strict=True) if blank]:
            raise BadInput(
                f"{source} no '{part.column}' for {quoted(unnamed)}. Every image needs its plant."
            )
    plants, wider = told_apart(table, Labels.combined(parts), places, rows)
    keys = pl.DataFrame([table.frame[column] for column in (*columns, *wider)])[rows]
    return PlantIds(keys.get_columns(), plants.codes, table.notes)
