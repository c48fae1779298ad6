import io
import zipfile

import openpyxl
import polars as pl
import pytest

from tests.support.calls import TRIAL, WAIT, execute, image_parts, problem, submit, summary, upload
from tests.support.probe import PNG, expected_total

PATH = "/processes/probe/execution"


def test_one_multipart_call_uploads_and_runs(http):
    files = [("dataset", ("trial.csv", TRIAL)), *image_parts("a.png", "b.png", part="images")]
    parts = {"column": " YIELD KG ", "shards": "3", "words": ["2020", "a,b"], "labels": "north"}
    job = http.post(PATH, files=files, data=parts, headers=WAIT).json()
    result = summary(http, job["jobID"])
    assert (result["sum"], result["total"], result["words"]) == (
        8,
        expected_total(3),
        ["2020", "a,b"],
    )
    assert list(result["images"]) == ["a.png", "b.png"] and job["labels"] == ["north"]
    assert http.get(f"/datasets/{job['uploads']['dataset']}").json()["rows"] == 3


def test_parts_may_be_json_and_may_choose_a_sheet(http):
    book = openpyxl.Workbook()
    for sheet, value in ((book.active, 1), (book.create_sheet("2021"), 7)):
        for row in (["plot", "x"], ["a", value], ["b", value]):
            sheet.append(row)
    book.save(content := io.BytesIO())
    parts = {
        "dataset.sheet": "2021",
        "inputs": '{"column": "x"}',
        "words": '["a", "b"]',
        "outputs": "table,copy",
    }
    job = http.post(PATH, files={"dataset": ("t.xlsx", content.getvalue())}, data=parts).json()[
        "jobID"
    ]
    result = summary(http, job)
    assert (result["sum"], result["words"]) == (14, ["a", "b"])
    assert list(http.get(f"/jobs/{job}/results").json()) == [
        "summary",
        "table",
        "copy",
        "provenance",
    ]


def test_a_refused_or_repeated_multipart_call_keeps_no_upload(http):
    def post(column):
        files, key = {"dataset": ("trial.csv", TRIAL)}, {"Idempotency-Key": column}
        return http.post(PATH, files=files, data={"column": column}, headers=key)

    problem(post("yield"), 422, "Column 'yield' is missing; found 'Yield kg'")
    assert post("Yield kg").json()["jobID"] == post("Yield kg").json()["jobID"]
    assert len(http.get("/datasets").json()["datasets"]) == 1


def test_wrapped_values_are_unwrapped(http):
    job = submit(http, words={"value": ["a"]}, shards={"value": 3}, dataset={"value": upload(http)})
    assert summary(http, job)["words"] == ["a"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"inputs": {"shard": 2}}, "did you mean 'shards'"),
        ({"inputs": {"shards": "many"}}, "'shards': It must be a whole number; got 'many'."),
        (
            {"inputs": {"dataset": {"href": "https://data.invalid/t.csv"}}},
            "No other address is fetched",
        ),
        ({"inputs": {"dataset": 7}}, "upload's id"),
        ({"shards": 2}, "belongs among the inputs"),
        ({"outputs": {"tabel": {}}}, "no output 'tabel'"),
        ({"response": "raw"}, "'response': It must be 'document'; got 'raw'."),
        ([], "JSON object"),
    ],
)
def test_a_wrong_request_is_refused_at_once(http, body, words):
    problem(http.post(PATH, json=body), 422, words)
    assert http.get("/jobs").json()["jobs"] == []


def test_a_text_column_is_refused_where_numbers_are_needed(http):
    problem(execute(http, dataset=upload(http), column="note"), 422, "'note' must hold numbers")


@pytest.mark.parametrize(
    "body", [b"{", b"[" * 100_000, b'{"inputs": {"seconds": NaN}}', b'"\\ud800"'], ids=len
)
def test_a_body_that_is_no_json_is_refused(http, body):
    problem(http.post(PATH, content=body), 400, "JSON")


def test_an_unknown_process_is_the_standards_exception(http):
    assert problem(execute(http, "biplot"), 404, "local-biplot")["type"].endswith(
        "/no-such-process"
    )


def test_outputs_come_in_each_format(http):
    job = submit(http, dataset=upload(http), shards=3)
    summary(http, job)

    def get(rest):
        return http.get(f"/jobs/{job}/results/{rest}")

    for name, link in http.get(f"/jobs/{job}/results").json().items():
        if "href" in link:
            assert http.get(link["href"]).headers["content-type"].startswith(link["type"]), name
    assert pl.read_csv(get("table").content).rows() == [(0, 0), (1, 1), (2, 4)]
    assert get("table?f=json&offset=1&limit=1").json() == {"rows": [{"shard": 1, "square": 1}]}
    assert pl.read_parquet(get("copy?f=parquet").content)["plot"].to_list() == ["001", "002", "003"]
    cell = openpyxl.load_workbook(io.BytesIO(get("copy?f=xlsx").content)).active["C2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert (get("figure").content, get("figure?f=svg").content) == (PNG, b"<svg/>")
    assert zipfile.ZipFile(io.BytesIO(get("files").content)).read("shards/2.png") == PNG + b"\2"
    assert get("files/shards/1.png").content == PNG + b"\1"
    assert get("summary").json()["total"] == 5
    assert get("report").headers["content-security-policy"].startswith("sandbox")
    seen = {"If-None-Match": get("table").headers["etag"]}
    assert http.get(f"/jobs/{job}/results/table", headers=seen).status_code == 304
    assert http.get(f"/jobs/{job}/results/table?f=json", headers=seen).status_code == 200
    problem(get("figure?f=csv"), 422, "png or svg")
    problem(get("tabel"), 404, "table")
    problem(get("files/other.png"), 404, "other.png")


def test_a_model_can_be_downloaded_and_uploaded_again(http):
    job = submit(http, shards=3, with_model=True)
    summary(http, job)
    model = upload(http, http.get(f"/jobs/{job}/results/model").content, "model.zip")
    assert summary(http, submit(http, model=model))["model"] == {"total": 5}


def test_a_users_text_stays_text_in_the_report(http):
    job = submit(http, "echo", message="<script>alert(1)</script>\0")
    assert summary(http, job)["message"] == "<script>alert(1)</script>\0"
    page = http.get(f"/jobs/{job}/results/report").text
    assert "<script>" not in page and "&lt;script&gt;alert(1)" in page
