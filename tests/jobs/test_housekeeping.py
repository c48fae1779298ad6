from sqlalchemy import update

from cropline.jobs import housekeeping
from cropline.jobs.backend import Backend
from cropline.settings import Settings
from cropline.store import keys
from cropline.store.object_writer import Destination
from cropline.store.schema import jobs, uploads
from tests.support.calls import execute, journal_entries, problem, submit, summary, upload
from tests.support.servers import wait_until

YEAR = 365 * 86_400


def new_key(*owner):
    return Destination(None, *owner).new_key()


def test_retention_spares_models_live_inputs_and_recent_things(deploy, gate):
    with deploy(retention_days=2e-4) as service:  # 17 seconds, looked into every 4
        http = service.http
        plain, trained = submit(http, shards=2), submit(http, shards=2, with_model=True)
        summary(http, plain), summary(http, trained)
        model = upload(http, http.get(f"/jobs/{trained}/results/model").content, "model.zip")
        unused, needed = upload(http), upload(http)
        live = submit(http, dataset=needed, gate=gate)
        used = upload(http)
        summary(http, user := submit(http, dataset=used))
        with service.database.transaction() as connection:
            for table in (jobs, uploads):
                older = update(table).values(updated=table.c.updated - YEAR)
                connection.execute(older.where(table.c.id != user))
        recent = upload(http)
        wait_until(lambda: http.get(f"/datasets/{unused}").status_code == 404)
        problem(http.get(f"/jobs/{plain}"), 404, "expired")
        problem(http.get(output := f"/jobs/{trained}/results/table"), 404, "'table'", "has expired")
        problem(execute(http, dataset={"href": output}), 404, "'table'", "has expired")
        assert list(http.get(f"/jobs/{trained}/results").json()) == [
            "summary",
            "model",
            "provenance",
        ]
        assert {d["id"] for d in http.get("/datasets").json()["datasets"]} == {
            model,
            needed,
            used,
            recent,
        }
        gate.touch()
        summary(http, live)
        wait_until(lambda: not any(plain in key or unused in key for key in service.stored_keys()))


def test_only_orphans_are_collected(service, http, key, gate, tmp_path):
    tenant_id = keys.caller_with_hash(service.database, keys.hash_key(key)).tenant_id
    dataset, finished = upload(http), submit(http, shards=2)
    summary(http, finished)
    live = submit(http, shards=3, gate=gate, gated_from=2, journal=tmp_path / "journal")
    journal_entries(tmp_path / "journal", 3)
    orphans = {
        new_key(tenant_id, "uploads", "lost"),
        new_key(tenant_id, "results", finished),
    }
    foreign = {new_key("unknown-tenant", "uploads", "x"), f"{tenant_id}/notes.txt"}
    for name in orphans | foreign:
        service.storage.put(name, "", [b"x"])
    backend = Backend(Settings(), service.database, service.storage, print)
    housekeeping.collect_orphans(backend, age=3600)
    assert orphans <= service.stored_keys()
    housekeeping.collect_orphans(backend, age=-60)
    assert service.stored_keys() & (orphans | foreign) == foreign
    gate.touch()
    summary(http, live)
    for path in (
        f"/jobs/{live}/results/files",
        f"/jobs/{finished}/results/files",
        f"/datasets/{dataset}/content",
    ):
        assert http.get(path).is_success
