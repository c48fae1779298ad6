"""Which rows `trait-structure` counts as one replicate."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import cropline
from cropline.errors import AmbiguousInput


def trial(seed=0):
    """Two treatments of six plots, each with five plants that are much alike."""
    random = np.random.default_rng(seed)
    plot, plant = np.indices((12, 5)).reshape(2, -1)
    return pl.DataFrame(
        {
            "treatment": np.where(plot < 6, "control", "drought"),
            "plot": plot + 101,
            "plant": plant + 1,
            "height": random.normal(80, 8, 12)[plot] + random.normal(0, 1, 60),
            "spad": random.normal(40, 2, 60),
        }
    )


def height(table, **inputs):
    made = cropline.run(
        "trait-structure",
        dataset=table,
        features=["height", "spad"],
        outputs=["indicators"],
        **inputs,
    )
    return made["indicators"].filter(trait="height").row(0, named=True)


def by_plot():
    means = trial().group_by("treatment", "plot").agg(pl.mean("height"))
    control, drought = (means.filter(treatment=name)["height"] for name in ("control", "drought"))
    return stats.ttest_ind(control, drought, equal_var=False).pvalue


LAYOUTS = {
    "plot and plant": trial(),
    "another heading": trial().rename({"plot": "Parzelle"}),
    "no plant numbers": trial().rename({"plot": "pot"}).drop("plant"),
    "plots numbered in each treatment": trial().with_columns(pl.col("plot") % 6),
    "plots numbered in each site": trial().with_columns(
        pl.col("plot") % 2, site=pl.col("plot") % 3
    ),
    "plants with ids of their own": trial().with_columns(plant=pl.row_index()),
    "such plants in pots": trial().with_columns(plant=pl.row_index()).rename({"plot": "pot"}),
    "plots on their first rows": trial().with_columns(pl.when(pl.col("plant") == 1).then("plot")),
}


@pytest.mark.parametrize("table", LAYOUTS.values(), ids=LAYOUTS)
def test_the_plants_of_a_plot_are_one_replicate(table):
    found = height(table)
    assert (found["n_control"], found["n_treatment"]) == (6, 6)
    assert found["p_value"] == pytest.approx(by_plot())


@pytest.mark.parametrize("plant", [["plot", "plant"], "plant"])
def test_named_plants_of_different_plots_are_different_plants(plant):
    assert height(trial(), plant=plant)["n_control"] == 30


def test_numbers_that_may_start_again_are_a_question():
    table = trial().with_columns(rep=pl.col("plot") % 6).drop("plot")
    with pytest.raises(AmbiguousInput, match="differ in 'rep'") as asked:
        height(table)
    counts = [height(table, **each.inputs)["n_control"] for each in asked.value.question.choices]
    assert counts == [6, 30, 5]


@pytest.mark.parametrize(
    ("column", "counts"),
    [
        ({"pot": pl.col("plot") % 6}, [6, 30]),
        ({"operator": pl.col("treatment") + (pl.row_index() % 2).cast(str)}, [2, 30]),
    ],
)
def test_an_id_that_may_be_the_replicate_is_a_question(column, counts):
    table = trial().with_columns(**column).drop("plot", "plant")
    with pytest.raises(AmbiguousInput, match="replicates=rows") as asked:
        height(table)
    choices = asked.value.question.choices
    assert [height(table, **each.inputs)["n_control"] for each in choices] == counts


def test_one_plant_on_several_days_is_no_question():
    table = trial().select("treatment", "height", "spad", day="plant", plant=pl.col("plot") % 6)
    assert height(table)["p_value"] == pytest.approx(by_plot())


def test_treatments_that_differ_only_in_case_can_be_kept_apart():
    names = ["NP", "Np", "nP", "np"]
    table = trial().with_columns(treatment=pl.Series(names).gather(np.arange(60) // 15))
    inputs = {"dataset": table, "features": ["height", "spad"], "control": "np"}
    with pytest.raises(AmbiguousInput, match="only in letter case"):
        cropline.run("trait-structure", **inputs)
    made = cropline.run("trait-structure", **inputs, label_case="keep", outputs=["indicators"])
    assert made["summary"]["control"] == "np"
    assert set(made["indicators"]["treatment"]) == {"NP", "Np", "nP"}


def test_a_rate_of_none_is_a_treatment():
    rates = pl.Series(["None", "50", "100"]).gather(np.arange(60) // 20)
    csv = trial().with_columns(treatment=rates).write_csv().encode()
    assert height(csv, control="None")["n_control"] == 4
