"""How the reports open, and that a user's names stay text all the way to a daily stage."""

import re
from xml.etree import ElementTree

import networkx as nx
import polars as pl
import pytest

import cropline

SCRIPT = "<script>alert(1)</script>"
SITES = [SCRIPT, "=1+1", "$a$", "^a$", "小麦"]
VARIABLES = {"tmin": "$a$", "precip": SCRIPT, "wind_u": "=1+1", "tmax": "^a$"}
TARGET = "$стадия$"
MOST_WORDS = 90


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


def assert_opens_with(result, answer):
    """The answer comes first, among a few findings that fit on a screen."""
    findings = result["summary"]["findings"]
    assert re.match(answer, findings[0]), findings
    assert len(findings) in (2, 3)
    assert sum(len(finding.split()) for finding in findings) <= MOST_WORDS


@pytest.mark.parametrize(
    ("step", "answer"),
    [
        ("features", r"\d+ features were added to \d+ ratings from 10 site-seasons"),
        ("groups", "The two measures agree on a core of .*gdd"),
        ("model", r"On average, a stage's date is off by [\d.]+ days in a new season"),
        ("season", "As of 2023-09-01, the 5 fields are at "),
    ],
)
def test_a_report_opens_with_its_answer_and_runs_no_script(story, step, answer):
    assert_opens_with(story[step], answer)
    assert "<script" not in story[step]["report"]


def test_reports_with_less_to_go_on_open_with_their_answers_too(story):
    given = cropline.run(
        "feature-groups", scored_subsets=story["groups"]["subsets"], outputs=["table"]
    )
    assert_opens_with(given, "The two measures agree on ")
    study = {"dataset": story["features"]["table"], "target": TARGET, "features": ["gdd"]}
    undated = cropline.run("phenology-model", **study, outputs=["table"])
    assert_opens_with(undated, "Validated with each 'site_season' held out whole, the model is off")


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
