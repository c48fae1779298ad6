"""Which images are views of one plant, and the mean of each plant's views."""

from typing import TYPE_CHECKING

import polars as pl

from cropline.errors import BadInput, quoted
from cropline.methods.plants.names import TRAITS
from cropline.methods.preparation.ids import id_keys
from cropline.processes.columns import renamed_apart
from cropline.processes.common.imaging.image_table import image_rows

if TYPE_CHECKING:
    from cropline.processes.common.plants.inputs import PlantTraitsInputs

PER_VIEW = ("image", "rule")


def plant_keys(inputs: "PlantTraitsInputs") -> list[pl.Series]:
    """The columns that name each image's plant; none when the plants are not named."""
    names = pl.Series("plant", [file.name for file in inputs.images.files])
    if inputs.plant_from_name:
        keys = [names.str.extract(inputs.plant_from_name)]
    elif inputs.plant_id and inputs.image_table:
        described, _ = image_rows(inputs.images.files, inputs.image_table)
        keys = [described.get_column(name, default=names.alias(name)) for name in inputs.plant_id]
    else:
        return []
    for key in keys:
        if unnamed := names.filter(id_keys(key).alias("").is_null()).to_list():
            source = "'plant_from_name' finds" if inputs.plant_from_name else "'image_table' gives"
            raise BadInput(
                f"{source} no '{key.name}' for {quoted(unnamed)}. Every image needs its plant."
            )
    return keys


def mean_of_views(table: pl.DataFrame, keys: list[pl.Series]) -> tuple[pl.DataFrame, list[str]]:
    """One row per plant, and the user's columns that differ between views and so are left out."""
    plant = pl.DataFrame({str(i): id_keys(key) for i, key in enumerate(keys)}).to_struct()
    plant = plant.rank("dense")

    def per_plant(column: pl.Series, summary: pl.Expr) -> pl.Series:
        grouped = pl.DataFrame({"plant": plant, "cell": column}).group_by(
            "plant", maintain_order=True
        )
        return grouped.agg(summary)["cell"].alias(column.name)

    cell = pl.col("cell")
    flags = cell.str.split(";").explode().drop_nulls().unique(maintain_order=True).str.join(";")
    reasons = cell.drop_nulls().unique(maintain_order=True).str.join(" ")
    ours = [
        per_plant(table["SA"].alias("n_views"), cell.count().cast(pl.Int64)),
        *(per_plant(table[name], cell.mean()) for name in (*TRAITS, "cover")),
        per_plant(table["extractor"], cell.first()),
        per_plant(table["flags"], flags).replace("", None),
        per_plant(table["reason"], reasons).replace("", None),
    ]
    taken = {*PER_VIEW, *(column.name for column in ours[1:])}
    others = [
        column
        for column in table.get_columns()
        if column.name not in taken and not any(column.equals(k, check_names=True) for k in keys)
    ]
    varying = [c.name for c in others if (per_plant(c, cell.drop_nulls().n_unique()) > 1).any()]
    first = cell.drop_nulls().first()
    theirs = pl.DataFrame([per_plant(c, first) for c in others if c.name not in varying])
    named = pl.DataFrame([per_plant(key, first) for key in keys])
    ours = renamed_apart(named, [column.name for column in ours]) + ours
    kept = renamed_apart(theirs, [column.name for column in ours])
    return pl.DataFrame([*ours[: len(keys)], *kept, *ours[len(keys) :]]), varying
