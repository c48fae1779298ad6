"""Resumable uploads, by tuspy, by hand and by our own client."""

import base64
import hashlib
import io
import os
import random
import socket
import time
from email.utils import parsedate_to_datetime

import pytest
from sqlalchemy import update
from tusclient.client import TusClient

from cropline.errors import AmbiguousInput, BadInput
from cropline.store.schema import resumable_uploads
from cropline_cli import resumable
from cropline_cli.client import Client
from tests.support.calls import TRIAL, execute, problem, upload_images, zipped
from tests.support.deployments import Deployment, kill
from tests.support.probe import PNG
from tests.support.servers import LOOPBACK, free_port, wait_until

TUS = {"Tus-Resumable": "1.0.0"}
BYTES = TUS | {"Content-Type": "application/offset+octet-stream"}
IMAGE = PNG + random.Random(0).randbytes(3_000_000)


def announce(http, length, **metadata):
    pairs = (f"{key} {base64.b64encode(text.encode()).decode()}" for key, text in metadata.items())
    headers = {"Upload-Length": str(length), "Upload-Metadata": ",".join(pairs)}
    return http.post("/uploads", headers=TUS | headers)


def append(http, address, offset, content):
    return http.patch(address, content=content, headers=BYTES | {"Upload-Offset": str(offset)})


def offset_of(http, address):
    return int(http.head(address, headers=TUS).headers["upload-offset"])


def uploader(service_url, key, content, **options):
    client = TusClient(f"{service_url}/uploads", {"Authorization": f"Bearer {key}"})
    return client.uploader(file_stream=io.BytesIO(content), **options)


def test_tuspy_makes_a_dataset_and_an_image_set_and_adds_to_it(service, key, http):
    def send(content, **metadata):
        sending = uploader(
            service.url, key, content, chunk_size=len(content) // 3, metadata=metadata
        )
        sending.upload()
        return http.get(sending.url).json()

    table = send(b"a;b\n1;x\n2;-\n", filename="été.csv", missing="x")
    assert (table["status"], table["upload"]) == ("done", table["id"])
    assert http.get(f"/datasets/{table['id']}").json()["name"] == "été.csv"
    assert http.get(f"/datasets/{table['id']}/content?f=csv").text.startswith("a,b\n1,\n")
    images = send(IMAGE, filename="june/a.png")["upload"]
    archive = zipped({"b.png": IMAGE, "notes.txt": "x"})
    assert "'notes.txt'" in send(archive, filename="more.zip", image_set=images)["warnings"][0]
    send(IMAGE, filename="june/a.png", image_set=images)
    files = http.get(f"/images/{images}").json()["files"]
    checksum = hashlib.sha256(IMAGE).hexdigest()
    assert [(f["name"], f["sha256"]) for f in files] == [
        ("b.png", checksum),
        ("june/a.png", checksum),
    ]
    assert http.get(f"/images/{images}/files/june/a.png").content == IMAGE
    wait_until(lambda: sum(images in name for name in service.stored_keys()) == 2)


def test_files_of_many_parts_are_joined_and_unpacked(service, key, http):
    large = PNG + random.Random(1).randbytes(20_000_000)
    for name, content in (("a.png", large), ("a.zip", zipped({"a.png": large}))):
        metadata = {"filename": name, "collection": "images"}
        sending = uploader(service.url, key, content, chunk_size=9_000_000, metadata=metadata)
        sending.upload()
        assert http.get(sending.url.replace("uploads", "images") + "/files/a.png").content == large
    made = http.post("/images", files={"file": ("a.zip", content)}).json()
    assert made["files"][0]["sha256"] == hashlib.sha256(large).hexdigest()


def test_what_came_before_a_hang_up_is_kept(service, key, http):
    address = announce(http, len(IMAGE), filename="a.png").headers["location"]
    headers = BYTES | {"Upload-Offset": 0, "Content-Length": len(IMAGE), "Host": "x"}
    headers["Authorization"] = f"Bearer {key}"
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with socket.create_connection((LOOPBACK, service.port)) as sender:
        sender.sendall(f"PATCH {address} HTTP/1.1\r\n{head}\r\n".encode() + IMAGE[:2_000_000])
    offset = wait_until(lambda: offset_of(http, address))
    assert 1_000_000 < offset <= 2_000_000
    problem(append(http, address, 0, IMAGE[:10]), 409, f"{offset:,} bytes")
    assert append(http, address, offset, IMAGE[offset:]).status_code == 204
    assert http.get(address.replace("/uploads/", "/images/") + "/files/a.png").content == IMAGE


def test_the_protocols_rules(service, http):
    offered = service.http_with(None).options("/uploads").headers
    assert offered["tus-extension"] == "creation,termination,expiration"
    without_version = http.post("/uploads")
    problem(without_version, 412, "Tus-Resumable: 1.0.0")
    assert without_version.headers["tus-version"] == "1.0.0"
    problem(http.post("/uploads", headers=TUS), 400, "Upload-Length")
    problem(announce(http, 5), 422, "'filename'")
    problem(announce(http, 5, filename="a.csv", shet="1"), 422, "did you mean 'sheet'")
    problem(announce(http, 0, filename="a.csv"), 422, "empty")
    problem(announce(http, 21 * 10**9, filename="a.tif"), 413, "MAX_UPLOAD_BYTES")
    problem(announce(http, 2 * 10**9, filename="a.csv"), 413, "MAX_DATASET_BYTES")
    problem(announce(http, 5, filename="all.zip"), 422, "'collection'")
    problem(announce(http, 5, filename="a.png", image_set="none"), 404)
    problem(announce(http, 5, filename="a.png", image_set=upload_images(http, "a.png")), 409)
    begun = announce(http, 5, filename="a.csv")
    address = begun.headers["location"]
    assert parsedate_to_datetime(begun.headers["upload-expires"]).timestamp() > time.time() + 86_400
    problem(http.patch(address, content=b"a", headers=TUS | {"Upload-Offset": "0"}), 415)
    problem(append(http, address, 0, b"123456"), 413, "Upload-Length")
    problem(append(http, address, 0, iter([b"123456"])), 413, "Upload-Length")
    overridden = BYTES | {"Upload-Offset": "0", "X-HTTP-Method-Override": "PATCH"}
    assert http.post(address, content=b"a\n", headers=overridden).headers["upload-offset"] == "2"
    assert [each["received"] for each in http.get("/uploads").json()["uploads"]] == [2]
    assert http.get("/usage").json()["stored_bytes"]["unfinished_uploads"] == 5
    stranger = service.http_with(service.new_tenant())
    for method in ("GET", "HEAD", "PATCH", "DELETE"):
        refusal = stranger.request(method, address, headers=BYTES | {"Upload-Offset": "2"})
        assert (refusal.status_code, refusal.headers["tus-resumable"]) == (404, "1.0.0")
    assert http.delete(address, headers=TUS).status_code == 204
    assert http.head(address, headers=TUS).status_code == 404
    wait_until(lambda: not any(begun.json()["id"] in name for name in service.stored_keys()))


def test_a_file_that_cannot_be_read_is_refused_in_the_last_reply(http):
    address = announce(http, 8, filename="a.csv").headers["location"]
    problem(append(http, address, 0, b"%PDF-1.7"), 422, "a PDF")
    assert http.head(address, headers=TUS).status_code == 410
    assert "a PDF" in http.get(address).json()["problem"]["detail"]
    assert http.get("/usage").json()["stored_bytes"]["total"] == 0


def test_an_upload_goes_on_through_other_api_processes_and_expires(tmp_path, servers):
    with Deployment(tmp_path, servers, lease_seconds=2, resumable_hours=0.01) as service:
        http, other = service.http, free_port()
        images = upload_images(http, "a.png")
        metadata = {"filename": "b.png", "image_set": images}
        first = uploader(service.url, service.key, IMAGE, chunk_size=10**6, metadata=metadata)
        first.upload(stop_at=10**6)
        kill(service.api)
        service.start_api(port=other)
        moved = first.url.replace(str(service.port), str(other))
        second = uploader(service.url, service.key, IMAGE, chunk_size=10**6, url=moved)
        assert second.offset == 10**6
        second.upload(stop_at=3 * 10**6)
        kill(service.api)
        service.start_api()
        # As if the process that took the last bytes had died while it was checking the file.
        with service.database.transaction() as connection:
            held = {"length": 3 * 10**6, "status": "reading", "due": time.time() + 3}
            connection.execute(update(resumable_uploads).values(held))
        problem(execute(http, images=images), 409, "'b.png'", "still being added")
        assert http.get(first.url, headers={"Prefer": "wait=60"}).json()["status"] == "done"
        assert http.get(f"/images/{images}/files/b.png").content == IMAGE[: 3 * 10**6]

        kept, left = (announce(http, n, filename="a.csv").json()["id"] for n in (len(TRIAL), 999))
        for upload_id in (kept, left):
            append(http, f"/uploads/{upload_id}", 0, TRIAL)
        with service.database.transaction() as connection:
            connection.execute(update(resumable_uploads).values(expires=0))
        problem(http.get(f"/uploads/{left}"), 404, "expired")
        wait_until(lambda: not any(left in name for name in service.stored_keys()))
        assert http.get(f"/datasets/{kept}/content").content == TRIAL


def test_the_client_takes_up_where_an_earlier_run_stopped(
    service, key, http, tmp_path, monkeypatch
):
    monkeypatch.setattr(resumable, "REQUEST_BYTES", 10**6)
    monkeypatch.setenv("CROPLINE_CACHE_DIR", str(tmp_path / "cache"))
    (flight := tmp_path / "flight").mkdir()
    contents = {"a.png": IMAGE, "b.png": IMAGE + b"b", "small.png": PNG}
    for name, content in contents.items():
        (flight / name).write_bytes(content)

    def stop_late(fraction):
        if fraction > 0.75:
            raise KeyboardInterrupt

    seen = []
    with Client(service.url, key, resumable_bytes=40) as client:
        with pytest.raises(KeyboardInterrupt):
            client.upload_images(flight, progress=lambda share, *_: stop_late(share))
        made = client.upload_images(flight, progress=lambda share, *_: seen.append(share))
        assert seen[0] > 0.75 and len(http.get("/images").json()["images"]) == 1
        assert {file["name"]: file["sha256"] for file in made["files"]} == {
            name: hashlib.sha256(content).hexdigest() for name, content in contents.items()
        }
        assert not list((tmp_path / "cache" / "uploads").iterdir())
        (table := tmp_path / "trial.csv").write_bytes(TRIAL + b"004,-1,d\n")
        options = {"missing": ["-1", "-2"], "header_row": 1}
        assert client.upload_dataset(table, **options)["options"] == options
        table.write_text(
            "plot,yield,height\n"
            + "".join(f"V{n},{n % 7},{70 + n}\n" for n in range(12))
            + "Mean,3.1,74\n"
        )
        with pytest.raises(AmbiguousInput):
            client.upload_dataset(table)


def test_a_file_that_has_changed_is_sent_anew(service, key, http, tmp_path, monkeypatch):
    monkeypatch.setattr(resumable, "REQUEST_BYTES", 10**6)
    monkeypatch.setenv("CROPLINE_CACHE_DIR", str(tmp_path / "cache"))
    (path := tmp_path / "a.png").write_bytes(IMAGE)
    changed, before = IMAGE[:100] + bytes(100) + IMAGE[200:], path.stat()

    def change_halfway(share, *_):
        if share > 0.3:
            path.write_bytes(changed)
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    with Client(service.url, key, resumable_bytes=40) as client:
        with pytest.raises(BadInput, match="changed while it was being sent"):
            client.upload_images(path, progress=change_halfway)
        [file] = client.upload_images(path)["files"]
    assert file["sha256"] == hashlib.sha256(changed).hexdigest()
    assert http.get("/uploads").json()["uploads"] == []
