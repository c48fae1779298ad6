from cropline.errors import Outage
from cropline.jobs import submission
from cropline.jobs.backend import Backend
from cropline.processes.registry import find_process
from cropline.settings import Settings
from cropline_migrations.upgrade import upgrade


def test_an_outage_midway_does_not_refuse_the_jobs_already_committed(tmp_path):
    def break_the_database(_):
        with backend.database.connect() as connection:
            connection.exec_driver_sql("ALTER TABLE jobs RENAME TO away")

    backend = Backend.open(Settings(data_dir=tmp_path), break_the_database)
    upgrade(backend.database)
    # Two with one key cannot be committed together, so they are tried one at a time.
    request = submission.JobRequest("farm", find_process("echo"), {}, idempotency_key="same")
    batch = [submission.check(backend, request) for _ in range(2)]
    (job, is_new), second = submission.accept(backend, batch)
    assert is_new
    assert isinstance(second, Outage)
    with backend.database.connect() as connection:
        assert connection.exec_driver_sql("SELECT id FROM away").all() == [(job.id,)]
