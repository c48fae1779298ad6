"""What a job was run on, for its page and for the lists that it is in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select

from cropline.jobs.references import OUTPUT_LINK
from cropline.jobs.sources import uploads_behind
from cropline.phrases import listed
from cropline.processes.display_names import input_label
from cropline.processes.registry import processes
from cropline.store.database import Record
from cropline.store.schema import jobs, uploads
from cropline_api.console import wording
from cropline_api.console.controls import canonical

NAMED_UPLOADS = 3


@dataclass(frozen=True)
class UsedFile:
    role: str
    title: str
    page: str | None  # None once it is deleted


def inputs_of(connection: Connection, job_id: str) -> dict[str, Any]:
    return connection.scalar(select(jobs.c.inputs).filter_by(id=job_id)) or {}


def data_names(connection: Connection, job_ids: Sequence[str]) -> dict[str, str]:
    """For each job, the uploads that it goes back to."""
    behind = uploads_behind(connection, job_ids)
    return {job_id: listed(titles.values(), NAMED_UPLOADS) for job_id, titles in behind.items()}


def used_files(connection: Connection, job: Record, inputs: dict[str, Any]) -> list[UsedFile]:
    if not (process := processes().get(job.process_id)):
        return []
    titles = uploads_behind(connection, [job.id])[job.id]
    kept = set(connection.scalars(select(uploads.c.id).where(uploads.c.id.in_(titles))))
    used = []
    for name in process.file_inputs:
        given, role = inputs.get(name) or [], input_label(process, name)
        for reference in map(canonical, given if isinstance(given, list) else [given]):
            if output := OUTPUT_LINK.search(reference):
                used.append(_output(connection, role, output[1], output[2]))
            else:
                page = f"/data/{reference}" if reference in kept else None
                used.append(UsedFile(role, titles.get(reference, "An upload"), page))
    return used


def _output(connection: Connection, role: str, job_id: str, output: str) -> UsedFile:
    maker = connection.execute(select(jobs.c.process_id, jobs.c.title).filter_by(id=job_id)).first()
    if maker is None:
        return UsedFile(role, "The result of an earlier job", None)
    name = maker.title or data_names(connection, [job_id])[job_id]
    return UsedFile(role, wording.result_name(maker.process_id, output, name), f"/jobs/{job_id}")
