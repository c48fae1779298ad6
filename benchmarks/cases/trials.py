"""trial-analysis beside statsmodels, and reshape-table beside pandas."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.bench_trials import with_statsmodels, with_traits
from benchmarks.case import Case, Rival


def blocks_with_statsmodels(path):
    """Only for one trait, and with no trend."""
    return with_statsmodels(pd.read_csv(path))


def trial_analysis(folder, size):
    shapes = {"small": (330, 3), "usual": (1000, 20), "other": (5000, 4), "large": (1000, 200)}
    plots, traits = shapes[size]
    path = folder / "trial.csv"
    with_traits(plots, traits - 1)[0].write_csv(path, float_precision=5)
    peer = Rival(
        "statsmodels, with no trend", partial(blocks_with_statsmodels, path), share=1 / traits
    )
    return Case(f"{plots:,} plots, {traits} traits", {"dataset": path}, peer)


def pivot_with_pandas(path):
    return pd.read_csv(path).pivot(index=["plot", "genotype"], columns="trait", values="value")


def reshape_table(folder, size):
    shapes = {"small": (60, 40), "usual": (2000, 40), "other": (200, 400), "large": (20_000, 40)}
    plots, traits = shapes[size]
    plot, trait = np.divmod(np.arange(plots * traits), traits)
    path, values = folder / "observations.csv", np.random.default_rng(5).normal(50, 9, len(plot))
    pl.DataFrame(
        {"plot": plot, "genotype": plot % 97, "trait": trait, "value": values}
    ).with_columns(
        pl.format("line {}", "genotype").alias("genotype"),
        pl.format("trait {}", "trait").alias("trait"),
    ).write_csv(path, float_precision=2)
    peer = Rival("pandas.pivot", partial(pivot_with_pandas, path))
    return Case(f"{plots:,} plots × {traits} traits", {"dataset": path}, peer)


CASES = {"trial-analysis": trial_analysis, "reshape-table": reshape_table}
