import glob
import json
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.calls import (
    WAIT,
    ended,
    execute,
    journal_entries,
    problem,
    status,
    submit,
    summary,
    upload,
)
from tests.support.probe import expected_total
from tests.support.servers import is_running, wait_until


def test_a_job_goes_from_submission_to_results(http):
    response = execute(http, "echo", message="héllo", envelope={"response": "document"})
    job = response.json()
    assert response.status_code == 201
    assert response.headers["location"].endswith(f"/jobs/{job['jobID']}")
    assert (job["type"], job["processID"], job["status"]) == ("process", "echo", "accepted")
    job = ended(http, job["jobID"])
    assert (job["status"], job["progress"]) == ("successful", 100)
    assert job["created"] <= job["started"] <= job["finished"]
    results = http.get(job["links"][-1]["href"]).json()
    assert list(results) == ["summary", "table", "report", "provenance"]
    assert results["summary"] == {"message": "héllo", "findings": ["héllo"], "warnings": []}
    assert results["provenance"]["parameters"] == {"message": "héllo"}


def test_prefer_wait_holds_the_submission_until_the_end(http):
    assert execute(http, headers=WAIT, seconds=0.3).json()["status"] == "successful"


def test_a_wait_that_runs_out_gives_the_live_status(http, gate):
    job = execute(http, headers={"Prefer": "respond-async, wait=1"}, gate=gate).json()
    assert job["status"] in ("accepted", "running")
    early = problem(http.get(f"/jobs/{job['jobID']}/results"), 404)
    assert early["type"].endswith("/result-not-ready")


@pytest.mark.parametrize(("shards", "rounds", "long"), [(1, 1, False), (9, 3, False), (2, 2, True)])
def test_every_shard_runs_once_and_parts_arrive_in_order(http, tmp_path, shards, rounds, long):
    job = submit(http, shards=shards, rounds=rounds, long=long, journal=tmp_path / "journal")
    assert summary(http, job)["total"] == expected_total(shards, rounds)
    rows = http.get(f"/jobs/{job}/results/table?f=json").json()["rows"]
    assert [row["shard"] for row in rows] == list(range(shards))
    ran = sorted(number for number, _ in journal_entries(tmp_path / "journal"))
    assert ran == sorted(list(range(shards)) * rounds)


def test_events_show_rising_progress_and_end(http):
    job = submit(http, shards=6, seconds=0.6)
    with http.stream("GET", f"/jobs/{job}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        lines = list(stream.iter_lines())
    events = [json.loads(line[5:]) for line in lines if line.startswith("data:")]
    progress = [event["progress"] for event in events]
    assert progress == sorted(progress) and any(0 < value < 100 for value in progress)
    assert "Round 1" in {event["message"] for event in events}
    assert events[-1]["status"] == "successful"
    last_id = [line[4:] for line in lines if line.startswith("id:")][-1]
    assert http.get(f"/jobs/{job}/events", headers={"Last-Event-ID": last_id}).status_code == 204


def test_progress_made_just_before_a_long_silence_is_shown(http, gate):
    job = submit(http, shards=4, gate=gate, gated_from=3)
    wait_until(lambda: status(http, job)["progress"] > 0)


def test_the_etag_changes_only_with_the_job(http, gate, tmp_path):
    job = submit(http, gate=gate)
    wait_until(lambda: status(http, job)["message"] == "Round 1")
    for path in (f"/jobs/{job}", "/jobs"):
        seen = {"If-None-Match": http.get(path).headers["etag"]}
        assert http.get(path, headers=seen).status_code == 304
    gate.touch()
    ended(http, job)
    assert http.get("/jobs", headers=seen).status_code == 200


def test_deleting_a_job_kills_native_code_and_publishes_nothing(service, http, tmp_path):
    job = submit(http, shards=5, how="native", seconds=3600, journal=tmp_path / "journal")
    children = [psutil.Process(pid) for _, pid in journal_entries(tmp_path / "journal", 2)]
    assert http.delete(f"/jobs/{job}").json()["status"] == "dismissed"
    wait_until(lambda: not any(map(is_running, children)))
    wait_until(lambda: not glob.glob(f"{service.folder}/*/cropline-temporary-*/left-by-probe-*"))  # noqa: PTH207
    assert summary(http, submit(http, shards=3))["total"] == expected_total(3)
    assert status(http, job)["status"] == "dismissed"
    problem(http.get(f"/jobs/{job}/results"), 404, "deleted")
    assert len(journal_entries(tmp_path / "journal")) == 2


def test_deleting_a_finished_job_removes_its_objects(service, http):
    job = submit(http, shards=4)
    summary(http, job)
    assert any(f"/results/{job}/" in key for key in service.stored_keys())
    assert http.delete(f"/jobs/{job}").status_code == 200
    problem(http.get(f"/jobs/{job}/results/table"), 404)
    wait_until(lambda: not any(job in key for key in service.stored_keys()))


@pytest.mark.parametrize(
    ("fault", "tries", "code", "words"),
    [
        ("refuse", 1, 422, "Row 3 is wrong."),
        ("exhaust", 1, 413, "out of memory"),
        ("raise", 3, 500, "RuntimeError"),
        ("panic", 3, 500, "PanicException"),
        ("die", 3, 500, "process died"),
    ],
)
def test_a_failing_job_names_its_cause_while_others_go_on(
    http, tmp_path, fault, tries, code, words
):
    job = submit(http, fault=fault, journal=tmp_path / "journal")
    assert summary(http, submit(http, shards=4))["total"] == expected_total(4)
    failed = ended(http, job)
    assert failed["status"] == "failed" and words in failed["message"]
    assert "secret" not in json.dumps(failed)
    assert problem(http.get(f"/jobs/{job}/results"), code, words) == failed["problem"]
    assert len(journal_entries(tmp_path / "journal")) == tries


def test_a_refused_job_costs_no_other_job_its_process(http, tmp_path):
    refused = [submit(http, fault="refuse", journal=tmp_path / "refused") for _ in range(4)]
    summary(http, submit(http, shards=4, seconds=0.5, journal=tmp_path / "good"))
    assert {ended(http, job)["status"] for job in refused} == {"failed"}
    assert len(journal_entries(tmp_path / "good")) == 4
    assert all(psutil.pid_exists(pid) for _, pid in journal_entries(tmp_path / "refused"))


def test_a_job_whose_scratch_is_gone_starts_over(service, http, gate, tmp_path):
    job = submit(http, shards=3, gate=gate, gated_from=2)
    scratch = wait_until(
        lambda: [key for key in service.stored_keys() if f"/scratch/{job}/" in key]
    )
    service.storage.delete(scratch)
    gate.touch()
    assert summary(http, job)["total"] == expected_total(3)


def test_a_retry_may_upload_its_files_again_or_name_deleted_ones(http):
    key, first = {"Idempotency-Key": "trial-7"}, upload(http)
    job = submit(http, headers=key, dataset=first)
    assert submit(http, headers=key, dataset=upload(http)) == job
    problem(execute(http, headers=key, dataset=upload(http, b"a,b\n1,2\n")), 422, "Idempotency")
    ended(http, job)
    http.delete(f"/datasets/{first}")
    assert submit(http, headers=key, dataset=first) == job


def test_a_retry_with_the_same_key_gives_the_same_job(http):
    key = {"Idempotency-Key": "flight-7"}
    with ThreadPoolExecutor(8) as pool:
        job_ids = set(pool.map(lambda _: submit(http, "echo", headers=key, message="a"), range(8)))
    assert [job["jobID"] for job in http.get("/jobs").json()["jobs"]] == list(job_ids)
    problem(execute(http, "echo", headers=key, message="b"), 422, "Idempotency-Key", *job_ids)


def test_requests_that_arrive_together_each_get_their_own_answer(service, http):
    senders = [http, service.http_with(service.new_tenant())]

    def ask(number):
        own, other = senders[number % 2], senders[1 - number % 2]
        key = {"Idempotency-Key": "clash"} if number % 3 == 0 else None
        response = execute(own, "echo", key, {"labels": [str(number)]}, message=str(number))
        if response.status_code == 201:
            job = response.json()["jobID"]
            assert other.get(f"/jobs/{job}").status_code == 404
            assert status(own, job)["labels"] == [summary(own, job)["message"]] == [str(number)]
        return response.status_code

    with ThreadPoolExecutor(16) as pool:
        codes = list(pool.map(ask, range(90)))
    assert (codes.count(201), codes.count(422)) == (62, 28)


def test_a_job_waits_for_the_jobs_whose_outputs_it_takes(http, gate):
    first = submit(http, dataset=upload(http), gate=gate)
    second = submit(http, shards=3, with_model=True, gate=gate)
    link = {"href": f"/jobs/{first}/results/copy"}
    files, model = (
        {"href": f"{http.base_url}/jobs/{second}/results/{n}"} for n in ("files", "model")
    )
    last = submit(http, dataset=link, other=link, column="yield KG", images=files, model=model)
    assert first in status(http, last)["message"]
    problem(http.delete(f"/jobs/{first}"), 409, last)
    gate.touch()
    result = summary(http, last)
    assert (result["sum"], result["model"]) == (8, {"total": 5})
    assert list(result["images"]) == [f"shards/{number}.png" for number in range(3)]
    assert http.delete(f"/jobs/{first}").status_code == 200


def test_a_chain_fails_with_its_first_job(http, gate):
    chain = [submit(http, gate=gate, fault="refuse")]
    for _ in range(2):
        chain.append(submit(http, dataset={"href": f"/jobs/{chain[-1]}/results/table"}))
    gate.touch()
    message = ended(http, chain[-1])["message"]
    assert chain[0] in message and "Row 3 is wrong." in message
    problem(execute(http, dataset={"href": f"/jobs/{chain[0]}/results/table"}), 422, "failed")


def test_a_waiting_jobs_columns_are_checked_when_it_starts(http, gate):
    link = {"href": f"/jobs/{submit(http, gate=gate)}/results/table"}
    late = submit(http, dataset=link, column="squares")
    gate.touch()
    failed = ended(http, late)
    assert failed["problem"] == problem(
        execute(http, dataset=link, column="squares"), 422, "'square'"
    )


def test_chains_submitted_while_their_first_jobs_end_all_finish(http):
    def chain(_):
        first = submit(http, "echo", message="x")
        return submit(http, dataset={"href": f"/jobs/{first}/results/table"})

    with ThreadPoolExecutor(4) as pool:
        assert {ended(http, job)["status"] for job in list(pool.map(chain, range(40)))} == {
            "successful"
        }
