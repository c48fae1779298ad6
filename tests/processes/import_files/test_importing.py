"""`import-files`, against a server of the tests' own."""

import gzip
import hashlib
import io
import random
import threading
import zipfile

import pytest
from sqlalchemy import delete, select, update

import cropline
from cropline.addresses import AddressGuard
from cropline.errors import BadInput
from cropline.processes.import_files.downloads import PIECE_BYTES
from cropline.remote_files import look_up
from cropline.store import keys
from cropline.store.schema import chores, jobs, plans
from cropline_cli.client import Client, JobFailed
from cropline_cli.examples import drone
from tests.console.visits import signed_in
from tests.support.calls import TRIAL, execute, problem, zipped
from tests.support.deployments import Deployment, kill
from tests.support.downloads import SIGNATURE, Served, https_server, make_certificate
from tests.support.probe import PNG
from tests.support.servers import wait_until

IMAGE = PNG + random.Random(0).randbytes(18_000_000)  # over two parts of an S3 upload


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture(scope="module")
def serve(certificate):
    with https_server(certificate) as serve:
        yield serve


@pytest.fixture(scope="module")
def service(tmp_path_factory, servers, certificate):
    settings = {"import_networks": "127.0.0.1/32", "max_upload_bytes": "300MB", "lease_seconds": 3}
    made = Deployment(tmp_path_factory.mktemp("imports"), servers, log_level="debug", **settings)
    made.environment["SSL_CERT_FILE"] = str(certificate)
    with made:
        yield made
        assert SIGNATURE.partition("=")[2] not in made.log_text()


def images_of(job):
    with zipfile.ZipFile(io.BytesIO(job.read("images"))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_imported_flights_and_boundaries_chain_into_plot_traits(client, serve, tmp_path):
    drone.write_example(tmp_path)
    first, *others = sorted(tmp_path.glob("flights/*.tif"))
    [boundaries] = tmp_path.glob("*.geojson")
    archive = zipped({path.name: path.read_bytes() for path in others} | {"log.txt": "done"})
    named = {"Content-Disposition": 'attachment; filename="later.zip"'}
    links = [
        serve("/moved", Served(b"x", redirect=serve("/task/all", Served(archive, headers=named)))),
        {"url": serve("/blob", first.read_bytes()), "name": first.name},
        serve("/plots.geojson", boundaries.read_bytes()),
        serve("/book.csv", TRIAL),
    ]
    fetched = client.submit("import-files", links=links)
    inputs = {"images": fetched.output("images"), "plots": fetched.output("plots")}
    traits = client.run("plot-traits", outputs=["table"], **inputs).table()
    here = cropline.run("plot-traits", outputs=["table"], images=first.parent, plots=boundaries)
    assert traits.equals(here["table"])
    listed = fetched.table()
    assert listed["file"].to_list() == ["later.zip", first.name, "plots.geojson", "book.csv"]
    assert listed["sha256"][0] == hashlib.sha256(archive).hexdigest()
    assert fetched.table("dataset")["plot"].to_list() == ["001", "002", "003"]
    assert "'log.txt'" in fetched.summary["warnings"][0]


def test_a_download_goes_on_from_where_it_broke(client, serve):
    file = Served(IMAGE, cut_after=5_000_000)
    checksums = {"sha256": hashlib.sha256(IMAGE).hexdigest(), "md5": hashlib.md5(IMAGE).hexdigest()}
    job = client.run("import-files", links=[{"url": serve("/cut.png", file), **checksums}])
    assert images_of(job) == {"cut.png": IMAGE}
    assert file.asked == [0, 0, 5_000_000, 10_000_000, 15_000_000]


def test_a_server_without_ranges_is_asked_again_from_the_start(client, serve):
    file = Served(IMAGE, ranges=False, cut_after=17_000_000, cuts=2)
    job = client.run("import-files", links=[serve("/plain.png", file)])
    assert images_of(job) == {"plain.png": IMAGE} and file.asked == [0, 0, 0]


def test_an_object_that_is_stored_packed_arrives_unpacked(client, serve):
    packed = Served(gzip.compress(PNG + bytes(1000)), headers={"Content-Encoding": "gzip"})
    links = [serve("/packed.png", packed), *(serve(f"/{n}.png", PNG + bytes(n)) for n in range(60))]
    plain = {f"{n}.png": PNG + bytes(n) for n in range(60)}
    assert images_of(client.run("import-files", links=links)) == plain | {
        "packed.png": PNG + bytes(1000)
    }


def test_a_killed_worker_loses_one_piece(service, client, serve):
    content = PNG + bytes(PIECE_BYTES)
    file = Served(content, hold=threading.Event())
    job = client.submit("import-files", links=[serve("/large.png", file)])
    wait_until(lambda: PIECE_BYTES in file.asked)
    assert 2 < job.refresh().document["progress"] < 75
    kill(service.worker)
    file.hold.set()
    service.start_worker()
    assert job.table()["sha256"][0] == hashlib.sha256(content).hexdigest()
    assert file.asked == [0, 0, PIECE_BYTES, PIECE_BYTES]


@pytest.mark.parametrize(
    ("file", "edit", "cause"),
    [
        (Served(PNG), lambda url: url + "0", "answered 403.*expired"),
        (Served(PNG), lambda url: url.replace("/a.png", "/b.png"), "answered 404"),
        (Served(PNG), lambda url: {"url": url, "sha256": "0" * 64}, "'a.png' has the SHA-256"),
        (Served(PNG), lambda url: {"url": url, "md5": "0" * 32}, "'a.png' has the MD5"),
        (Served(PNG, changes=True), str, "has changed"),
        (Served(b"x", redirect="http://127.0.0.1/a.png"), str, "not HTTPS"),
        (Served(b"x", redirect="https://127.0.0.2/a.png"), str, "CROPLINE_IMPORT_NETWORKS"),
        (Served(b"x", redirect=f"/a.png?{SIGNATURE}"), str, "more than 5 times"),
        (Served(b"<html>Sign in</html>"), str, "page for signing in"),
        (Served(bytes(300_000_001)), str, "CROPLINE_MAX_UPLOAD_BYTES"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_failures_name_the_cause_and_not_the_signature(client, serve, file, edit, cause):
    with pytest.raises(JobFailed, match=cause) as failure:
        client.run("import-files", links=[edit(serve("/a.png", file))])
    assert "Signature" not in str(failure.value)


def test_an_untrusted_certificate_is_refused(client, tmp_path):
    with (
        https_server(make_certificate(tmp_path)) as other,
        pytest.raises(JobFailed, match="trusted"),
    ):
        client.run("import-files", links=[other("/a.png", PNG)])


def test_only_https_and_public_addresses_are_fetched(http):
    for link in ("http://127.0.0.1/a.png", "file:///a.png", "a.png"):
        problem(execute(http, "import-files", links=[link]), 422, "https://")
    signed = f"https://user:5ecre7@127.0.0.1/a.png?{SIGNATURE}"
    for process, inputs in (
        ("import-files", {"links": [[signed]]}),
        ("segment", {"images": signed}),
    ):
        assert "5ecre7" not in problem(execute(http, process, **inputs), 422, "127.0.0.1")["detail"]
    guard = AddressGuard([], "THE_SETTING", lambda _: ["10.0.0.1"])  # nothing is connected to
    with pytest.raises(BadInput, match="not a public address"):
        look_up("https://files.invalid/a.png", guard)


def test_a_signature_reaches_no_reader_and_is_not_kept(service, serve):
    job = service.client.run("import-files", links=[serve("/secret.png;jsessionid=Signature", PNG)])
    key = keys.create_key(service.database, "default", read_only=True)[1]
    reader, visitor = service.http_with(key), signed_in(service, key)
    results = [f"/jobs/{job.id}/results/{name}" for name in ("report", "provenance", "table")]
    shown = [reader.get(path).text for path in results]
    shown.append(visitor.get(f"/console/jobs/{job.id}/again").text)
    with service.database.connect() as connection:
        shown.append(repr(connection.execute(select(jobs).filter_by(id=job.id)).one()))
        assert not connection.execute(select(plans).filter_by(job_id=job.id)).all()
    assert all("secret.png" in text and "Signature" not in text for text in shown)
    # As a process of 0.1.0 leaves a job that it has ended.
    left = jobs.c.secret_inputs.is_not(None)
    with service.database.connect() as connection:
        connection.execute(update(jobs).filter_by(id=job.id).values(secret_inputs={"links": []}))
        connection.execute(delete(chores))
        wait_until(
            lambda: not connection.scalar(select(jobs.c.id).filter_by(id=job.id).where(left))
        )


def test_an_import_keeps_within_the_quota(service, serve):
    key = keys.create_key(service.database, "small")[1]
    assert not service.command("tenants", "limits", "small", "max_storage_bytes=1MB").returncode
    swelling = zipped({"a.png": PNG + bytes(2_000_000)})
    for link in (serve("/big.png", IMAGE), serve("/small.zip", swelling)):
        with Client(service.url, key) as client, pytest.raises(JobFailed, match="quota"):
            client.run("import-files", links=[link])
