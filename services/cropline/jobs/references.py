"""File inputs as requests name them: an upload's id, or a link to a job's output."""

import re
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from sqlalchemy import Connection, select

from cropline.errors import BadInput, about_input
from cropline.files import set_checksum
from cropline.formats.image_sets import set_name
from cropline.jobs import queries
from cropline.jobs.backend import Backend
from cropline.jobs.problems import Expired
from cropline.jobs.sources import uploads_behind
from cropline.phrases import listed, redacted_repr
from cropline.processes.registry import find_process
from cropline.processes.sources import Source, SourceKind
from cropline.store import catalogue, resumable, uploads
from cropline.store.catalogue import ORIGINAL, CatalogueEntry
from cropline.store.incoming_upload import IncomingUpload
from cropline.store.schema import files, jobs

# A link is only ever looked up here, never fetched, so its host does not matter.
OUTPUT_LINK = re.compile(r"/jobs/([\w-]+)/results/([\w-]+)(\?.*)?$")
UPLOAD_LINK = re.compile(r"(?:^|/datasets/|/images/)([\w-]+)$")
LONGEST_LINK = 2000
# Titles taken over from an earlier job. Without a bound, a chain of n jobs would take n² rows.
MOST_INHERITED = 20
NOUNS = {"table": "a table", "plots": "plot boundaries", "model": "a model", "images": "images"}


@dataclass
class References:
    """Resolves one job's file inputs, and notes what they depend on."""

    backend: Backend
    tenant_id: str
    # Those that came with this request, by id.
    incoming_uploads: dict[str, IncomingUpload] = field(default_factory=dict)
    uploads: dict[str, int] = field(default_factory=dict)  # by id, how many files the job sees
    jobs: set[str] = field(default_factory=set)
    submitting: bool = False
    # The titles of the uploads, and of those behind the jobs, by id.
    titles: dict[str, str] = field(default_factory=dict)

    def __call__(self, name: str, value: Any, kind: SourceKind) -> Source | None:
        """The files that the input `name` refers to. None for the output of an unfinished job."""
        with about_input(name):
            with self.backend.database.connect() as connection:
                if match := OUTPUT_LINK.search(_link(value)):
                    return self._output(connection, match[1], match[2], kind)
                if upload_id := upload_named_by(value):
                    return self._upload(connection, upload_id, kind)
            raise BadInput(
                f'Give an upload\'s id or {{"href": "/jobs/ID/results/OUTPUT"}}, not '
                f"{redacted_repr(value)}. No other address is fetched, but the process "
                f"'import-files' does that. With curl, send a file as -F {name}=@FILE."
            )

    def _upload(self, connection: Connection, upload_id: str, kind: SourceKind) -> Source:
        if incoming := self.incoming_uploads.get(upload_id):
            entries = sorted(incoming.entries, key=lambda entry: (entry.part, entry.file.name))
            self.uploads[upload_id] = sum(entry.part == ORIGINAL for entry in entries)
            self.titles[upload_id] = set_name(incoming.name, self.uploads[upload_id])
            return _source(incoming.name, kind, entries)
        if kind == "images" and self.submitting:
            resumable.refuse_while_joining(connection, self.tenant_id, upload_id)
        upload = uploads.get(connection, self.tenant_id, upload_id)
        _require_kind(f"'{upload.name}'", upload.kind, kind)
        query = catalogue.of(upload_id)
        count = self.uploads.setdefault(upload_id, upload.file_count)
        if kind == "images":
            query = query.where(files.c.position < count)
        self.titles[upload_id] = uploads.title_of(upload)
        source = _source(upload.name, kind, catalogue.find(connection, self.backend.storage, query))
        return replace(source, title=self.titles[upload_id])

    def _output(
        self, connection: Connection, job_id: str, output: str, kind: SourceKind
    ) -> Source | None:
        job = queries.get(connection, self.tenant_id, job_id)
        self.jobs.add(job_id)
        details = select(jobs.c.outputs, jobs.c.trimmed).filter_by(id=job_id)
        wanted, trimmed = connection.execute(details).one()
        if output not in wanted:
            raise BadInput(f"Job '{job_id}' has no output '{output}'. It has: {', '.join(wanted)}.")
        process = find_process(job.process_id)
        _require_kind(f"The output '{output}'", process.all_outputs[output].kind, kind)
        behind = uploads_behind(connection, [job_id])[job_id]
        self.titles |= dict(islice(behind.items(), MOST_INHERITED))
        if job.status in queries.LIVE:
            return None
        if job.status != "successful":
            raise BadInput(f"Job '{job_id}' has no results, as it is {job.status}: {job.message}")
        entries = catalogue.find(connection, self.backend.storage, catalogue.of(job_id, output))
        if not entries and trimmed:
            raise Expired(job_id, output)
        if not entries:
            raise BadInput(f"Job '{job_id}' did not make '{output}' with the inputs that it had.")
        title = process.result_title(output, job.title or listed(behind.values(), 3))
        source = _source(f"{output} from {job.process_id}", kind, entries)
        return replace(source, job_id=job_id, title=title)


def upload_named_by(value: Any) -> str | None:
    match = UPLOAD_LINK.search(_link(value))
    return match[1] if match else None


def _link(value: Any) -> str:
    target = value.get("href") if isinstance(value, dict) else value
    return target if isinstance(target, str) and len(target) <= LONGEST_LINK else ""


def _require_kind(subject: str, found: str, wanted: SourceKind) -> None:
    if found != wanted:
        raise BadInput(f"{subject} holds {NOUNS.get(found, f'a {found}')}, not {NOUNS[wanted]}.")


def _source(name: str, kind: SourceKind, entries: list[CatalogueEntry]) -> Source:
    if kind == "images":
        images = [entry.file for entry in entries]
        return Source(name, set_checksum(images), images, {})
    # An uploaded table is known by its original, and read from the parsed copy that sorts last.
    original, parsed = entries[0], entries[-1]
    return Source(
        name, original.file.sha256, [parsed.file], original.info or {}, original=original.file
    )
