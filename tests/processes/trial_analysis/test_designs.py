"""Common designs give the numbers of their textbook analyses, with statsmodels as the reference."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from statsmodels.formula.api import mixedlm, ols

from cropline.errors import AmbiguousInput, BadInput
from tests.support.generated.trials import analyse, generate, one, warned

BLOCKS = generate(seed=3, genotypes=10, reps=4)[0].select("genotype", "y", block="rep")


def as_pandas(table):
    return pd.DataFrame(table.to_dict(as_series=False))


def error_of(formula, table):
    """The residual mean square and its degrees of freedom."""
    fit = ols(formula, as_pandas(table)).fit()
    return fit.mse_resid, fit.df_resid


def split_plot():
    """Each plot of `BLOCKS` gets three rates of nitrogen."""
    rates = pl.DataFrame({"nitrogen": [0.0, 0.3, 0.6]})
    table = BLOCKS.join(rates, how="cross", maintain_order="left")
    noise = np.random.default_rng(4).normal(0, 0.3, table.height)
    return table.with_columns(pl.col("y") + 10 * pl.col("nitrogen") + noise)


@pytest.mark.parametrize("inputs", [{}, {"block": "block"}, {"rep": "block"}])
def test_complete_blocks_have_the_lsd_of_their_anova_and_the_headline_goes_by_it(inputs):
    found = analyse(BLOCKS, **inputs)
    mean_square, degrees = error_of("y ~ genotype + C(block)", BLOCKS)
    lsd = stats.t.ppf(0.975, degrees) * np.sqrt(2 * mean_square / 4)
    assert one(found["traits"])["lsd"] == pytest.approx(lsd)
    means = BLOCKS.group_by("genotype").agg(pl.mean("y"))["y"]
    close = (means.max() - means <= lsd).sum() - 1
    assert f"Of the other 9, {close} cannot be told" in found["summary"]["findings"][0]


def test_a_rate_of_fertiliser_is_asked_about_and_its_whole_plots_give_the_main_effects():
    with pytest.raises(AmbiguousInput, match="each level of 'nitrogen'") as asked:
        analyse(split_plot())
    answers = {choice.label: choice.inputs for choice in asked.value.question.choices}
    found = analyse(split_plot(), **answers["It is a sample within a plot"])
    whole_plots = split_plot().group_by("genotype", "block").agg(pl.mean("y"))
    mean_square, _ = error_of("y ~ genotype + C(block)", whole_plots)
    assert one(found["traits"], trait="y")["sed"] == pytest.approx(np.sqrt(2 * mean_square / 4))


def test_a_plot_gains_nothing_by_losing_its_poorest_subplot():
    exact = split_plot().with_columns(
        y=BLOCKS["y"].gather(np.arange(120) // 3) + 10 * pl.col("nitrogen")
    )
    inputs = {"plot": ["genotype", "block"], "repeats": "mean"}
    whole = analyse(exact, **inputs)["table"]
    for lost in (exact[1:], exact.with_columns(exact["y"].clone().scatter(0, None))):
        found = analyse(lost, **inputs)
        assert_frame_equal(found["table"], whole)
        assert warned(found, "Some plots lack a level of 'nitrogen'")
    assert whole["trait"].unique().to_list() == ["y"]


def test_a_factorial_of_three_genotypes_with_no_reps_is_asked_about():
    three = split_plot().filter(pl.col("genotype") < "G0003").drop("block")
    with pytest.raises(AmbiguousInput, match="each level of 'nitrogen'"):
        analyse(three)


def test_the_questions_lead_a_latin_square_to_the_lsd_of_its_anova():
    down, across = np.divmod(np.arange(25), 5)
    noise = np.random.default_rng(5).normal(size=25)
    square = pl.DataFrame({"genotype": (down + across) % 5, "down": down, "across": across})
    square = square.with_columns(y=3 * down + 2 * across + noise)
    inputs = {}
    for axis in ("row", "column"):
        with pytest.raises(AmbiguousInput) as asked:
            analyse(square, **inputs)
        inputs |= next(c.inputs for c in asked.value.question.choices if c.label.endswith(axis))
    mean_square, degrees = error_of("y ~ C(genotype) + C(down) + C(across)", square)
    lsd = stats.t.ppf(0.975, degrees) * np.sqrt(2 * mean_square / 5)
    assert one(analyse(square, **inputs)["traits"])["lsd"] == pytest.approx(lsd, rel=1e-4)


def test_sites_without_replicates_count_beside_those_that_have_them():
    sites = BLOCKS.rename({"block": "site"})
    again = sites.filter(pl.col("site") < 3).with_columns(pl.col("y").reverse())
    table = pl.concat([sites, again])
    cells = table.group_by("genotype", "site").agg(pl.mean("y"))
    means = cells.group_by("genotype").agg(pl.mean("y")).sort("genotype")
    found = analyse(table)["across"].sort("genotype")
    assert set(found["environments"]) == {4}
    np.testing.assert_allclose(found["mean"], means["y"])


def test_a_site_that_is_left_out_of_the_means_is_named():
    failed = pl.when(block=4).then(0).otherwise("y")
    found = analyse(BLOCKS.with_columns(y=failed).rename({"block": "site"}))
    assert warned(found, "The means over environments leave out 'y' (4).")


def test_the_headline_tells_of_the_strongest_stress():
    found = analyse(split_plot(), treatment="nitrogen", control="0.6")
    assert found["summary"]["findings"][-1].startswith("Beside '0.6', 'y' (0) is")


def test_one_value_for_each_genotype_and_site_is_ranked_over_the_sites():
    found = analyse(BLOCKS.rename({"block": "site"}), outputs=["across", "ranking"])
    mean_square, _ = error_of("y ~ genotype + C(block)", BLOCKS)
    means = BLOCKS.group_by("genotype").agg(pl.mean("y")).sort("y", descending=True)
    assert found["across"]["genotype"].to_list() == means["genotype"].to_list()
    np.testing.assert_allclose(found["across"]["mean"], means["y"])
    np.testing.assert_allclose(found["across"]["se"], np.sqrt(mean_square / 4), rtol=1e-5)
    assert "over 4 environments" in found["summary"]["findings"][0] and found["ranking"].png


def test_rows_and_columns_that_start_again_are_nested_in_their_reps():
    table = generate(seed=1, genotypes=35, reps=2, columns=7)[0]
    table = table.with_columns(row=(pl.col("row") - 1) % 5 + 1)
    found = analyse(table)
    nested = {"row": "0 + C(rep):C(row)", "column": "0 + C(rep):C(column)"}
    terms = nested | {"genotype": "0 + genotype"}
    data = as_pandas(table.with_columns(everything=1))
    fit = mixedlm("y ~ C(rep)", data, groups="everything", vc_formula=terms).fit()
    assert one(found["traits"])["deviance"] == pytest.approx(-2 * fit.llf, abs=1e-3)
    assert warned(found, "Rows and columns start again in each 'rep'")
    mistyped = table.with_columns(column=table["column"].scatter(0, 2))
    with pytest.raises(BadInput, match="'101', '102' share row 1 and column 2"):
        analyse(mistyped)


def test_a_value_that_slipped_into_the_name_is_pointed_out():
    text = BLOCKS.select("block", "genotype", "y").write_csv() + "4,G0001 20.5\n"
    assert warned(analyse(text.encode()), "No trait has a value for 'G0001 20.5'")


@pytest.mark.parametrize("heading", ["", "Unnamed: 0", "rownames"])
def test_the_row_numbers_of_r_and_pandas_are_no_trait(heading):
    text = BLOCKS.with_row_index("numbers", 1).write_csv().replace("numbers", heading)
    assert analyse(text.encode())["traits"]["trait"].to_list() == ["y"]


@pytest.mark.parametrize("headings", [("Sorte", "Wdh"), ("Variedad", "Bloque")])
def test_headings_in_other_languages(headings):
    table = BLOCKS.rename(dict(zip(("genotype", "block"), headings, strict=True)))
    columns = analyse(table)["summary"]["columns"]
    assert (columns["genotype"], columns["rep"]) == headings
