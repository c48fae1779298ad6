"""What an operator can see and do for one tenant."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from sqlalchemy import select

from cropline.store import keys, schema
from tests.support.calls import (
    TRIAL,
    WAIT,
    ended,
    execute,
    journal_entries,
    problem,
    submit,
    summary,
    upload,
    upload_images,
    zipped,
)
from tests.support.probe import PNG
from tests.support.servers import is_running, wait_until


@pytest.fixture
def name():
    return f"farm-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def key(service, name):
    return keys.create_key(service.database, name)[1]


def limit(service, http, name, **changes):
    before = http.get("/usage").json()["limits"]
    done = service.command("tenants", "limits", name, *(f"{k}={v}" for k, v in changes.items()))
    assert done.returncode == 0, done.stderr
    wait_until(lambda: http.get("/usage").json()["limits"] != before)


def test_usage_adds_up_and_a_quota_holds(service, http, name):
    def send(size, packed=False):
        content = zipped({"a.png": PNG + bytes(size)}) if packed else PNG + bytes(size)
        return http.post("/images", files={"file": ("a.png", content)})

    upload(http)
    job = submit(http, "echo", envelope={"outputs": ["summary"]})
    summary(http, job)
    results = sum(
        len(http.get(f"/jobs/{job}/results/{n}").content) for n in ("summary", "provenance")
    )
    used = {"uploads": len(TRIAL), "unfinished_uploads": 0, "results": results}
    assert http.get("/usage").json()["stored_bytes"] == used | {"total": len(TRIAL) + results}
    limit(service, http, name, max_storage_bytes="1MB")
    problem(send(2_000_000, packed=True), 413, "quota of 1,000,000")
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(send, [400_000] * 4))
    assert sorted(reply.status_code for reply in replies) == [201, 201, 413, 413]
    [row] = [row for row in service.command("tenants", "list").stdout.splitlines() if name in row]
    assert row.split()[1:] == [f"{800_016 + len(TRIAL):,}", f"{results:,}", "1,000,000", "0"]
    limit(service, http, name, max_storage_bytes="500kB")
    problem(execute(http, "echo"), 413, "quota")
    http.delete(next(reply for reply in replies if reply.is_success).headers["location"])
    summary(http, submit(http, "echo"))
    assert service.http.get("/usage").json()["limits"]["max_storage_bytes"] is None


def test_a_tenants_own_limits(service, http, name, gate):
    limit(service, http, name, max_queued_jobs=1, max_job_seconds=1.5)
    slow = submit(http, gate=gate)
    problem(execute(http, "echo"), 429, "the limit is 1.", "your tenant's max_queued_jobs")
    assert "your tenant's max_job_seconds" in ended(http, slow)["message"]
    limit(service, http, name, max_queued_jobs="default")
    assert http.get("/usage").json()["limits"]["max_queued_jobs"] == 10_000
    for change, cause in (("max_plots=1", "It has: max_storage"), ("max_transfers=0", "above 0")):
        refused = service.command("tenants", "limits", name, change)
        assert refused.returncode == 2 and cause in refused.stderr


def test_deleting_a_tenant_leaves_nothing_of_it(service, http, key, name, tmp_path):
    tenant_id = keys.caller_with_hash(service.database, keys.hash_key(key)).tenant_id
    other = upload(service.http)
    done = submit(http, dataset=upload(http), images=upload_images(http, "a.png"), shards=2)
    summary(http, done)
    live = submit(http, shards=3, how="native", seconds=3600, journal=tmp_path / "journal")
    children = [psutil.Process(pid) for _, pid in journal_entries(tmp_path / "journal", 2)]
    assert service.command("tenants", "delete", name, "--yes").returncode == 0
    problem(http.get("/jobs"), 401)
    wait_until(lambda: not any(map(is_running, children)))
    wait_until(lambda: not any(tenant_id in key for key in service.stored_keys()))
    with service.database.connect() as connection:
        for table in set(schema.metadata.tables.values()) - {schema.trash}:
            rows = repr(connection.execute(select(*table.c[:4])).all())
            assert not any(word in rows for word in (tenant_id, done, live)), table.name
    assert service.http.get(f"/datasets/{other}/content").content == TRIAL


def test_a_revoked_key_hears_no_more(service, http, key, gate):
    job = submit(http, gate=gate)
    with ThreadPoolExecutor(1) as pool, http.stream("GET", f"/jobs/{job}/events") as events:
        lines = events.iter_lines()
        next(lines)
        waiting = pool.submit(service.http_with(key).get, f"/jobs/{job}", headers=WAIT)
        assert service.command("keys", "revoke", key).returncode == 0
        assert "successful" not in "".join(lines)  # it ends although the job does not
        gate.touch()
        problem(waiting.result(), 401, "revoked")
