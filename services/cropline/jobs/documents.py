"""A job's status and results as the API and webhooks send them."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, bindparam, select

from cropline.store.database import Record
from cropline.store.schema import files

RESULTS_RELATION = "http://www.opengis.net/def/rel/ogc/1.0/results"

# What an output comes as when no other format is asked for.
MEDIA_TYPES: dict[str, str] = {
    "value": "application/json",
    "table": "text/csv",
    "figure": "image/png",
    "page": "text/html",
    "model": "application/zip",
    "plots": "application/geo+json",
    "graph": "application/graphml+xml",
    "images": "application/zip",
}

# Only an output's first file has its info, so this gives one row an output.
OUTPUTS = (
    select(files.c.part, files.c.info)
    .where(files.c.owner_id == bindparam("job"), files.c.info.is_not(None))
    .order_by(files.c.position)
)


def timestamp(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def status_document(job: Record, base_url: str) -> dict[str, Any]:
    href = f"{base_url}/jobs/{job.id}"
    document = {
        "type": "process",
        "jobID": job.id,
        "processID": job.process_id,
        "status": job.status,
        "progress": int(job.progress * 100),
        "message": job.message,
        "labels": job.labels,
        "created": timestamp(job.created),
        "updated": timestamp(job.updated),
        "links": [{"href": href, "rel": "self", "type": "application/json"}],
    }
    if job.title:
        document["title"] = job.title
    if job.started:
        document["started"] = timestamp(job.started)
    if job.finished:
        document["finished"] = timestamp(job.finished)
    if job.problem:
        document["problem"] = job.problem
    if job.status == "successful":
        results = {"href": f"{href}/results", "rel": RESULTS_RELATION, "type": "application/json"}
        document["links"].append(results)
    return document


def results_document(
    connection: Connection, job_id: str, link: Callable[[str], str]
) -> dict[str, Any]:
    """Each output's inline value, or the `link` to its path."""
    document = {}
    for name, info in connection.execute(OUTPUTS, {"job": job_id}):
        if info["kind"] == "value":
            document[name] = info["value"]
        else:
            href = link(f"/jobs/{job_id}/results/{name}")
            document[name] = {"href": href, "type": MEDIA_TYPES[info["kind"]]}
    return document
