"""A question and its answer through each interface, and table options for one input."""

from datetime import datetime

import pandas as pd
import polars as pl
import pytest

import cropline
from cropline.errors import AmbiguousInput, BadInput
from cropline_cli.client import Client, JobFailed
from tests.support.calls import WAIT, ended, execute, problem, upload

TRAITS = b"Ort,plot,ndvi\nNorth,1,0.8\nNorth,2,0.7\nSouth,1,0.5\nSouth,2,0.4\n"
HARVEST = b"Ort,plot,yield\nNorth,1,8.9\nNorth,2,8.4\n"
ADJUSTED = b"name,yield\nA,5.1\nB,6.3\nC,7.4\nMean,6.6\n"
NAMES = b"Exported today,,\nname,a,b\nname,height,lai\nA,80,3\n"
COUNTS = b"aphids;height\n3;58\n0;61\n12;55\n999;62\n40;60\n"


def join(left, right, **inputs):
    return cropline.run("join-tables", left=left, right=right, outputs=["table"], **inputs)["table"]


def test_other_ids_that_disagree_are_a_question():
    with pytest.raises(AmbiguousInput, match=r"disagree in 'Ort'.*rows 3, 4") as asked:
        join(TRAITS, HARVEST, on="plot")
    match, ignore = (
        join(TRAITS, HARVEST, on="plot", **c.inputs) for c in asked.value.question.choices
    )
    assert match["yield"].to_list() == [8.9, 8.4, None, None]
    assert ignore["yield"].to_list() == [8.9, 8.4, 8.9, 8.4]


def test_other_ids_are_found_under_another_heading():
    harvest = HARVEST.replace(b"Ort", b"location")
    with pytest.raises(AmbiguousInput, match="disagree in 'Ort'"):
        join(TRAITS, harvest, on="plot")
    found = join(TRAITS, harvest, on="plot", other_ids="match")
    assert found["yield"].to_list() == [8.9, 8.4, None, None]


def test_no_choice_is_offered_that_would_match_nothing():
    with pytest.raises(AmbiguousInput, match="No row agrees") as asked:
        join(TRAITS, HARVEST.replace(b"North", b"East"), on="plot")
    assert [each.inputs for each in asked.value.question.choices] == [{"other_ids": "ignore"}]


def test_family_1_10_is_never_joined_to_family_1_1():
    left = b"family,a\n1.1,1\n1.10,2\n1.3,3\n"
    assert join(left, b"family,b\n1.10,5\n1.3,7\n", on="family")["b"].to_list() == [None, 5, 7]
    right = b"family,b\n1.10,5\n1.11,7\n"
    with pytest.raises(BadInput, match="text_columns='family'"):
        join(left, right, on="family")
    found = join(left, right, on="family", table_options={"text_columns": "family"})
    assert found["b"].to_list() == [None, 5, None]


def test_a_pandas_frame_keeps_its_gaps_dates_and_named_index():
    days = pd.to_datetime(["2024-05-01", None])
    frame = pd.DataFrame({"plot": ["007", "7"], "day": days, "n": [1.5, None], "note": [None, "x"]})
    found = join(frame.set_index("plot"), frame[["plot"]], on="plot")
    assert found.rows() == [("007", datetime(2024, 5, 1), 1.5, None), ("7", None, None, "x")]


@pytest.mark.parametrize(
    ("name", "ours", "theirs"),
    [
        ("site", ["North", "North", "South"], ["north", "NORTH", None]),
        ("tillers", [12, 15, 9], [14, 15, 11]),
        ("remark", ["lodged", None, None], ["weeds", None, "wet"]),
        ("photo", ["a.jpg", "b.jpg", "c.jpg"], ["d.jpg", "e.jpg", "f.jpg"]),
    ],
)
def test_columns_that_are_no_ids_may_differ(name, ours, theirs):
    left, right = (pl.DataFrame({"plot": [1, 2, 3], name: cells}) for cells in (ours, theirs))
    assert join(left, right, on="plot")[f"{name}_right"].to_list() == theirs


def test_keys_in_another_case_are_a_question():
    left, right = b"line,a\nSub1,1\nIR64,2\n", b"line,b\nsub1,3\nIR64,4\n"
    with pytest.raises(AmbiguousInput, match="'Sub1' where the second table has 'sub1'") as asked:
        join(left, right, on="line")
    found = [join(left, right, on="line", **c.inputs)["b"] for c in asked.value.question.choices]
    assert [cells.to_list() for cells in found] == [[3, 4], [None, 4]]


def test_an_option_can_be_for_one_table_in_python():
    for options in ({"right": {"header_row": 3}}, {"right.header_row": 3}):
        made = join(ADJUSTED, NAMES, on="name", table_options=options | {"summary_rows": "drop"})
        assert made["height"].to_list() == [80, None, None]
    with pytest.raises(BadInput, match=r"'middle\.sheet' says how to read"):
        join(TRAITS, HARVEST, on="plot", table_options={"middle.sheet": "a"})


def test_a_doubtful_mark_is_a_question_about_its_own_table():
    table = b"grains;height\n1,234;58\n2,500;61\n1,750;55\n"
    inputs = {"dataset": table, "exclude": [], "outputs": ["table"]}
    with pytest.raises(AmbiguousInput) as asked:
        cropline.run("trait-structure", **inputs)
    choice = asked.value.question.choices[0]
    assert choice.inputs == {"dataset.decimal": "comma"}
    assert cropline.run("trait-structure", **inputs, **choice.inputs)["summary"]["n_traits"] == 2


def test_a_program_can_answer_over_http(embedded):
    http = embedded.http
    inputs = {"dataset": upload(http, COUNTS), "exclude": []}
    question = problem(execute(http, "trait-structure", **inputs), 422, "999")["question"]
    assert question["cells"] == [{"column": "aphids", "row": 4, "value": "999"}]
    assert (question["input"], question["with_file"]) == ("suspect_values", False)
    for choice, rows in zip(question["choices"], (4, 5), strict=True):
        job = execute(http, "trait-structure", WAIT, **inputs, **choice["inputs"]).json()
        results = http.get(f"/jobs/{job['jobID']}/results").json()
        assert (results["summary"]["n_rows"], "adjustments" in results) == (rows, rows == 4)


def test_a_question_about_a_file_names_the_part_to_add(embedded):
    http, path = embedded.http, "/processes/join-tables/execution"
    files = {"left": ("a.csv", ADJUSTED), "right": ("b.csv", b"name,lai\nA,3\n")}
    question = problem(http.post(path, files=files, data={"on": "name"}), 422, "Mean")["question"]
    answer = question["choices"][0]["inputs"]
    assert answer == {"left.summary_rows": "drop"} and question["with_file"]
    job = http.post(path, files=files, data={"on": "name", **answer}, headers=WAIT).json()
    changes = http.get(f"/jobs/{job['jobID']}/results/adjustments?f=json").json()["rows"]
    assert [(row["table"], row["file_row"]) for row in changes] == [("left", 5)]
    alone = problem(http.post("/datasets", files={"file": files["left"]}), 422)["question"]
    assert alone["choices"][1]["inputs"] == {"summary_rows": "keep"}


def test_a_large_table_fails_with_its_question(embedded):
    counts = pl.DataFrame({"aphids": pl.int_range(300_000, eager=True) % 50}).with_columns(
        height=pl.col("aphids") % 7
    )
    counts[5, "aphids"] = 999
    with Client(embedded.url, embedded.key) as client:
        job = client.submit("trait-structure", dataset=counts, exclude=[])
        with pytest.raises(JobFailed) as failed:
            job.wait()
    assert failed.value.question.cells[0].row == 6
    assert ended(embedded.http, job.id)["problem"]["status"] == 422


def test_the_command_line_prints_the_flags_that_answer(embedded, tmp_path):
    (tmp_path / "a.csv").write_bytes(ADJUSTED)
    (tmp_path / "b.csv").write_bytes(NAMES)
    command = ["run", "join-tables", "--url", embedded.url, "--key", embedded.key, "--on", "name"]
    command += ["--left", tmp_path / "a.csv", "--right", tmp_path / "b.csv", "--out", tmp_path]
    command += ["--right.header-row", "3"]
    asked = embedded.command(*command)
    assert asked.returncode == 2 and "  --left.summary-rows drop\n" in asked.stderr
    assert embedded.command(*command, "--left.summary-rows", "drop").returncode == 0
    assert pl.read_csv(tmp_path / "table.csv")["height"].to_list() == [80, None, None]
