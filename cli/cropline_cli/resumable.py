"""Send large files by tus, going on after a break, and after the program is started again."""

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from cropline.errors import BadInput, Conflict, NotFound
from cropline.progress import Progress, silent
from cropline.runtime import cache_folder
from cropline_cli.transport import Transport, error_of_problem

TUS = {"Tus-Resumable": "1.0.0"}
REQUEST_BYTES = 64 * 2**20
READ_BYTES = 2**20


class ResumableSender:
    """Notes each upload's id on disk until `forget`, so that a second run finds what was sent."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._notes: list[Path] = []

    def send(
        self, path: Path, metadata: Mapping[str, Any], progress: Progress = silent
    ) -> dict[str, Any]:
        """The upload's document, once its file is a dataset or in an image set."""
        header = ",".join(f"{key} {_encoded(value)}".strip() for key, value in metadata.items())
        self._notes.append(note := self._note_for(path, header))
        state = _state_of(path)
        upload = self._earlier(note, state, metadata) or self._begin(path, header, note, state)
        address = f"/uploads/{upload['id']}"
        while upload["status"] in ("receiving", "reading"):
            progress(upload["received"] / upload["size"])
            if _state_of(path) != state:
                raise BadInput(f"'{path}' changed while it was being sent. Send it again.")
            if upload["status"] == "receiving":
                with suppress(Conflict):  # a try that broke off has got somewhere
                    self._append(address, path, upload)
            upload = self._transport.json("GET", address, headers={"Prefer": "wait=60"})
        if upload["status"] == "failed":
            raise error_of_problem(upload["problem"])
        return dict(upload)

    def forget(self) -> None:
        for note in self._notes:
            note.unlink(missing_ok=True)

    def _note_for(self, path: Path, header: str) -> Path:
        http = self._transport.http
        service = [str(http.base_url), http.headers.get("authorization")]
        facts = json.dumps([*service, str(path.resolve()), header])
        return cache_folder() / "uploads" / hashlib.sha256(facts.encode()).hexdigest()

    def _earlier(self, note: Path, state: str, metadata: Mapping[str, Any]) -> Any:
        with suppress(FileNotFoundError, NotFound):
            upload_id, _, earlier_state = note.read_text().partition(" ")
            address = f"/uploads/{upload_id or 'none'}"
            if earlier_state != state:  # what was sent is of no use, and counts towards the quota
                return self._transport.json("DELETE", address, headers=TUS)
            upload = self._transport.json("GET", address)
            if upload["status"] == "done":  # what it became may have been deleted since
                self._transport.json("GET", f"/{metadata['collection']}/{upload['upload']}")
            return None if upload["status"] == "failed" else upload
        return None

    def _begin(self, path: Path, header: str, note: Path, state: str) -> Any:
        headers = TUS | {"Upload-Length": str(path.stat().st_size), "Upload-Metadata": header}
        upload = self._transport.json("POST", "/uploads", headers=headers)
        note.parent.mkdir(exist_ok=True)
        note.write_text(f"{upload['id']} {state}")
        return upload

    def _append(self, address: str, path: Path, upload: Mapping[str, Any]) -> None:
        start, end = upload["received"], min(upload["received"] + REQUEST_BYTES, upload["size"])
        headers = TUS | {"Upload-Offset": str(start), "Content-Length": str(end - start)}
        headers["Content-Type"] = "application/offset+octet-stream"
        self._transport.json("PATCH", address, headers=headers, content=_Part(path, start, end))


class _Part:
    """Some bytes of a file, which can be read again for each try."""

    def __init__(self, path: Path, start: int, end: int) -> None:
        self._path, self._start, self._end = path, start, end

    def __iter__(self) -> Iterator[bytes]:
        with self._path.open("rb") as stream:
            stream.seek(self._start)
            for position in range(self._start, self._end, READ_BYTES):
                yield stream.read(min(READ_BYTES, self._end - position))


def _state_of(path: Path) -> str:
    """Differs after any write. A program can set the time of a change back, but not `st_ctime`."""
    file = path.stat()
    return f"{file.st_size} {file.st_mtime_ns} {file.st_ctime_ns}"


def _encoded(value: Any) -> str:
    if isinstance(value, list | tuple) and len(value) == 1:  # as the command line gives an option
        value = value[0]
    text = value if isinstance(value, str) else json.dumps(value)
    return base64.b64encode(text.encode()).decode()
