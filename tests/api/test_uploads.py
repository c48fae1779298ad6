import hashlib
import io
import random
import socket
import zipfile

import pytest

from tests.support.calls import (
    TRIAL,
    execute,
    image_parts,
    problem,
    submit,
    summary,
    upload,
    upload_images,
    zipped,
)
from tests.support.probe import PNG
from tests.support.servers import LOOPBACK, wait_until


def test_a_table_is_described_downloaded_and_deleted(service, http):
    response = http.post("/datasets", files={"file": ("Versuch ä.csv", TRIAL)})
    dataset = response.json()
    assert (response.status_code, dataset["kind"], dataset["rows"]) == (201, "table", 3)
    assert [column["type"] for column in dataset["columns"]] == ["text", "number", "text"]
    assert dataset["sha256"] == hashlib.sha256(TRIAL).hexdigest()
    url = response.headers["location"]
    assert http.get(url).json() == dataset
    download = http.get(f"{url}/content")
    assert download.content == TRIAL
    assert (
        download.headers["content-disposition"]
        == "attachment; filename*=UTF-8''Versuch%20%C3%A4.csv"
    )
    rows = http.get(f"{url}/content?f=json&limit=1").json()["rows"]
    assert rows == [{"plot": "001", "Yield kg": 1.5, "note": "=1+1"}]
    assert http.delete(url).status_code == 204
    problem(http.get(url), 404)
    wait_until(lambda: not any(dataset["id"] in key for key in service.stored_keys()))


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ([("file", ("a.csv", b""))], "empty"),
        ([("file", ("a.csv", PNG + bytes(100)))], "picture"),
        ([("data", ("a.csv", TRIAL))], "call it 'file'"),
        ([("file", (None, "trial.csv"))], "file=@FILE"),
        ([("file", ("a.csv", TRIAL)), ("file", ("b.csv", TRIAL))], "one file"),
        ([("file", ("a.csv", TRIAL)), ("shet", (None, "2"))], "did you mean 'sheet'"),
    ],
)
def test_a_refused_dataset_names_the_cause_and_leaves_nothing(service, http, parts, words):
    before = service.stored_keys()
    problem(http.post("/datasets", files=parts), 422, words)
    assert http.get("/datasets").json()["datasets"] == []
    assert not {key for key in service.stored_keys() - before if "/uploads/" in key}


def test_bodies_of_the_wrong_form_are_refused(http):
    problem(http.post("/datasets", content=TRIAL), 415, "curl -F")
    broken = {"Content-Type": "multipart/form-data; boundary=x"}
    problem(http.post("/datasets", content=b"--x\r\nnonsense", headers=broken), 400, "multipart")


def test_an_upload_that_a_live_job_needs_cannot_be_deleted(http, gate):
    dataset = upload(http)
    job = submit(http, dataset=dataset, column="yield kg", gate=gate)
    problem(http.delete(f"/datasets/{dataset}"), 409, job)
    gate.touch()
    assert summary(http, job)["sum"] == 8
    assert http.delete(f"/datasets/{dataset}").status_code == 204


def test_zips_are_unpacked_under_safe_names(http):
    members = {
        "day 1/a.png": PNG + b"1",
        "day 2/a.png": PNG + b"2",
        "../../up.PNG": PNG,
        "cut.jpg": b"",
    }
    junk = {"__MACOSX/day 1/._a.png": b"x", "notes.txt": b"x"}
    made = http.post("/images", files=[("file", ("all.zip", zipped(members | junk)))]).json()
    assert {file["name"] for file in made["files"]} == {
        "day 1/a.png",
        "day 2/a.png",
        "up.PNG",
        "cut.jpg",
    }
    assert "cut.jpg" in made["warnings"][0] and "notes.txt" in made["warnings"][1]
    assert http.get(f"/images/{made['id']}/files/day 2/a.png").content == PNG + b"2"
    whole = zipfile.ZipFile(io.BytesIO(http.get(f"/images/{made['id']}/content").content))
    assert whole.read("day 1/a.png") == PNG + b"1" and len(whole.namelist()) == 4


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        (image_parts("a.png", "a.png"), "Two files are named 'a.png'"),
        ([("file", ("trial.csv", TRIAL))], "'trial.csv' is not a PNG"),
        ([("file", ("mosaic.tif", b"<VRTDataset/>"))], "'mosaic.tif'"),
        ([("file", ("cut.zip", zipped({"a.png": PNG})[:-9]))], "damaged ZIP"),
    ],
)
def test_what_is_no_image_set_is_refused(http, parts, words):
    problem(http.post("/images", files=parts), 422, words)


def test_a_job_sees_the_set_as_it_was_at_submission(http, gate):
    images = upload_images(http, "b.png", "c.png")
    waiting_for = {"href": f"/jobs/{submit(http, gate=gate)}/results/table"}
    job = submit(http, images=images, dataset=waiting_for)
    assert http.post(f"/images/{images}/files", files=image_parts("a.png")).json()["count"] == 3
    gate.touch()
    assert list(summary(http, job)["images"]) == ["b.png", "c.png"]
    assert list(summary(http, submit(http, images=images))["images"]) == ["a.png", "b.png", "c.png"]


def test_adding_a_file_again_is_harmless_but_never_overwrites(http):
    path = f"/images/{upload_images(http, 'a.png')}/files"
    assert http.post(path, files=image_parts("a.png", "b.png")).json()["count"] == 2
    problem(http.post(path, files=[("file", ("a.png", PNG + b"other"))]), 409, "'a.png'")
    assert http.get(f"{path}/a.png").content == PNG + b"a.png"


def test_a_file_of_many_parts_arrives_whole(http):
    content = PNG + random.Random(1).randbytes(20_000_000)
    made = http.post("/images", files={"file": ("big.png", content)}).json()
    assert made["files"][0]["sha256"] == hashlib.sha256(content).hexdigest()
    assert http.get(f"/images/{made['id']}/files/big.png").content == content


def test_an_upload_cut_off_midway_leaves_nothing(service, http, key):
    head = b'--x\r\nContent-Disposition: form-data; name="file"; filename="%s.png"\r\n\r\n' + PNG
    before = service.stored_keys()
    with socket.create_connection((LOOPBACK, service.port)) as sender:
        sender.sendall(
            f"POST /images HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n"
            f"X-Request-ID: {key}\r\nContent-Length: 90000000\r\n"
            "Content-Type: multipart/form-data; boundary=x\r\n\r\n".encode()
        )
        sender.sendall(head % b"whole" + b"\r\n" + head % b"cut" + bytes(30_000_000))
    logged = wait_until(
        lambda: [line for line in service.log_lines() if line.get("request_id") == key]
    )
    assert logged[-1]["status"] == 400
    assert http.get("/images").json()["images"] == []
    assert not {key for key in service.stored_keys() - before if "/uploads/" in key}
    assert not list(service.folder.rglob("*#*"))


def test_an_input_of_another_kind_is_refused(http):
    problem(execute(http, dataset=upload_images(http, "a.png")), 422, "'dataset'", "not a table")
    problem(execute(http, images=upload(http)), 422, "'trial.csv' holds a table")
