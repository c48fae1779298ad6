"""The Python client.

with Client("http://127.0.0.1:8000", key) as client:
    job = client.run("local-biplot", dataset="trial.csv", target="yield", exclude=["plot"])
    job.table()
"""

import io
import json
import os
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cropline.errors import BadInput, reading_table
from cropline.formats.local_files import named_images, opened
from cropline.processes.table_options import options_by_table, take_options
from cropline.progress import Progress, silent, within
from cropline_cli.job import Job, JobFailed
from cropline_cli.resumable import ResumableSender
from cropline_cli.transport import Transport, is_local

if TYPE_CHECKING:
    import polars as pl

__all__ = ["Client", "Job", "JobFailed"]

DEFAULT_URL = "http://127.0.0.1:8000"
REFERENCE = re.compile(r"[0-9a-f]{26}|.*/jobs/[0-9a-f]{26}/results/[\w-]+")
FILES_PER_REQUEST = 200
BYTES_PER_REQUEST = 256 * 2**20
RESUMABLE_BYTES = 100_000_000


class Client:
    """Refusals are raised as the classes of `cropline.errors`.

    `url` defaults to CROPLINE_URL. `key` defaults to CROPLINE_API_KEY, or for a service on this
    machine to the key that it saved. Outages are waited out for `patience` seconds. A file of
    `resumable_bytes` or more is sent so that it need not start over after a break.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        patience: float = 120,
        resumable_bytes: float = RESUMABLE_BYTES,
    ) -> None:
        self._resumable_bytes = resumable_bytes
        self.url = url or os.environ.get("CROPLINE_URL") or DEFAULT_URL
        if not re.match(r"https?://[^/]", self.url):
            raise BadInput(f"'{self.url}' is not an address such as {DEFAULT_URL}.")
        key = key or os.environ.get("CROPLINE_API_KEY") or _saved_key(self.url)
        self._transport = Transport(self.url, key, patience)
        self._inputs: dict[str, dict[str, Any]] = {}

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.http.close()

    def run(self, process_id: str, /, **arguments: Any) -> Job:
        """Submit, and wait for success."""
        return self.submit(process_id, **arguments).wait()

    def submit(
        self,
        process_id: str,
        /,
        *,
        outputs: Sequence[str] = (),
        labels: Sequence[str] | Mapping[str, str] = (),
        subscriber: Mapping[str, str] | None = None,
        idempotency_key: str | None = None,
        inputs: Mapping[str, Any] | None = None,
        table_options: Mapping[str, Any] | None = None,
        **named: Any,
    ) -> Job:
        """A file input is a path, a data frame, an upload's id, or another job's `output(...)`.

        Inputs are keywords, or a mapping in `inputs`. `table_options` are for every table that is
        uploaded here, or go under the name of one: `{"left": {"sheet": "Yield"}}`.
        """
        inputs = {**(inputs or {}), **named}
        kinds = self.file_inputs(process_id) if inputs else {}
        given = [name for name in kinds if name in inputs]
        tables = [name for name in given if kinds[name] == "table" and _is_local(inputs[name])]
        options = options_by_table(take_options(inputs, table_options or {}), tables)
        for name in given:
            usual = _annotation(self._inputs[process_id][name]["schema"], "reading") or {}
            with reading_table(name):
                reading = usual | options.get(name, {})
                inputs[name] = self.reference(inputs[name], kinds[name], **reading)
        body = {"inputs": inputs, "outputs": outputs, "labels": labels, "subscriber": subscriber}
        # With a key, a request whose reply was lost can be sent again without making a second job.
        key = idempotency_key or uuid.uuid4().hex
        headers = {"Idempotency-Key": key, "Content-Type": "application/json"}
        path = f"/processes/{process_id}/execution"
        content = json.dumps(body, default=_plain)
        return Job(
            self._transport, self._transport.json("POST", path, content=content, headers=headers)
        )

    def job(self, job_id: str) -> Job:
        return Job(self._transport, self._transport.json("GET", f"/jobs/{job_id}"))

    def jobs(self, **filters: str | Sequence[str]) -> Iterator[Job]:
        """Newest first. The filters are those of GET /jobs: status, processID, label and so on."""
        query: Any = filters
        while query is not None:
            page = self._transport.json("GET", "/jobs", params=query)
            yield from (Job(self._transport, document) for document in page["jobs"])
            after = [link["href"] for link in page["links"] if link["rel"] == "next"]
            query = after[0].partition("?")[2] if after else None

    def upload_dataset(self, source: "Path | str | pl.DataFrame", **options: Any) -> dict[str, Any]:
        """A table, plot boundaries or a model. Options such as `sheet` are for tables."""
        if isinstance(source, Path | str) and self._is_large(Path(source)):
            sender, named = ResumableSender(self._transport), {"filename": Path(source).name}
            sent = sender.send(Path(source), options | named | {"collection": "datasets"})
            sender.forget()
            return dict(self._transport.json("GET", f"/datasets/{sent['upload']}"))
        with ExitStack() as stack:
            if isinstance(source, Path | str):
                part = (Path(source).name, stack.enter_context(opened(Path(source))))
            else:
                part = ("table.parquet", _as_parquet(source))
            return dict(
                self._transport.json("POST", "/datasets", files={"file": part}, data=options)
            )

    def upload_images(
        self, *places: Path | str, to: str | None = None, progress: Progress = silent
    ) -> dict[str, Any]:
        """Files, folders, patterns or ZIPs as one image set, or added `to` the set of this id."""
        named = named_images(places)
        large = {name: path for name, path in named.items() if self._is_large(path)}
        small = {name: path for name, path in named.items() if name not in large}
        total = sum(path.stat().st_size for path in named.values()) or 1
        sender, done = ResumableSender(self._transport), 0.0
        warnings: list[str] = []
        # Large files go first, so that a second run finds the same set by the first of them.
        for name, path in large.items():
            metadata = {"filename": name, "collection": "images", "image_set": to or ""}
            before, done = done, done + path.stat().st_size / total
            sent = sender.send(path, metadata, within(progress, before, done))
            to, warnings = sent["upload"], warnings + sent["warnings"]
        for batch in _batches(small):
            sent = self._post_images({name: small[name] for name in batch}, to)
            to, warnings = sent["id"], warnings + sent["warnings"]
            done += sum(small[name].stat().st_size for name in batch) / total
            progress(done)
        sender.forget()
        return dict(self._transport.json("GET", f"/images/{to}"), warnings=warnings)

    def usage(self) -> dict[str, Any]:
        """Your tenant's stored bytes, unfinished jobs and limits."""
        return dict(self._transport.json("GET", "/usage"))

    def describe(self, process_id: str) -> dict[str, Any]:
        return dict(self._transport.json("GET", f"/processes/{process_id}"))

    def file_inputs(self, process_id: str) -> dict[str, str]:
        """The names of a process's file inputs, each with its kind."""
        if process_id not in self._inputs:
            self._inputs[process_id] = self.describe(process_id)["inputs"]
        kinds = {
            name: file_kind(about["schema"]) for name, about in self._inputs[process_id].items()
        }
        return {name: kind for name, kind in kinds.items() if kind}

    def reference(self, value: Any, kind: str, **options: Any) -> Any:
        """Upload `value`, unless it names something that the service already has."""
        if isinstance(value, Mapping):  # a link, or what an upload returned
            return value.get("id", value)
        if kind != "images" and isinstance(value, list | tuple):
            return [self.reference(item, kind, **options) for item in value]
        if not _is_local(value):
            return value
        if kind != "images":
            return self.upload_dataset(value, **options)["id"]
        return self.upload_images(*([value] if isinstance(value, Path | str) else value))["id"]

    def _is_large(self, path: Path) -> bool:
        with opened(path):
            return path.stat().st_size >= self._resumable_bytes

    def _post_images(self, named: Mapping[str, Path], set_id: str | None) -> dict[str, Any]:
        with ExitStack() as stack:
            parts = [("file", (n, stack.enter_context(opened(p)))) for n, p in named.items()]
            path = f"/images/{set_id}/files" if set_id else "/images"
            return dict(self._transport.json("POST", path, files=parts))


def is_reference(value: object) -> bool:
    return isinstance(value, str) and bool(REFERENCE.fullmatch(value))


def _is_local(value: object) -> bool:
    return not (value is None or isinstance(value, Mapping) or is_reference(value))


def file_kind(schema: Mapping[str, Any]) -> str | None:
    kind: str | None = _annotation(schema, "input")
    return kind


def takes_several(schema: Mapping[str, Any]) -> bool:
    """Whether a file input takes a list of files."""
    forms = [each for form in (schema, *schema.get("anyOf", ())) for each in form.get("oneOf", ())]
    return any(form.get("type") == "array" for form in forms)


def _annotation(schema: Mapping[str, Any], name: str) -> Any:
    key = f"x-cropline-{name}"
    return next((form[key] for form in (schema, *schema.get("anyOf", ())) if key in form), None)


def _plain(value: Any) -> Any:
    """NumPy values as numbers and lists; dates and paths as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _saved_key(url: str) -> str | None:
    file = Path(os.environ.get("CROPLINE_DATA_DIR") or "cropline-data") / "api-key"
    return file.read_text().strip() if is_local(url) and file.is_file() else None


def _as_parquet(frame: Any) -> Any:
    # Here, so that the command line starts without polars.
    from cropline.formats.tables.frames import as_polars

    content = io.BytesIO()
    as_polars(frame).write_parquet(content)
    return content


def _batches(named: dict[str, Path]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for name, path in named.items():
        if batch and (
            len(batch) == FILES_PER_REQUEST or size + path.stat().st_size > BYTES_PER_REQUEST
        ):
            yield batch
            batch, size = [], 0
        batch.append(name)
        size += path.stat().st_size
    if batch:
        yield batch
