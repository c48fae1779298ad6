"""The published forage table, as it was saved."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.neighbors import NearestNeighbors

import cropline
from cropline.methods.biplot.analysis import local_biplot
from cropline.methods.biplot.scaling import minmax
from cropline.methods.biplot.settings import BiplotSettings
from cropline.reports.biplot import maps

INPUTS = {"features": "dT..NDLuv", "target": "Score"}


@pytest.fixture(scope="module")
def path(reference_data):
    return reference_data / "forage" / "forage_grasses_PhenotypingData.csv"


@pytest.fixture(scope="module")
def complete(path):
    return pl.read_csv(path, separator=";", infer_schema_length=None).drop_nulls()


@pytest.fixture(scope="module")
def result(path):
    return cropline.run("local-biplot", dataset=path, group="Soort", time="Date", **INPUTS)


def test_rows_clusters_and_scores(result):
    summary = result["summary"]
    assert (summary["rows"], summary["n_features"], summary["n_clusters"]) == (3174, 37, 4)
    assert result["dropped"].height == 5825 - 3174
    assert result["provenance"]["parameters"]["n_neighbors"] == 28
    assert summary["explained"] == pytest.approx([0.658, 0.260], abs=0.001)
    closest = list(summary["closest_to_target"].items())[:3]
    assert dict(closest) == pytest.approx({"Hue_val": 0.839, "NDLab": 0.823, "NDLuv": 0.798}, 0.001)
    linear, forest = result["regression"].filter(subset="all").to_dicts()
    assert 0.741 < linear["r2_mean"] < 0.745
    assert 0.72 < forest["r2_mean"] < 0.77
    assert not result["importances"].filter(model="linear")["reliable"].any()


def test_unseen_dates_choose_the_model(complete):
    without_ids = complete.drop("FamKloon", "Rkap", "Code")
    outputs = ["regression", "model"]
    result = cropline.run(
        "local-biplot", dataset=without_ids, time="Date", outputs=outputs, **INPUTS
    )
    linear, forest = result["regression"].filter(subset="all")["grouped_r2_mean"]
    assert linear == pytest.approx(-22, abs=0.5)
    best = result["summary"]["best_model"]
    assert (best["model"], best["held_out"], best["r2_mean"]) == ("forest", "Date", forest)
    assert 1 - best["rmse"] ** 2 / complete["Score"].var() == pytest.approx(0.59, abs=0.03)
    assert result["model"].meta["algorithm"] == "forest"


def test_plants_are_held_out_too_although_no_input_names_them(result):
    best = result["summary"]["best_model"]
    assert (best["held_out"], best["also_held_out"], best["beats_mean"]) == ("Code", "Date", True)


def test_the_map_keeps_neighbours_as_well_as_the_authors_map(result, complete, path):
    def neighbours(values):
        return NearestNeighbors(n_neighbors=27).fit(values).kneighbors(return_distance=False)

    true = neighbours(minmax(complete[:, 5:42].to_numpy()))
    theirs = pl.read_csv(path.with_name("forage_reference_embedding.csv"))["z1", "z2"]
    ours, reference = (
        (neighbours(xy.to_numpy())[:, :, None] == true[:, None]).any(axis=2).mean()
        for xy in (result["table"]["x", "y"], theirs)
    )
    assert ours > reference - 0.01


def test_the_reference_partition(path, complete):
    labels = pl.read_csv(path.with_name("forage_reference_embedding.csv"))["cluster"]
    result = cropline.run(
        "local-biplot",
        dataset=complete.with_columns(labels).drop("FamKloon", "Rkap", "Code"),
        labels="cluster",
        n_epochs=20,
        outputs=["relevance", "regression"],
        **INPUTS,
    )
    expected = pl.read_csv(path.with_name("forage_reference_relevance.csv")).sort("feature")
    for number in "1234":
        found = result["relevance"].filter(subset=number).sort("feature")
        np.testing.assert_allclose(found["relevance"], expected[f"cluster_{number}"], atol=1e-12)
    # Rows are dealt into folds in the order of their values.
    complete = complete.with_columns(labels).sort(
        "Score", *complete.columns[5:42], maintain_order=True
    )
    labels = complete["cluster"]
    rows, target = minmax(complete[:, 5:42].to_numpy()), complete["Score"].to_numpy()
    folds, scores, predicted = KFold(5, shuffle=True, random_state=42), [], np.empty(len(target))
    for members in (labels.to_numpy() == number for number in (1, 2, 3, 4)):
        own = rows[members], target[members]
        search = GridSearchCV(LinearRegression(), {"fit_intercept": [True, False]}, cv=folds)
        scores.append(search.fit(*own).best_score_)
        predicted[members] = cross_val_predict(search.best_estimator_, *own, cv=folds)
    assert result["regression"].filter(model="linear")["r2_mean"][1:].to_list() == pytest.approx(
        scores
    )
    pooled = result["summary"]["pooled_r2"]
    search = GridSearchCV(LinearRegression(), {"fit_intercept": [True, False]}, cv=folds)
    whole = cross_val_predict(search.fit(rows, target).best_estimator_, rows, target, cv=folds)
    assert pooled["one_model"]["linear"] == pytest.approx(r2_score(target, whole), abs=1e-4)
    assert pooled["cluster_models"]["linear"] == pytest.approx(r2_score(target, predicted))


def test_all_37_arrows_are_labelled_without_overlap(result, complete):
    names, table = complete.columns[5:42], result["table"]
    points, cluster = table["x", "y"].to_numpy(), table["cluster"].to_numpy()
    fitted = local_biplot(
        names, minmax(complete[names].to_numpy()), points, cluster, BiplotSettings()
    ).biplots
    figure = maps.biplots.__wrapped__(names, points, cluster, fitted, list("A1234"), 40)
    figure.draw_without_rendering()
    for axes in [figure.axes[0], *figure.axes[2:]]:
        assert sorted(text.get_text() for text in axes.texts) == sorted(names)
        boxes = [text.get_window_extent() for text in axes.texts]
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
        assert all(axes.bbox.contains(*box.min) and axes.bbox.contains(*box.max) for box in boxes)
