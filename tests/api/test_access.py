"""Keys, tenants and signed links, checked on every route that the app has."""

import re
import socket
import time
from unittest.mock import patch

import httpx
import numpy as np
import pytest

from cropline.store import keys
from cropline_api import signing
from cropline_api.app import ROUTERS
from tests.support.calls import (
    execute,
    image_parts,
    problem,
    submit,
    summary,
    upload,
    upload_images,
)
from tests.support.generated.rasters import write_raster
from tests.support.servers import LOOPBACK

PUBLIC = {
    "/",
    "/conformance",
    "/processes",
    "/processes/{process_id}",
    "/healthz",
    "/readyz",
    "/metrics",
}
ROUTES = [
    (method, route.path)
    for router in ROUTERS
    for route in router.routes
    for method in route.methods
    if route.path not in PUBLIC and not route.path.startswith(("/console", "/docs", "/openapi"))
    if method != "OPTIONS"
]


@pytest.fixture
def call(http, client, tmp_path):
    """Makes a request of any route, on things that the `http` fixture's tenant owns."""
    job, dataset, images = submit(http, shards=2), upload(http), upload_images(http, "a.png")
    summary(http, job)
    mosaic = write_raster(tmp_path / "mosaic.tif", np.full((3, 8, 8), 100, np.uint8))
    tiles = client.run("map-tiles", images=mosaic).id

    def request(sender, method, route):
        known = {"job_id": job, "output": "files", "process_id": "echo"}
        if "/tiles" in route:
            known = {"job_id": tiles, "z:int": "0", "x:int": "0", "y:int": "0"}
        known["upload_id"] = dataset if route.startswith("/datasets") else images
        if route.startswith("/uploads"):
            known["upload_id"] = "any"
        known["name:path"] = "shards/0.png" if route.startswith("/jobs") else "a.png"
        path = re.sub(r"\{(.*?)\}", lambda found: known[found[1]], route)
        if method == "PATCH":
            return sender.patch(path, json={"title": "North"})
        return sender.request(
            method, path, files=image_parts("b.png") if method == "POST" else None
        )

    return request


def test_every_data_route_needs_a_key(service, call):
    assert len(ROUTES) > 20
    for sender in (service.http_with(None), service.http_with("wrong")):
        for method, route in ROUTES:
            response = call(sender, method, route)
            assert response.status_code == 401, (method, route)
            if method != "HEAD":
                problem(response, 401, "key")
            assert response.headers["www-authenticate"] == "Bearer"


def test_another_tenants_id_is_a_404_on_every_route(service, http, call):
    stranger = service.http_with(service.new_tenant())
    with_ids = [(m, route) for m, route in ROUTES if re.search("{job_id}|{upload_id}", route)]
    # These need the protocol's headers, and test_resumable.py has them.
    with_ids = [(method, route) for method, route in with_ids if not route.startswith("/uploads")]
    assert len(with_ids) >= 14
    for method, route in with_ids:
        problem(call(stranger, method, route), 404)
    # The same requests succeed for the owner, so the 404s are not for some other reason.
    for method, route in sorted(with_ids, key=lambda pair: pair[0] == "DELETE"):
        assert call(http, method, route).is_success, (method, route)
    for listing in ("jobs", "datasets", "images"):
        assert stranger.get(f"/{listing}").json()[listing] == []


def test_another_tenants_id_is_a_404_in_every_input_of_every_process(service, http, client):
    job = submit(http, shards=2, with_model=True, headers={"Idempotency-Key": "same"})
    summary(http, job)
    stranger = service.http_with(service.new_tenant())
    owned = [upload(http), upload_images(http, "a.png"), {"href": f"/jobs/{job}/results/table"}]
    for process in http.get("/processes").json()["processes"]:
        for name in client.file_inputs(process["id"]):
            for value in owned:
                problem(execute(stranger, process["id"], **{name: value}), 404, name)
    assert stranger.get("/jobs", params={"id": job}).json()["jobs"] == []
    assert submit(stranger, "echo", headers={"Idempotency-Key": "same"}) != job


def test_the_key_is_checked_before_the_body_is_read(service):
    with socket.create_connection((LOOPBACK, service.port), timeout=60) as sender:
        sender.sendall(
            b"POST /images HTTP/1.1\r\nHost: x\r\nContent-Length: 9000000000\r\n"
            b"Content-Type: multipart/form-data; boundary=x\r\n\r\n"
        )
        assert sender.recv(12) == b"HTTP/1.1 401"


def test_keys_are_made_listed_and_revoked_from_the_command_line(service):
    made = service.command("keys", "create", "--read-only", "--name", "wall display")
    key = made.stdout.strip()
    dashboard = service.http_with(key)
    job = submit(service.http, "echo")
    assert summary(dashboard, job)["message"] == "Hello"
    for method, route in ROUTES:
        if method not in ("GET", "HEAD"):
            problem(dashboard.request(method, re.sub(r"\{.*?\}", job, route)), 403, "read-only")
    link = dashboard.get(f"/jobs/{job}/results?signed=true").json()["table"]["href"]
    listing = service.command("keys", "list").stdout
    row = next(line for line in listing.splitlines() if "wall display" in line)
    assert "read-only" in row and key not in listing + service.log_text()
    assert service.command("keys", "revoke", row.split()[0]).returncode == 0
    problem(dashboard.get("/jobs"), 401, "revoked")
    problem(service.http_with(None).get(link), 401)


def test_a_signed_link_opens_only_its_own_output_and_not_for_long(service, http, key):
    job, other = submit(http, shards=2), submit(http, shards=2)
    summary(http, job)
    links = http.get(f"/jobs/{job}/results?signed=true").json()
    browser = service.http_with(None)
    table, files = links["table"]["href"], links["files"]["href"]
    assert browser.get(f"{table}&f=json").json()["rows"][1] == {"shard": 1, "square": 1}
    assert browser.get(files.replace("/files?", "/files/shards/1.png?")).is_success
    assert "successful" in browser.get(links["events"]["href"]).text
    assert browser.get(
        http.get(f"/jobs/{other}?signed=true").json()["links"][-1]["href"]
    ).is_success
    for forged in (
        table.replace("/table?", "/report?"),
        table.replace("/results/table?", "?"),
        table.replace(job, other),
        table.replace("expires=", "expires=9"),
    ):
        problem(browser.get(forged), 401)
    caller = keys.caller_with_hash(service.database, keys.hash_key(key))
    with patch("time.time", return_value=time.time() - signing.LIFETIME_SECONDS - 1):
        old = signing.sign(caller, f"/jobs/{job}/results/table")
    problem(browser.get(old), 401, "expired")
    assert httpx.URL(table).params["signature"] not in service.log_text()


def test_cors_is_off_by_default(http):
    response = http.get("/jobs", headers={"Origin": "https://dashboard.example"})
    assert "access-control-allow-origin" not in response.headers
