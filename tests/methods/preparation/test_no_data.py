"""Codes for no data: one list, and one outcome in every process."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import cropline
from cropline.errors import AmbiguousInput
from cropline.methods.preparation.no_data import judge_codes

COUNTS = [3, 0, 12, 40, 150, 85]
SCORES = [1, 5, 7, 9, 3, 4]


@pytest.mark.parametrize(
    ("others", "codes", "verdict"),
    [
        (COUNTS, [-9999], "missing"),
        ([], [-32768], "missing"),
        ([-300, 20, 4000], [-999], "missing"),
        (COUNTS, [-99], "missing"),
        (COUNTS, [9.96921e36], "missing"),
        (COUNTS, [-3.4028235e38], "missing"),
        (SCORES, [999, 999, 999], "missing"),
        (COUNTS, [999], "doubtful"),
        (SCORES, [99], "doubtful"),
        ([-40, 300], [-99], "doubtful"),
        ([-610.5, -20.25, 3.5], [-999] * 5, "doubtful"),
        ([1010, 1011, 1013], [999], "real"),  # air pressure
        ([880, 890, 900], [999], "real"),
        ([-1561.02, -662.16], [-999], "real"),
        (COUNTS, [99], "real"),
        ([80.5, 97.2], [99.9] * 9, "real"),
    ],
)
def test_a_code_is_judged_by_the_other_values(others, codes, verdict):
    assert judge_codes(np.array([*others, np.nan, *codes], float)) == {codes[0]: verdict}


def test_a_training_range_vouches_for_999_but_not_for_a_negative_code():
    assert judge_codes(np.array([999.0]), (0, 999)) == {999: "real"}
    assert judge_codes(np.array([999.0]), (60, 90)) == {999: "doubtful"}
    assert judge_codes(np.array([-9999.0]), (-9999, 90)) == {-9999: "missing"}


def trial(cell):
    random = np.random.default_rng(0)
    x, other = random.uniform(10, 60, (2, 40)).round(2)
    frame = pl.DataFrame(
        {
            "date": [date(2024, 1, 1) + timedelta(days) for days in range(40)],
            "x": x,
            "other": other,
            "y": x + random.uniform(0, 5, 40),
        }
    )
    return frame.with_columns(frame["x"].scatter(4, cell))


def predict(table, **answers):
    inputs = {"features": ["x", "other"], "target": "y", "n_clusters": 1, "outputs": ["model"]}
    model = cropline.run("local-biplot", dataset=trial(30.0), **inputs)["model"]
    return cropline.run("predict", model=model, dataset=table, **answers)


def weather(table, **answers):
    ratings = pl.DataFrame({"date": [date(2024, 2, 1)], "bbch": [30]})
    daily = table.select("date", "x", tmean=5.0)
    return cropline.run(
        "phenology-features", observations=ratings, weather=daily, fill_gaps=True, **answers
    )


def process(name, **inputs):
    return lambda table, **answers: cropline.run(name, dataset=table, **inputs, **answers)


BOTH = ["x", "other"]
QUICK = {"target": "y", "features": BOTH, "folds": "random", "n_trees": 5}
RUNS = {
    "local-biplot": process("local-biplot", features=BOTH, target="y"),
    "trait-structure": process("trait-structure", features=[*BOTH, "y"]),
    "growth-model": process("growth-model", predictors=BOTH, target="y"),
    "feature-groups": process("feature-groups", **QUICK),
    "phenology-model": process("phenology-model", **QUICK),
    "table-indices": process("table-indices", bands={"red": "x", "nir": "other"}, indices="NDVI"),
    "threshold-curve": process("threshold-curve", position="other", threshold="x"),
    "predict": predict,
    "phenology-features": weather,
}
OUTPUTS = {"outputs": ["table", "adjustments"]}


@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
def test_every_process_gives_a_code_the_same_outcome(run):
    def numbers(cell, **answers):
        return run(trial(cell), **OUTPUTS, **answers)["table"].drop("x", strict=False)

    empty = numbers(None)
    coded = run(trial(-32767), **OUTPUTS)
    assert numbers(-32767).equals(empty)
    listed = coded["adjustments"].filter(change="no_data_code")
    assert listed.select("input_row", "column", "was").rows() == [(5, "x", "-32767")]
    with pytest.raises(AmbiguousInput, match=r"'x' has 999\.9 in row 5") as asked:
        numbers(999.9)
    missing, real = (numbers(999.9, **choice.inputs) for choice in asked.value.question.choices)
    assert missing.equals(empty) and not real.equals(empty)


def test_vouching_for_999_does_not_keep_a_negative_code():
    table = trial(999).with_columns(trial(999)["other"].scatter(7, -9999))
    made = RUNS["trait-structure"](table, suspect_values="real", **OUTPUTS)
    assert made["adjustments"]["input_row"].to_list() == [8, 8]


def test_a_gap_in_rain_is_dry_under_a_short_heading():
    days = [date(2024, 1, day) for day in range(1, 6)]
    daily = pl.DataFrame({"date": days, "tmean": 5.0, "Prec": [12, None, -999, None, 8]})
    ratings = pl.DataFrame({"date": days[-1:], "bbch": [1]})
    made = cropline.run("phenology-features", observations=ratings, weather=daily, fill_gaps=True)
    assert made["table"]["Prec_cum"].item() == 20
