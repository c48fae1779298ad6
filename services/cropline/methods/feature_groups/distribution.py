"""What the scores of all subsets look like, of those retained, and of those that hold the core."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cropline.methods.feature_groups.ranking import SLICES, Ranking
from cropline.methods.feature_groups.subsets import holding, sizes_of

BINS = 40


def populations(ranking: Ranking, core: Sequence[int]) -> dict[str, np.ndarray]:
    """How many subsets of each population each listed subset stands for."""
    before = ranking.weight.cumsum() - ranking.weight
    retained = np.clip(ranking.n_retained - before, 0, ranking.weight)
    with_core = retained * holding(ranking.members, core) if core else np.zeros(len(retained))
    return {"all": ranking.weight, "retained": retained, "core": with_core}


def summaries(ranking: Ranking, core: Sequence[int]) -> pl.DataFrame:
    rows = []
    for name, weight in populations(ranking, core).items():
        row = {"subsets": name, "count": round(weight.sum())}
        for measure, values in (("rmse", ranking.rmse), ("size", sizes_of(ranking.members))):
            described = _described(values[weight > 0].astype(float), weight[weight > 0])
            row |= {f"{measure}_{statistic}": value for statistic, value in described.items()}
        rows.append(row)
    return pl.DataFrame(rows)


def histograms(ranking: Ranking, core: Sequence[int]) -> pl.DataFrame:
    """Counts by RMSE. The retained subsets and those with the core share their bins."""
    weights, tables = populations(ranking, core), []
    for name, weight in weights.items():
        spanned = ranking.rmse[weights["all" if name == "all" else "retained"] > 0].astype(float)
        edges = np.histogram_bin_edges(spanned, int(np.clip(np.sqrt(len(spanned)), 8, BINS)))
        count, _ = np.histogram(ranking.rmse, edges, weights=weight)
        bins = {"rmse_from": edges[:-1], "rmse_to": edges[1:], "count": count}
        tables.append(pl.DataFrame({"subsets": name, **bins, "share": count / (count.sum() or 1)}))
    return pl.concat(tables)


def slices(ranking: Ranking) -> pl.DataFrame:
    sizes = [ranking.slice_size(percent) for percent in SLICES]
    available = [ranking.slice(percent) is not None for percent in SLICES]
    return pl.DataFrame(
        {
            "slice": SLICES,
            "subsets": sizes,
            "rmse_limit": [float(ranking.rmse[ranking.listed(size) - 1]) for size in sizes],
            "available": available,
            "found": [ranking.recall(size) for size in sizes],
        }
    )


def _described(values: np.ndarray, weight: np.ndarray) -> dict[str, float | None]:
    if not len(values):
        return dict.fromkeys(("mean", "std", "min", "q1", "median", "q3", "max"))
    mean = np.average(values, weights=weight)
    squares = weight @ (values - mean) ** 2
    quartiles = np.quantile(values, [0, 0.25, 0.5, 0.75, 1], weights=weight, method="inverted_cdf")
    return {
        "mean": mean,
        "std": np.sqrt(squares / (weight.sum() - 1)) if weight.sum() > 1 else None,
        **dict(zip(("min", "q1", "median", "q3", "max"), quartiles.tolist(), strict=True)),
    }
