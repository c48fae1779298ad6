"""How the reports open, and that a user's names stay text all the way to a daily stage."""

from xml.etree import ElementTree

import networkx as nx
import polars as pl
import pytest

import cropline
from tests.support.reports import opens_briefly

SCRIPT = "<script>alert(1)</script>"
SITES = [SCRIPT, "=1+1", "$a$", "^a$", "小麦"]
VARIABLES = {"tmin": "$a$", "precip": SCRIPT, "wind_u": "=1+1", "tmax": "^a$"}
TARGET = "$стадия$"


def shown(figure):
    return set(ElementTree.fromstring(figure.svg).itertext())


@pytest.fixture(scope="module")
def story(groves):
    names = dict(zip(groves["fields"]["site"], SITES, strict=False))
    rated, weather = (
        groves[table]
        .filter(pl.col("site").is_in(names))
        .with_columns(pl.col("site").replace(names))
        for table in ("observations", "weather")
    )
    weather = weather.select("site", "date", "tmean", *VARIABLES).rename(VARIABLES)
    rated = rated.select("site", "date", "bbch").rename({"bbch": TARGET})
    features = cropline.run("phenology-features", observations=rated, weather=weather)
    study = {
        "dataset": features["table"],
        "target": TARGET,
        "features": ["gdd", *VARIABLES.values()],
        "n_trees": 5,
    }
    model = cropline.run("phenology-model", recipe=features["recipe"], fold_group="site", **study)
    fields = pl.DataFrame({"^b$": SITES, "site": SITES})
    season = {"weather": weather, "fields": fields, "as_of": "2023-09-01"}
    return {
        "features": features,
        "groups": cropline.run("feature-groups", **study),
        "model": model,
        "season": cropline.run("predict", model=model["model"], **season),
    }


@pytest.mark.parametrize("step", ["features", "groups", "model", "season"])
def test_a_report_opens_briefly_and_runs_no_script(story, step):
    assert opens_briefly(story[step])
    assert "<script" not in story[step]["report"]


def test_reports_with_less_to_go_on_open_briefly_too(story):
    given = cropline.run(
        "feature-groups", scored_subsets=story["groups"]["subsets"], outputs=["table"]
    )
    study = {"dataset": story["features"]["table"], "target": TARGET, "features": ["gdd"]}
    assert opens_briefly(given)
    assert opens_briefly(cropline.run("phenology-model", **study, outputs=["table"]))


def test_names_stay_text_in_tables_and_graphs(story):
    names = {"gdd", *VARIABLES.values()}
    assert set(story["features"]["table"]["site"]) == set(SITES)
    assert set(story["model"]["table"]["held_out"]) == set(SITES)
    assert set(story["season"]["stage_dates"].get_column("^b$")) == set(SITES)
    assert set(story["groups"]["features"]["feature"]) == names
    for graph in ("m1_graphml", "m2_graphml"):
        assert set(nx.parse_graphml(story["groups"][graph])) == names


def test_names_stay_text_in_figures(story):
    for figure in ("m1_graph", "m2_graph", "correlation_map"):
        assert {"$a$", "=1+1", "^a$"} <= shown(story["groups"][figure])
    assert f"Observed {TARGET}" in shown(story["model"]["fit"])
    assert {TARGET, *SITES[1:]} <= shown(story["season"]["stage_curves"])
