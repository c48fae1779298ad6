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
from cropline.store.intake import Intake
from cropline.store.schema import job_sources, jobs, labels, needs, new_id, uploads
from cropline.version import VERSION

ADD = (
    insert(jobs)
    .values(status="accepted", progress=0, spent=0, step=0, trimmed=False, created=NOW, updated=NOW)
    .returning(*queries.STATUS_COLUMNS)
)


@dataclass(frozen=True)
class Order:
    tenant_id: str
    process: Process
    inputs: dict[str, Any]
    outputs: Sequence[str] = ()
    labels: Sequence[str] | dict[str, str] = ()
    subscriber: dict[str, str] | None = None
    idempotency_key: str | None = None
    request_id: str | None = None
    intakes: dict[str, Intake] = field(default_factory=dict)  # files sent along, by input name
    title: str | None = None

    @property
    def inputs_by_id(self) -> dict[str, Any]:
        """The inputs, with the files that were sent along named by their new ids."""
        return self.inputs | {name: intake.id for name, intake in self.intakes.items()}


class Checked(NamedTuple):
    order: Order
    row: dict[str, Any]
    references: References


def fingerprint(backend: Backend, order: Order) -> str:
    """Two words, of which a retry shares one: it names the same uploads, or the same content."""
    inputs = dict(order.inputs)
    for name in order.process.file_inputs:
        if intake := order.intakes.get(name):
            inputs[name] = sorted((e.file.name, e.file.sha256) for e in intake.entries)
        elif upload_id := upload_named_by(inputs.get(name)):
            with backend.database.connect() as connection, suppress(NotFound):
                upload_rows.get(connection, order.tenant_id, upload_id)
                files = connection.execute(catalogue.of(upload_id))
                inputs[name] = sorted((file.name, file.sha256) for file in files)
    forms = (
        [order.process.id, each, order.outputs, order.labels]
        for each in (order.inputs_by_id, inputs)
    )
    return " ".join(
        hashlib.sha256(json.dumps(f, sort_keys=True).encode()).hexdigest() for f in forms
    )


def earlier_job(backend: Backend, order: Order) -> Record | None:
    """The job that an earlier request with this idempotency key made."""
    if not order.idempotency_key:
        return None
    query = select(*queries.STATUS_COLUMNS, jobs.c.fingerprint).filter_by(
        tenant_id=order.tenant_id, idempotency_key=order.idempotency_key
    )
    with backend.database.connect() as connection:
        job = connection.execute(query).first()
    if job and not set(job.fingerprint.split()) & set(fingerprint(backend, order).split()):
        raise BadInput(
            f"This Idempotency-Key was used for another request, which made job '{job.id}'. "
            "Use a new key for each new job."
        )
    return job


def check(backend: Backend, order: Order) -> Checked:
    inputs = order.inputs_by_id
    sent = {intake.id: intake for intake in order.intakes.values()}
    references = References(backend, order.tenant_id, sent, submitting=True)
    bound = bind(order.process, inputs, references, quickly=True)
    ask_early(order.process, bound)
    if secrets := {name: inputs[name] for name in order.process.secret_inputs if name in inputs}:
        inputs = inputs | bound.model_dump(include=set(secrets), exclude_defaults=True)
    row = {
        "id": new_id(),
        "tenant_id": order.tenant_id,
        "process_id": order.process.id,
        "inputs": inputs,
        "secret_inputs": secrets or None,
        "release": VERSION,
        "outputs": choose_outputs(order.process, order.outputs),
        "labels": order.labels,
        "title": order.title,
        "subscriber": order.subscriber,
        "request_id": order.request_id,
        "idempotency_key": order.idempotency_key,
        "fingerprint": order.idempotency_key and fingerprint(backend, order),
    }
    return Checked(order, row, references)


def accept(backend: Backend, batch: Sequence[Checked]) -> list[tuple[Record, bool] | Exception]:
    """Commit the jobs together. Gives each with whether it is new, or else why it was refused.

    It never raises, since the orders before the failing one may have been committed.
    """
    try:
        with backend.database.transaction() as connection:
            made = _record(connection, batch)
    except Outage as outage:
        return [outage] * len(batch)
    except Exception as error:
        if len(batch) > 1:  # one order's fault must not refuse the others
            return [answer for alone in batch for answer in accept(backend, [alone])]
        return [_rival_or(backend, batch[0].order, error)]
    for tenant_id in {job.tenant_id for job in made}:
        dispatch.nudge(backend, tenant_id, "start")
    return [(job, True) for job in made]


def _rival_or(backend: Backend, order: Order, error: Exception) -> tuple[Record, bool] | Exception:
    """A request with the same idempotency key may have got in first."""
    try:
        rival = isinstance(error, IntegrityError) and earlier_job(backend, order)
    except (BadInput, Outage) as refusal:
        return refusal
    return (rival, False) if rival else error


def _record(connection: Connection, batch: Sequence[Checked]) -> list[Record]:
    rows: dict[Table, list[dict[str, Any]]] = {jobs: [], needs: [], job_sources: [], labels: []}
    for order, row, references in batch:
        for intake in order.intakes.values():
            upload_rows.create(connection, intake)
        awaited = _hold_sources(connection, references)
        message = f"Waiting for job {', '.join(awaited)}" if awaited else "Waiting for a worker"
        rows[jobs].append(row | {"remaining": len(awaited), "message": message})
        for source, count in (references.uploads | dict.fromkeys(references.jobs)).items():
            rows[needs].append({"job_id": row["id"], "source_id": source, "file_count": count})
        sources = references.titles | dict.fromkeys(references.jobs, "")
        rows[job_sources] += [
            {"job_id": row["id"], "source_id": source, "position": position, "title": title}
            for position, (source, title) in enumerate(sources.items())
        ]
        for label in _searchable(order.labels):
            rows[labels].append({"job_id": row["id"], "tenant_id": order.tenant_id, "label": label})
    made = {job.id: job for job in connection.execute(ADD, rows[jobs])}
    for table in (needs, job_sources, labels):
        if rows[table]:
            connection.execute(insert(table), rows[table])
    ready = [(row["tenant_id"], row["id"]) for row in rows[jobs] if not row["remaining"]]
    dispatch.add_starts(connection, ready)
    return [made[row["id"]] for row in rows[jobs]]


def _hold_sources(connection: Connection, references: References) -> list[str]:
    """Keep the inputs from being deleted or ending unseen, and name the unfinished jobs."""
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


def _searchable(given: Sequence[str] | dict[str, str]) -> set[str]:
    if isinstance(given, dict):
        return {f"{name}={value}" for name, value in given.items()}
    return set(given)
