"""Average the traits of the images that show one plant."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from cropline.methods.plants.names import TRAITS
from cropline.methods.preparation.adjustments import Note

AVERAGED = (*TRAITS, "cover", "non_green_share")
PER_VIEW = ("image", "rule", "mm_per_pixel")  # columns that mean nothing for a whole plant


@dataclass(frozen=True)
class PlantIds:
    """Which plant each row of a table of images shows."""

    keys: list[pl.Series]  # the columns that name each row's plant
    codes: np.ndarray  # each row's plant
    notes: list[Note]

    def by_pot(self, pots: pl.Series) -> Self:
        """For a table with a row for every pot of each image. What was named is then the tray."""
        n_pots = len(pots) // len(self.codes)
        image, pot = np.divmod(np.arange(len(pots)), n_pots)
        keys = [*(key.gather(image) for key in self.keys), pots]
        return type(self)(keys, self.codes[image] * n_pots + pot, self.notes)


class PlantMeans(NamedTuple):
    """The parts of a table that has one row for each plant."""

    keys: pl.DataFrame
    measured: list[pl.Series]  # the number of views, the means, and the flags of any view
    shared: pl.DataFrame  # the user's columns on which each plant's views agree
    varying: list[str]  # the names of the user's other columns


def mean_of_views(table: pl.DataFrame, plants: PlantIds) -> PlantMeans:
    """`table` is that of `plant-traits`. A view that lacks a value is left out of that mean."""

    def per_plant(column: pl.Series, summary: pl.Expr) -> pl.Series:
        cells = pl.DataFrame({"plant": plants.codes, "cell": column})
        return cells.group_by("plant", maintain_order=True).agg(summary)["cell"].alias(column.name)

    cell = pl.col("cell")
    first = cell.drop_nulls().first()
    flags = cell.str.split(";").explode().drop_nulls().unique(maintain_order=True).str.join(";")
    reasons = cell.drop_nulls().unique(maintain_order=True).str.join(" ")
    n_views = per_plant(table["SA"].alias("n_views"), cell.count().cast(pl.Int64))
    measured = [
        *(per_plant(table[name], cell.mean()) for name in AVERAGED if name in table.columns),
        per_plant(table["extractor"], cell.first()),
        per_plant(table["flags"], flags).replace("", None),
        per_plant(table["reason"], reasons).replace("", None),
    ]
    not_users = {*PER_VIEW, *(column.name for column in measured)}
    shared, varying = [], []
    for column in table.get_columns():
        is_key = any(column.equals(key, check_names=True) for key in plants.keys)
        if is_key or column.name in not_users:
            continue
        if (per_plant(column, cell.drop_nulls().n_unique()) > 1).any():
            varying.append(column.name)
        else:
            shared.append(per_plant(column, first))
    keys = pl.DataFrame([per_plant(key, first) for key in plants.keys])
    return PlantMeans(keys, [n_views, *measured], pl.DataFrame(shared), varying)
