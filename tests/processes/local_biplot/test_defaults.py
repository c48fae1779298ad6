"""From joined drone traits to a biplot with the defaults, and advice that works when followed."""

import re

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cropline
from cropline.errors import BadInput
from cropline_cli.examples import drone
from tests.processes.local_biplot.test_process import table, warned
from tests.support.reports import is_legible


def run(frame, **inputs):
    return cropline.run("local-biplot", dataset=frame, outputs=["table", "dropped"], **inputs)


def used(result):
    return result["provenance"]["parameters"]["features"]


def emptied(frame, **rows):
    return frame.with_columns(frame[name].clone().scatter(at, None) for name, at in rows.items())


@pytest.fixture(scope="module")
def lamberton(reference_data):
    field = reference_data / "drone/lamberton"
    inputs = {"plots": field / "plots.geojson", "plot_id": "MN_Plot__", "date_from_name": True}
    traits = cropline.run("plot-traits", images=field, **inputs)
    assert is_legible(traits)
    keys = {"left_on": "plot", "right_on": "MNPlot"}
    joined = cropline.run(
        "join-tables", left=traits["table"], right=field / "field_table.csv", **keys
    )
    return joined["table"], "Mat_Date_Ground"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    drone.write_example(folder := tmp_path_factory.mktemp("flights"))
    files = {"images": folder / "flights", "plots": folder / "plots.geojson"}
    traits = cropline.run("plot-traits", outputs=["table"], **files, **drone.INPUTS)["table"]
    joined = cropline.run("join-tables", left=traits, right=folder / "harvest.csv", on="plot")
    return joined["table"], "yield_t_ha"


@pytest.mark.parametrize("with_target", [False, True])
@pytest.mark.parametrize("features", [["*_median"], None])
@pytest.mark.parametrize(("trial", "rows"), [("lamberton", 160), ("generated", 256)])
def test_joined_drone_traits_need_no_other_input(request, trial, rows, features, with_target):
    frame, target = request.getfixturevalue(trial)
    result = run(frame, features=features, target=target if with_target else None)
    assert result["table"].height == rows == frame.height - result["dropped"].height
    assert {"plot", "flight", "date"} < set(result["table"].columns)
    others = {name for name in used(result) if not name.endswith(("_mean", "_median", "_std"))}
    traits = {"cover", "total_cover", "senescent_fraction", "GA", "GGA", "maturity_day", target}
    assert others <= traits


def test_plots_without_vegetation_still_count_as_lost(lamberton):
    with pytest.raises(BadInput, match=r"72 of 160 .* 'max_row_loss' to 0\.46"):
        run(lamberton[0], features="*_vegetation_median")
    result = run(lamberton[0], features="*_vegetation_median", max_row_loss=0.46)
    assert result["table"].height == 88


def test_rows_without_any_measurement_are_reported_and_not_counted():
    frame = emptied(table(), **dict.fromkeys(["f0", "f1", "f2", "f3"], range(40)))
    result = run(frame, target="score")
    assert (result["table"].height, result["dropped"].height) == (20, 40)
    assert warned(result, "No feature at all was measured in 40 rows of 60")


def test_a_sparse_column_is_left_out_unless_it_was_named():
    frame = emptied(table(), f2=range(30))
    result = run(frame, features="f*")
    assert (used(result), result["table"].height) == (["f0", "f1", "f3"], 60)
    assert warned(result, "60 measured rows: 'f2'")
    with pytest.raises(BadInput, match="Add 'f2' to 'exclude'"):
        run(frame, features=["f*", "F2"])


@pytest.mark.parametrize("features", ["f*", "f0,f1,f2,f3,f4,f5"])
def test_each_cure_in_a_refusal_works(features):
    gaps = {"f0": range(9), "f1": range(9, 17), "f2": range(17, 24), "f3": range(20, 40)}
    frame = emptied(table(features=6), **gaps)
    with pytest.raises(BadInput) as refusal:
        run(frame, features=features)
    cures = r"Add (.*) to 'exclude', or set 'max_row_loss' to (\S+) to go on with (\d+) rows"
    names, loss, rows = re.search(cures, str(refusal.value)).groups()
    assert run(frame, features=features, exclude=re.findall(r"f\d", names))["table"].height >= 48
    assert run(frame, features=features, max_row_loss=float(loss))["table"].height == int(rows)


@pytest.mark.parametrize("inputs", [{}, {"features": "*"}, {"exclude": "score"}])
def test_ids_counts_and_coordinates_are_features_only_by_name(inputs):
    ids = ["Plot", "MNPlot", "RepNo_right", "n_valid", "NDVI_all_n", "lat", "Easting", "tag_id"]
    numbers = np.arange(60)
    frame = table().with_columns(**dict.fromkeys(ids, numbers), leaf_number=numbers % 7)
    result = run(frame, target="score", **inputs)
    assert used(result) == ["f0", "f1", "f2", "f3", "leaf_number"]
    assert all(warned(result, f"'{name}'") for name in ids)
    assert "lat" in used(run(frame, features=["f*", "lat"]))


def test_ids_are_copied_last_and_change_no_number():
    frame = table().with_columns(note=pl.lit("a"), Genotype=pl.lit("b"), plot=np.arange(60) // 2)
    bare, copied = (run(frame, target="score", **keep)["table"] for keep in ({"keep": []}, {}))
    assert copied.columns == [*bare.columns, "plot", "Genotype"]
    assert_frame_equal(copied.select(bare.columns), bare, check_exact=True)
    assert run(frame, keep="note")["table"].columns[6:] == ["note"]


def test_the_column_that_names_repeated_samples_is_copied_whatever_its_heading():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(30, 4)).repeat(3, axis=0) + rng.normal(0, 0.1, (90, 4))
    codes = [f"N{number}_1" for number in np.arange(30).repeat(3)]
    frame = pl.DataFrame(values, ["a", "b", "c", "score"]).with_columns(Code=pl.Series(codes))
    made = cropline.run("local-biplot", dataset=frame, target="score", outputs=["table"])
    assert made["table"]["Code"].to_list() == codes
