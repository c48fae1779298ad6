import numpy as np
import polars as pl

from cropline.methods.feature_groups.groups import select_groups
from cropline.methods.feature_groups.planning import SearchSettings
from cropline.methods.feature_groups.samples import training_samples
from cropline.methods.feature_groups.study import prepare_search, score_every_subset
from cropline.methods.preparation.table import PreparedTable
from cropline.methods.preparation.validation_units import UnitColumns


def test_a_search_by_the_entry_points_finds_the_planted_features():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.uniform(size=(120, 6)), list("abcdef"), orient="row")
    frame = frame.with_columns(y=pl.col("b") + pl.col("e"), site=np.arange(120) % 6)
    samples = training_samples(
        PreparedTable("rows", frame), list("abcdef"), "y", UnitColumns(["site"])
    )
    ranking = score_every_subset(prepare_search(samples, SearchSettings(n_trees=5)))
    assert ranking.total == 20 + 15 + 6 + 1  # of 3 to 6 features
    assert {ranking.names[feature] for feature in select_groups(ranking, 2).core} == {"b", "e"}
