"""Freeing space: what was deleted, what has expired, and objects that nothing refers to."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, delete, null, select, union_all, update

from cropline.errors import Conflict, NotFound
from cropline.jobs import queries
from cropline.jobs.backend import Backend
from cropline.jobs.documents import OUTPUTS
from cropline.store import layout, resumable
from cropline.store import uploads as upload_rows
from cropline.store.database import NOW, Query, upsert
from cropline.store.schema import (
    chores,
    files,
    job_sources,
    jobs,
    labels,
    needs,
    resumable_uploads,
    tenants,
    trash,
    uploads,
)

BATCH = 500
TRIMMED = "Done. The results have expired, all but the model, the summary and the provenance."


def empty_trash(backend: Backend) -> None:
    """Delete the objects under each prefix that `layout.discard` has recorded."""
    while True:
        with backend.database.connect() as connection:
            rows = connection.execute(select(trash).order_by(trash.c.id).limit(BATCH)).all()
        for row in rows:
            backend.storage.delete_prefix(row.prefix)
            with backend.database.connect() as connection:
                connection.execute(delete(trash).filter_by(id=row.id))
        if len(rows) < BATCH:
            return


def run_chores(backend: Backend) -> None:
    """Do each periodic clean-up that is due, unless another worker has taken it on."""
    settings = backend.settings
    if settings.retention_days and _claim_chore(
        backend, "retention", settings.retention_days * 86_400
    ):
        apply_retention(backend, settings.retention_days * 86_400)
    if _claim_chore(backend, "secrets", 60):
        # Ending a job erases its secrets, unless an earlier release, which knew of none, ended it.
        ended = update(jobs).where(jobs.c.secret_inputs.is_not(None), ~queries.IS_LIVE)
        with backend.database.connect() as connection:
            connection.execute(ended.values(secret_inputs=null()))
    if _claim_chore(backend, "resumable uploads", settings.resumable_hours * 3600 / 24):
        expired = select(resumable_uploads).where(resumable_uploads.c.expires < NOW)
        _for_each(backend, expired, resumable.remove)
    if _claim_chore(backend, "orphans", settings.orphan_hours * 3600):
        collect_orphans(backend, settings.orphan_hours * 3600)


def apply_retention(backend: Backend, age: float) -> None:
    """Delete ended jobs and uploads that were not changed or used for `age` seconds.

    Models stay.
    """
    for tenant_id in _tenant_ids(backend):
        recent = select(jobs.c.id).filter_by(tenant_id=tenant_id).where(jobs.c.updated >= NOW - age)
        needed = union_all(
            select(needs.c.source_id),
            select(job_sources.c.source_id).where(job_sources.c.job_id.in_(recent.correlate(None))),
            select(resumable_uploads.c.target).where(
                resumable_uploads.c.status.in_(("receiving", "reading")),
                resumable_uploads.c.target.is_not(None),
            ),
        )
        old_jobs = select(jobs).filter_by(tenant_id=tenant_id, trimmed=False)
        old_jobs = old_jobs.where(jobs.c.updated < NOW - age, ~queries.IS_LIVE)
        _for_each(backend, old_jobs.where(jobs.c.id.not_in(needed)), _expire_job)
        old = select(uploads).filter_by(tenant_id=tenant_id).where(uploads.c.kind != "model")
        old = old.where(uploads.c.updated < NOW - age, uploads.c.id.not_in(needed))
        _for_each(backend, old, _expire_upload)


def collect_orphans(backend: Backend, age: float) -> None:
    """Delete the objects that no row names, and that are over `age` seconds old."""
    # Only known tenants' prefixes are listed, so a wrong or empty database deletes nothing.
    for tenant_id in _tenant_ids(backend):
        backend.storage.delete_unfinished(tenant_id, age)
        for batch in backend.storage.list(tenant_id):
            old = [key for key, written in batch.items() if written < time.time() - age]
            backend.storage.delete(_orphans_among(backend, old))


def _orphans_among(backend: Backend, keys: list[str]) -> list[str]:
    # A key without an owner is not ours to delete.
    owner_of = {key: owner for key in keys if (owner := layout.owner_of(key)) is not None}
    owners = set(owner_of.values())
    live_jobs = select(jobs.c.id).where(jobs.c.id.in_(owners), queries.IS_LIVE)
    recorded = select(files.c.key).where(files.c.owner_id.in_(owners), files.c.key.in_(keys))
    with backend.database.connect() as connection:
        # Live jobs first: one that ends between the two queries has its rows by the second.
        live = set(connection.scalars(live_jobs))
        named = set(connection.scalars(recorded))
    return [key for key, owner in owner_of.items() if key not in named and owner not in live]


def _expire_upload(connection: Connection, upload: Any) -> None:
    # An image set may have been added to since it was chosen.
    current = upload_rows.get(connection, upload.tenant_id, upload.id, lock=True)
    if current.updated == upload.updated:
        upload_rows.remove(connection, upload.tenant_id, upload.id, upload.collection)


def _expire_job(connection: Connection, job: Any) -> None:
    """Delete a job. If it made a model, keep the job with its model and small values."""
    queries.get(connection, job.tenant_id, job.id, lock=True)
    upload_rows.refuse_if_needed(connection, job.id)
    kinds = {name: info["kind"] for name, info in connection.execute(OUTPUTS, {"job": job.id})}
    own_files = delete(files).filter_by(owner_id=job.id)
    if "model" in kinds.values():
        # The objects of the rest are now orphans, and go with the next collection.
        rest = [name for name, kind in kinds.items() if kind not in ("model", "value")]
        connection.execute(own_files.where(files.c.part.in_(rest)))
        connection.execute(update(jobs).filter_by(id=job.id).values(trimmed=True, message=TRIMMED))
        return
    connection.execute(own_files)
    connection.execute(delete(labels).filter_by(job_id=job.id))
    connection.execute(delete(job_sources).filter_by(job_id=job.id))
    connection.execute(delete(jobs).filter_by(id=job.id))
    layout.discard(connection, job.tenant_id, "results", job.id)


def _for_each(backend: Backend, query: Query, act: Callable[[Connection, Any], None]) -> None:
    """Call `act` on each row until the query finds none, so `act` must take the row out of it."""
    while True:
        with backend.database.connect() as connection:
            rows = connection.execute(query.limit(BATCH)).all()
        for row in rows:
            # A user may have deleted it, or begun to use it, since the query.
            with suppress(Conflict, NotFound), backend.database.transaction() as connection:
                act(connection, row)
        if len(rows) < BATCH:
            return


def _tenant_ids(backend: Backend) -> list[str]:
    with backend.database.connect() as connection:
        return list(connection.scalars(select(tenants.c.id)))


def _claim_chore(backend: Backend, chore: str, age: float) -> bool:
    """Whether the chore is due. If so, it is put off, so that only one worker is told so.

    A chore that enforces an `age` is due four times within it, and at least every six hours.
    """
    due = NOW + min(age / 4, 6 * 3600)
    with backend.database.connect() as connection:
        take = upsert(connection, chores).values(name=chore, due=due)
        take = take.on_conflict_do_update(
            index_elements=["name"], set_={"due": due}, where=chores.c.due < NOW
        )
        return connection.scalar(take.returning(chores.c.name)) is not None
