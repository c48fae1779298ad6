"""The ranking of a search that was made elsewhere."""

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.methods.feature_groups.planning import SearchSettings, capped_group_size
from cropline.methods.feature_groups.ranking import Ranking
from cropline.methods.feature_groups.subsets import PAD, SEPARATOR
from cropline.methods.preparation.adjustments import Note
from cropline.phrases import listed_rows


def rank_scored_subsets(
    subsets: pl.Series, rmse: np.ndarray, settings: SearchSettings, max_rmse: float | None = None
) -> tuple[Ranking, list[Note]]:
    """Rank subsets that already have their errors.

    Parameters
    ----------
    subsets : The features of each, as names joined by semicolons.
    rmse : The error of each.
    settings : Only `max_rule_size` counts, to refuse subsets with too many rules to mine.
    max_rmse : Subsets up to this error are retained as good. By default all are.

    Returns
    -------
    A `Ranking` for `select_groups`, and any warnings.
    """
    name = pl.element().str.strip_chars()
    baskets = subsets.cast(pl.String).fill_null("").str.split(SEPARATOR)
    baskets = baskets.list.eval(name.filter(name != "")).list.unique().list.sort()
    sizes = baskets.list.len().to_numpy().astype(int)
    faults = {"names no feature": sizes == 0, "has an empty or negative 'rmse'": ~(rmse >= 0)}
    for fault, faulty in faults.items():
        if faulty.any():
            raise BadInput(
                f"'scored_subsets' {fault} in {listed_rows(np.flatnonzero(faulty))}. Correct or "
                "remove them."
            )
    if sizes.max(initial=0) < 2:
        raise BadInput(f"No row of 'scored_subsets' has two features. Join names by '{SEPARATOR}'.")
    every = baskets.explode()
    names = every.unique().sort().to_list()
    capped_group_size(settings, len(names), sizes.max())  # refuses what is too large to mine
    members = np.full((len(sizes), sizes.max()), PAD, np.int16)
    members[np.arange(sizes.max()) < sizes[:, None]] = every.rank("dense").to_numpy() - 1
    warnings: list[Note] = []
    if repeats := len(members) - baskets.n_unique():
        warnings.append(f"Rows that repeat an earlier subset, and count each time: {repeats:,}.")
    return Ranking.of(names, members, rmse, np.inf if max_rmse is None else max_rmse), warnings
