"""A job, as the Python client sees it."""

import json
import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cropline.errors import CroplineError, Outage, Question
from cropline.prefetching import prefetch
from cropline_cli.transport import Transport

if TYPE_CHECKING:
    import polars as pl

Watch = Callable[[dict[str, Any]], object]


class JobFailed(CroplineError):
    """The job failed or was deleted; the message says why."""

    question: Question | None = None  # if the job found that its data has two readings


class Job:
    def __init__(self, transport: Transport, document: dict[str, Any]) -> None:
        self.id: str = document["jobID"]
        self.document = document  # the status as last seen
        self._transport = transport
        self._path = f"/jobs/{self.id}"

    def __repr__(self) -> str:
        return f"<Job {self.id}: {self.document['processID']}, {self.document['status']}>"

    @property
    def is_live(self) -> bool:
        return self.document["status"] in ("accepted", "running")

    def refresh(self, wait: int = 0) -> "Job":
        self.document = self._transport.json("GET", self._path, headers={"Prefer": f"wait={wait}"})
        return self

    def wait(self, timeout: float = math.inf, watch: Watch | None = None) -> "Job":
        """Return once the job has succeeded. `watch` gets the status document at each change."""
        deadline = time.monotonic() + timeout
        while self.is_live:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"{self!r} is still at {self.document['progress']}%.")
            if watch:
                self._follow(watch, deadline)
            self.refresh(0 if watch else math.ceil(min(left, 30)))
        if self.document["status"] != "successful":
            failure = JobFailed(self.document["message"])
            if question := self.document.get("problem", {}).get("question"):
                failure.question = Question.from_document(question)
            raise failure
        return self

    def output(self, name: str = "table") -> dict[str, str]:
        """An input for another job, which may be submitted before this one has finished."""
        return {"href": f"{self._path}/results/{name}"}

    def results(self) -> dict[str, Any]:
        return dict(self.wait()._transport.json("GET", f"{self._path}/results"))

    @property
    def summary(self) -> dict[str, Any]:
        return dict(self.results()["summary"])

    def table(self, name: str = "table") -> "pl.DataFrame":
        import polars as pl

        return pl.read_parquet(self.read(name, "parquet"))

    def read(self, name: str, file_format: str | None = None) -> bytes:
        """An output's bytes: tables as csv, json, parquet or xlsx; figures as png or svg."""
        query = {"f": file_format} if file_format else {}
        with self.wait()._transport.stream("GET", self.output(name)["href"], params=query) as reply:
            return reply.read()

    def save(self, folder: Path | str, tables: str = "csv", figures: str = "png") -> list[Path]:
        """Write every output into a folder: `table.csv`, `report.html` and so on."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        formats = {"text/csv": tables, "image/png": figures}
        results = self.results()

        def save_one(name: str) -> Path:
            if "href" in (result := results[name]):
                return self._download(name, formats.get(result["type"]), folder)
            path = folder / Path(f"{name}.json").name
            path.write_text(json.dumps(result, indent=2, ensure_ascii=False), "utf-8")
            return path

        return list(prefetch(save_one, list(results)))

    def cancel(self) -> None:
        """Stop the job if it is unfinished. One that has ended keeps its results."""
        self.document = self._transport.json("POST", f"{self._path}/cancel")

    def delete(self) -> None:
        """Stop the job, and remove its results."""
        self.document = self._transport.json("DELETE", self._path)

    def _download(self, name: str, file_format: str | None, folder: Path) -> Path:
        query = {"f": file_format} if file_format else {}
        with self._transport.stream("GET", self.output(name)["href"], params=query) as reply:
            path = folder / Path(reply.headers["content-disposition"].split('"')[1]).name
            with path.open("wb") as file:
                file.writelines(reply.iter_bytes())
        return path

    def _follow(self, watch: Watch, deadline: float) -> None:
        # If the stream breaks, the caller's next request waits for the service to come back.
        with suppress(Outage), self._transport.stream("GET", f"{self._path}/events") as events:
            for line in events.iter_lines():
                if line.startswith("data:"):
                    watch(json.loads(line.removeprefix("data:")))
                if time.monotonic() > deadline:
                    return
