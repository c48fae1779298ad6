import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text

from cropline.errors import Conflict
from cropline.store.schema import job_sources, metadata
from cropline_migrations.upgrade import upgrade
from tests.support.calls import summary
from tests.support.probe import PNG, expected_total


def test_processes_migrating_at_once_make_the_schema_of_the_models(deploy):
    service = deploy()
    rivals = [service.spawn("migrate") for _ in range(3)]
    assert [process.wait() for process in rivals] == [0, 0, 0], service.log_text()
    with service.database.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True})
        assert compare_metadata(context, metadata) == []
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="later Cropline"):
        upgrade(service.database)


def test_what_the_first_release_stored_opens_whole_and_its_jobs_go_on(deploy):
    service = deploy(api_key="", lease_seconds=2)
    name = "production" if service.servers else "embedded"
    with zipfile.ZipFile(Path(__file__).parent / "kept" / "0.1.0" / f"{name}.zip") as kept:
        expected, script = (
            json.loads(kept.read("expected.json")),
            kept.read("database.sql").decode(),
        )
        for member in kept.namelist():
            if member.startswith("objects/"):
                service.storage.put(member.removeprefix("objects/"), "", [kept.read(member)])
    if service.servers:
        with psycopg.connect(service.environment["CROPLINE_DATABASE_URL"]) as connection:
            connection.execute(script)
    else:
        with closing(sqlite3.connect(service.folder / "data" / "cropline.db")) as connection:
            connection.executescript(script)
    with service, service.http_with(expected["key"]) as http:
        assert {path: http.get(path).text for path in expected["texts"]} == expected["texts"]
        image = http.get(f"/images/{expected['images']}/files/june/b.png")
        assert image.content == PNG + b"june/b.png"
        assert [job["jobID"] for job in http.get("/jobs?label=kept").json()["jobs"]] == [
            expected["done"]
        ]
        assert summary(http, expected["halfway"])["total"] == expected_total(8)
        with service.database.connect() as connection:
            assert compare_metadata(MigrationContext.configure(connection), metadata) == []
            assert set(
                connection.execute(select(*job_sources.c["job_id", "source_id", "title"]))
            ) == {
                (expected["done"], expected["dataset"], "trial.csv"),
                (expected["done"], expected["images"], "a.png"),
                (expected["chained"], expected["done"], ""),
                (expected["chained"], expected["dataset"], "trial.csv"),
                (expected["chained"], expected["images"], "a.png"),
            }
