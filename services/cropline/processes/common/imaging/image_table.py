"""The `image_table`: a row for each image, whose columns reach the output."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.files import File
from cropline.methods.preparation.answers import Answers
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import quoted
from cropline.processes.common.headings import columns_matching
from cropline.processes.common.imaging.pairing import match_rows
from cropline.processes.sources import TableInput

FILE_NAMES = ("image", "(image|photo|photograph|picture|file)(file)?(name)?")


def open_image_table(
    images: Sequence[File], table: TableInput, answers: Answers
) -> tuple[PreparedTable, np.ndarray]:
    """The table, and each image's row in it. An empty last row stands for those that have none."""
    frame, _, rows = _matched(images, table)
    found = np.array([frame.height if row is None else row for row in rows])
    padded = take_rows(frame, [*range(frame.height), None])
    return PreparedTable("image_table", padded, answers), found


def image_rows(images: Sequence[File], table: TableInput) -> tuple[pl.DataFrame, list[str]]:
    """The table's other columns with a row for each image, null where it has none; and warnings."""
    frame, key, rows = _matched(images, table)
    names = [file.name for file in images]
    warnings = []
    if lacking := [name for name, row in zip(names, rows, strict=True) if row is None]:
        warnings.append(f"'image_table' has no row for {quoted(lacking)}.")
    used = set(rows)
    if spare := [str(c) for row, c in enumerate(frame[key]) if row not in used and c is not None]:
        warnings.append(f"'image_table' names images that were not sent: {quoted(spare)}.")
    others = pl.DataFrame([column for column in frame.get_columns() if column.name != key])
    return take_rows(others, rows), warnings


def _matched(
    images: Sequence[File], table: TableInput
) -> tuple[pl.DataFrame, str, list[int | None]]:
    key = next(iter(columns_matching(table.schema, *FILE_NAMES)), None)
    if key is None:
        names = quoted([column.name for column in table.schema.columns])
        raise BadInput(
            "'image_table' needs the images' file names, in a column called 'image'. It has "
            f"{names}."
        )
    frame = table.load()
    return frame, key, match_rows([file.name for file in images], frame[key])


def take_rows(frame: pl.DataFrame, rows: Sequence[int | None]) -> pl.DataFrame:
    # Series.gather would read a name such as "^a$" as a pattern.
    return frame.select(pl.all().gather(pl.Series(rows, dtype=pl.UInt32))) if frame.width else frame
