"""Every heading of ours that a report shows has a plain name, and every input its own label."""

from collections import Counter
from fnmatch import fnmatchcase

import numpy as np
import polars as pl
import pytest

import cropline
from cropline.methods.plants.names import TRAITS as PLANT_TRAITS
from cropline.methods.texture.names import TRAITS as TEXTURE_TRAITS
from cropline.processes import local
from cropline.processes.common.terms.traits import trait_in_words
from cropline.processes.job_outputs import finish
from cropline.processes.registry import find_process, processes
from cropline.reports.content import Term
from cropline.reports.glossary import Glossary
from cropline_cli.examples import canopy, drone, growth, phenology, trial


@pytest.fixture
def run(monkeypatch):
    """Run a process without figures, and fail on a heading that is not `theirs` or explained."""

    def checked_run(process_id, theirs=(), **inputs):
        process, shown = find_process(process_id), ["table"]

        def finishing(process, bound, result, wanted):
            shown.extend(result.report.show)
            return finish(process, bound, result, wanted)

        monkeypatch.setattr(local, "finish", finishing)
        wanted = [name for name, made in process.outputs.items() if made.kind in ("table", "model")]
        found = cropline.run(process_id, outputs=wanted, **inputs)
        unexplained = {
            (name, heading)
            for name in shown
            if name in found
            for heading in found[name].columns
            if heading not in theirs and not any(fnmatchcase(heading, key) for key in process.terms)
        }
        assert not unexplained, process_id
        return found

    return checked_run


def test_tables(run):
    bands = pl.DataFrame({"plot": ["a", "b"], "date": ["2025-06-01"] * 2, "R": 90, "G": [120, 99]})
    notes = pl.DataFrame({"plot": ["a", "c"], "date": ["2025-06-02"] * 2, "R": [1, 2]})
    run("echo")
    run("join-tables", bands.columns, left=bands, right=notes, on="plot", max_days=2)
    run("table-indices", bands.columns, dataset=bands.with_columns(B=40))
    run("reshape-table", bands.columns, dataset=bands.drop("date"), to="long")


def test_drone_flights(run, tmp_path):
    drone.write_example(tmp_path)
    book = pl.read_csv(tmp_path / "harvest.csv")
    flights = {"images": tmp_path / "flights", "plots": tmp_path / "plots.geojson"}
    ground = {"field_table": book, "field_trait": "yield_t_ha"}
    inputs = drone.INPUTS | flights | ground | {"indices": ["GCC", "GA"], "percentiles": [90]}
    run("plot-traits", [*book.columns, "variety"], **inputs, texture=True)
    run("plot-traits", [*book.columns, "variety"], **inputs, layout="long")
    run("map-tiles", images=tmp_path / "flights")
    run("plot-grid", **find_process("plot-grid").example)


def test_trials(run):
    plots = trial.trial_table(varieties=8)
    plots = plots.filter(pl.col("date") == pl.col("date").max()).drop("date")
    rng = np.random.default_rng(0)
    sites = pl.concat(
        plots.select("plot", "variety", "treatment", rep="block", site=pl.lit(site)).with_columns(
            grain=rng.normal(8, 0.5, plots.height) + 20 * (np.arange(plots.height) == 0),
            height=rng.normal(80, 5, plots.height),
        )
        for site in ("north", "south")
    )
    control = sites["treatment"][0]
    found = run("trial-analysis", dataset=sites, target="grain", control=control)
    assert {"across", "tolerance", "predictors", "outliers"} <= found.keys()


def test_canopies(run, tmp_path):
    canopy.write_example(tmp_path, plants=6, views=1)
    images, plants = tmp_path / "images", pl.read_csv(tmp_path / "image_table.csv")
    pairs = {"images": images, "reference_masks": tmp_path / "masks"}
    run("segment", **pairs)
    run("segmenter-model", **pairs, folds=2)
    run("threshold-curve", **pairs, degree=1)
    traits = run("canopy-texture", plants.columns, images=images, image_table=plants)["table"]
    run("trait-structure", dataset=traits, features=["contr", "entro", "savgh"])


def test_plant_weights(run, tmp_path):
    growth.write_example(tmp_path, plants=45, new_plants=1)
    traits = run("plant-traits", images=tmp_path / "images", plant_from_name="^(.+)_view")["plants"]
    weighed = traits.join(pl.read_csv(tmp_path / "weights.csv"), on="plant")
    quick = {"n_folds": 2, "compare_classifiers": False, "classifier": "tree"}
    model = run("growth-model", dataset=weighed, target="fresh_weight", stage="stage", **quick)
    run("predict", model=model["model"], images=tmp_path / "new_images")


def test_crop_stages(run):
    tables = phenology.example_tables(groves=6)
    fields = tables.pop("fields")
    theirs = [column for table in (*tables.values(), fields) for column in table.columns]
    made = run("phenology-features", theirs, **tables, **phenology.FEATURE_INPUTS)
    rated = {"dataset": made["table"], "target": "bbch", "n_trees": 5}
    run("feature-groups", **rated, features=["gdd", "*_cum"], min_size=1, max_size=2)
    model = run("phenology-model", **rated, recipe=made["recipe"], method="thermal-time")["model"]
    del tables["observations"]
    run("predict", theirs, model=model, fields=fields, **tables)


@pytest.mark.parametrize("process_id", ["trait-structure", "growth-model"])
def test_analyses_know_the_traits_that_they_are_given(process_id):
    assert {*PLANT_TRAITS, *TEXTURE_TRAITS} <= find_process(process_id).terms.keys()


def test_a_sentence_names_our_traits_and_leaves_others_alone():
    assert trait_in_words("cprom") == "cluster prominence (cprom)"
    assert trait_in_words("lodging", "'") == "'lodging'"


@pytest.mark.parametrize("process", processes().values(), ids=lambda process: process.id)
def test_no_two_inputs_share_a_label(process):
    fields = process.inputs.model_fields
    labels = Counter(
        (info.title or name.replace("_", " ")).lower() for name, info in fields.items()
    )
    assert [label for label, count in labels.items() if count > 1] == []


def test_a_users_own_word_is_not_explained_as_one_of_our_codes():
    terms = {"MP": Term("Mean productivity", "The mean of both yields.")}
    of_varieties = Glossary(terms, ["genotype", "yield"], [("MP", "3.1")])
    assert of_varieties.entries == {}
    assert of_varieties.cell("genotype", "MP") == "MP"

    of_indices = Glossary(terms, ["index", "value"], [("MP", "3.1")])
    assert of_indices.entries == terms
    assert of_indices.cell("index", "MP") == "MP (Mean productivity)"
