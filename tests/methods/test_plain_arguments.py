"""Arguments as a notebook has them give the right numbers, or a refusal."""

import numpy as np
import polars as pl
import pytest

from cropline.errors import BadInput
from cropline.methods.indices.program import compute
from cropline.methods.phenology.degree_days import degree_days
from cropline.methods.structure.correlation import correlate
from cropline.methods.texture.cooccurrence import cooccurrence
from cropline.methods.trials.fitting import fit_traits
from cropline.methods.trials.layout import FitOptions, Layout


def test_degree_days_take_daily_means_and_refuse_days_as_rows():
    assert degree_days(np.array([12.0, 20, 25]), 10).tolist() == [2, 10, 15]
    with pytest.raises(BadInput, match="has 3 rows"):
        degree_days(np.array([[8.0, 20], [9, 22], [11, 25]]), 10)


@pytest.mark.parametrize("stray", [-1, 4, 256])
def test_a_level_out_of_range_is_refused_only_where_it_is_selected(stray):
    levels = np.array([[0, 1, stray]])
    assert cooccurrence(levels, levels != stray, 4).sum() == 1
    with pytest.raises(ValueError, match="from 0 to 3"):
        cooccurrence(levels, None, 4)


def test_one_index_may_be_named_without_a_list():
    bands = {"red": np.array([0.1]), "nir": np.array([0.3])}
    assert compute("NDVI", bands)["NDVI"] == pytest.approx([0.5])


def test_a_frame_is_correlated_as_its_values_are():
    values = np.random.default_rng(0).normal(size=(20, 3))
    np.testing.assert_allclose(correlate(pl.DataFrame(values))[0], np.corrcoef(values.T))


def test_one_trait_may_be_a_plain_array_and_a_spatial_model_needs_positions():
    layout, values = Layout(np.arange(30) % 10), np.random.default_rng(0).normal(size=30)
    (fit,) = fit_traits(layout, values)
    np.testing.assert_allclose(fit.genotypes["blue"], values.reshape(3, 10).mean(axis=0))
    with pytest.raises(BadInput, match="needs 4 rows and 4 columns"):
        fit_traits(layout, values, FitOptions("spatial"))
