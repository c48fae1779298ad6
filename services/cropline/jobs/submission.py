"""Accepting a job: check it, commit its row, then publish."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, insert, select
from sqlalchemy.exc import IntegrityError

from cropline.errors import BadInput, Conflict, NotFound, Outage
from cropline.jobs import dispatch, queries
from cropline.jobs.backend import Backend
from cropline.jobs.references import References, upload_named_by
from cropline.processes.binding import ask_early, bind, choose_outputs
from cropline.processes.declaration import Process
from cropline.store import catalogue
from cropline.store import uploads as upload_rows
from cropline.store.database import NOW, Record
from cropline.store.incoming_upload import IncomingUpload
from cropline.store.schema import job_sources, jobs, labels, needs, new_id, uploads
from cropline.version import VERSION

ADD = (
    insert(jobs)
    .values(status="accepted", progress=0, spent=0, step=0, trimmed=False, created=NOW, updated=NOW)
    .returning(*queries.STATUS_COLUMNS)
)


@dataclass(frozen=True)
class JobRequest:
    """A request to run a process, as the API has read it."""

    tenant_id: str
    process: Process
    inputs: dict[str, Any]
    outputs: Sequence[str] = ()
    labels: Sequence[str] | dict[str, str] = ()
    subscriber: dict[str, str] | None = None
    idempotency_key: str | None = None
    request_id: str | None = None
    # The files that were sent along, by the name of their input.
    incoming_uploads: dict[str, IncomingUpload] = field(default_factory=dict)
    title: str | None = None

    @property
    def inputs_by_id(self) -> dict[str, Any]:
        """The inputs, with the files that were sent along named by their new ids."""
        return self.inputs | {name: incoming.id for name, incoming in self.incoming_uploads.items()}


class CheckedRequest(NamedTuple):
    """A request that may be accepted, with its job's row and the files that it refers to."""

    request: JobRequest
    row: dict[str, Any]
    references: References


def fingerprint(backend: Backend, request: JobRequest) -> str:
    """Two hashes of the request, with a space between: by its uploads' ids, and by their content.

    A retry matches at least one. It may name the same uploads, which may have been deleted since,
    or send the same files again, under new ids.
    """
    by_id = _hash(request, request.inputs_by_id)
    by_content = _hash(request, _inputs_by_content(backend, request))
    return f"{by_id} {by_content}"


def _inputs_by_content(backend: Backend, request: JobRequest) -> dict[str, Any]:
    """The inputs, with each upload replaced by the names and checksums of its files."""
    inputs = dict(request.inputs)
    for name in request.process.file_inputs:
        if incoming := request.incoming_uploads.get(name):
            inputs[name] = sorted(
                (entry.file.name, entry.file.sha256) for entry in incoming.entries
            )
        elif upload_id := upload_named_by(inputs.get(name)):
            with backend.database.connect() as connection, suppress(NotFound):
                upload_rows.get(connection, request.tenant_id, upload_id)
                files = connection.execute(catalogue.of(upload_id))
                inputs[name] = sorted((file.name, file.sha256) for file in files)
    return inputs


def _hash(request: JobRequest, inputs: dict[str, Any]) -> str:
    parts = [request.process.id, inputs, request.outputs, request.labels]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def earlier_job(backend: Backend, request: JobRequest) -> Record | None:
    """The job that an earlier request with this idempotency key made."""
    if not request.idempotency_key:
        return None
    query = select(*queries.STATUS_COLUMNS, jobs.c.fingerprint).filter_by(
        tenant_id=request.tenant_id, idempotency_key=request.idempotency_key
    )
    with backend.database.connect() as connection:
        job = connection.execute(query).first()
    if job and not set(job.fingerprint.split()) & set(fingerprint(backend, request).split()):
        raise BadInput(
            f"This Idempotency-Key was used for another request, which made job '{job.id}'. "
            "Use a new key for each new job."
        )
    return job


def check(backend: Backend, request: JobRequest) -> CheckedRequest:
    """Check the request's inputs, and make the job's row. Nothing is written."""
    inputs = request.inputs_by_id
    sent = {incoming.id: incoming for incoming in request.incoming_uploads.values()}
    references = References(backend, request.tenant_id, sent, submitting=True)
    bound = bind(request.process, inputs, references, quickly=True)
    ask_early(request.process, bound)
    if secrets := {name: inputs[name] for name in request.process.secret_inputs if name in inputs}:
        # Their dumps are masked, and only `secret_inputs` keeps them in full.
        inputs = inputs | bound.model_dump(include=set(secrets), exclude_defaults=True)
    row = {
        "id": new_id(),
        "tenant_id": request.tenant_id,
        "process_id": request.process.id,
        "inputs": inputs,
        "secret_inputs": secrets or None,
        "release": VERSION,
        "outputs": choose_outputs(request.process, request.outputs),
        "labels": request.labels,
        "title": request.title,
        "subscriber": request.subscriber,
        "request_id": request.request_id,
        "idempotency_key": request.idempotency_key,
        "fingerprint": request.idempotency_key and fingerprint(backend, request),
    }
    return CheckedRequest(request, row, references)


def accept(
    backend: Backend, batch: Sequence[CheckedRequest]
) -> list[tuple[Record, bool] | Exception]:
    """Commit the jobs together. Gives each with whether it is new, or else why it was refused.

    It never raises, since the jobs before the failing one may have been committed.
    """
    try:
        with backend.database.transaction() as connection:
            made = _insert_jobs(connection, batch)
    except Outage as outage:
        return [outage] * len(batch)
    except Exception as error:
        if len(batch) > 1:  # one request's fault must not refuse the others
            return [answer for alone in batch for answer in accept(backend, [alone])]
        return [_earlier_job_or_error(backend, batch[0].request, error)]
    for tenant_id in {job.tenant_id for job in made}:
        dispatch.try_refill(backend, tenant_id, "start")
    return [(job, True) for job in made]


def _earlier_job_or_error(
    backend: Backend, request: JobRequest, error: Exception
) -> tuple[Record, bool] | Exception:
    """A commit may have failed because a request with the same idempotency key got in first."""
    if not isinstance(error, IntegrityError):
        return error
    try:
        earlier = earlier_job(backend, request)
    except (BadInput, Outage) as refusal:
        return refusal
    return (earlier, False) if earlier else error


def _insert_jobs(connection: Connection, batch: Sequence[CheckedRequest]) -> list[Record]:
    rows: dict[Table, list[dict[str, Any]]] = {jobs: [], needs: [], job_sources: [], labels: []}
    for request, row, references in batch:
        for incoming in request.incoming_uploads.values():
            upload_rows.create(connection, incoming)
        awaited = _lock_sources(connection, references)
        message = f"Waiting for job {', '.join(awaited)}" if awaited else "Waiting for a worker"
        rows[jobs].append(row | {"remaining": len(awaited), "message": message})
        for source, count in (references.uploads | dict.fromkeys(references.jobs)).items():
            rows[needs].append({"job_id": row["id"], "source_id": source, "file_count": count})
        sources = references.titles | dict.fromkeys(references.jobs, "")
        rows[job_sources] += [
            {"job_id": row["id"], "source_id": source, "position": position, "title": title}
            for position, (source, title) in enumerate(sources.items())
        ]
        for label in _label_texts(request.labels):
            rows[labels].append(
                {"job_id": row["id"], "tenant_id": request.tenant_id, "label": label}
            )
    made = {job.id: job for job in connection.execute(ADD, rows[jobs])}
    for table in (needs, job_sources, labels):
        if rows[table]:
            connection.execute(insert(table), rows[table])
    ready = [(row["tenant_id"], row["id"]) for row in rows[jobs] if not row["remaining"]]
    dispatch.add_starts(connection, ready)
    return [made[row["id"]] for row in rows[jobs]]


def _lock_sources(connection: Connection, references: References) -> list[str]:
    """Lock the jobs and uploads that a new job reads, and return the unfinished jobs' ids.

    Until the commit, none of them can then be deleted, or end without seeing that the new job
    waits.
    """
    gone = Conflict("An input was deleted, or its job failed, just now. Check it and try again.")
    if references.uploads:
        held = select(uploads.c.id).where(uploads.c.id.in_(references.uploads))
        if len(connection.execute(held.with_for_update(read=True)).all()) < len(references.uploads):
            raise gone
    if not references.jobs:
        return []
    query = (
        select(jobs.c.id, jobs.c.status).where(jobs.c.id.in_(references.jobs)).order_by(jobs.c.id)
    )
    sources = connection.execute(query.with_for_update(read=True)).all()
    if sum(job.status in (*queries.LIVE, "successful") for job in sources) < len(references.jobs):
        raise gone
    return [job.id for job in sources if job.status in queries.LIVE]


def _label_texts(given: Sequence[str] | dict[str, str]) -> set[str]:
    if isinstance(given, dict):
        return {f"{name}={value}" for name, value in given.items()}
    return set(given)
