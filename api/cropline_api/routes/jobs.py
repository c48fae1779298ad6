"""A job's status: polled, waited for, streamed, listed, and deleted."""

import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from cropline.errors import BadInput
from cropline.jobs import endings, listing, queries
from cropline.jobs.documents import status_document
from cropline.phrases import quoted
from cropline.store.database import Record
from cropline_api import signing
from cropline_api.auth import Authenticated, is_revoked, refuse_if_revoked
from cropline_api.disconnects import unless_abandoned
from cropline_api.job_requests import new_title
from cropline_api.replies import json_reply, page_links, polled_reply, wait_seconds
from cropline_api.schemas import PREFER, PROBLEMS, RENAMING, JobList, JobStatus
from cropline_api.state import base_url, service_of

router = APIRouter(tags=["Jobs"], responses=PROBLEMS)

MOST_PER_PAGE = 1000
KEEP_ALIVE_SECONDS = 5  # also how soon a silent stream ends once its key is revoked
ENDED = "ended"

Many = Annotated[list[str] | None, Query(description="Repeated, or separated by commas.")]
Signed = Annotated[bool, Query(description="Give links that work without a key for 15 minutes.")]


@router.get("/jobs/{job_id}", response_model=JobStatus, openapi_extra={"parameters": [PREFER]})
async def get_job(
    request: Request, caller: Authenticated, job_id: str, signed: Signed = False
) -> Response:
    """The job's status. With `signed`, it links to its events for a browser."""
    service = service_of(request)
    job = await service.job(caller.tenant_id, job_id)
    job = await waited_for(request, job)
    document = status_document(job, base_url(request))
    if signed:
        href = base_url(request) + signing.sign(caller, f"/jobs/{job.id}/events")
        document["links"].append({"href": href, "rel": "events", "type": "text/event-stream"})
    return polled_reply(request, document)


@router.get("/jobs", response_model=JobList)
async def list_jobs(
    request: Request,
    caller: Authenticated,
    id: Many = None,
    status: Many = None,
    processID: Many = None,
    label: Annotated[list[str] | None, Query(max_length=8, description="All must match.")] = None,
    search: Annotated[
        str, Query(description="Words in its title, labels or uploads' titles.")
    ] = "",
    input: Annotated[str, Query(description="The id of an upload or a job that it used.")] = "",
    updated_since: Annotated[
        datetime | None, Query(description="Lists oldest change first.")
    ] = None,
    limit: Annotated[
        int | None, Query(ge=1, description="100, or all the ids; at most 1000.")
    ] = None,
    cursor: Annotated[str | None, Query(description="From the `next` link.")] = None,
) -> Response:
    """Jobs, newest first."""
    ids, statuses = _split_values("id", id), _split_values("status", status)
    if unknown := [word for word in statuses if word not in get_args(queries.Status)]:
        raise BadInput(
            f"There is no status {quoted(unknown)}: use {quoted(get_args(queries.Status))}."
        )
    since = None
    if updated_since:
        since = updated_since.replace(tzinfo=updated_since.tzinfo or UTC).timestamp()
    wanted = listing.JobFilter(
        ids=ids,
        statuses=statuses,
        process_ids=_split_values("processID", processID),
        labels=label or (),
        updated_since=since,
        search=search,
        source_id=input,
    )
    size = min(limit or len(ids) or 100, MOST_PER_PAGE)
    jobs, after = await service_of(request).read(
        listing.page, caller.tenant_id, wanted, cursor, size
    )
    base = base_url(request)
    documents = [status_document(job, base) for job in jobs]
    return polled_reply(request, {"jobs": documents, "links": page_links(request, after)})


@router.post("/jobs/{job_id}/cancel", response_model=JobStatus)
async def cancel_job(request: Request, caller: Authenticated, job_id: str) -> Response:
    """Stop the job if it is unfinished. One that has ended is left as it is, with its results."""
    job = await service_of(request).write(endings.cancel, caller.tenant_id, job_id)
    return json_reply(status_document(job, base_url(request)))


@router.patch("/jobs/{job_id}", response_model=JobStatus, openapi_extra=RENAMING)
async def rename_job(request: Request, caller: Authenticated, job_id: str) -> Response:
    """Give the job another title."""
    service = service_of(request)
    await service.job(caller.tenant_id, job_id)
    job = await service.write(queries.rename, caller.tenant_id, job_id, await new_title(request))
    return json_reply(status_document(job, base_url(request)))


@router.delete("/jobs/{job_id}", response_model=JobStatus)
async def delete_job(request: Request, caller: Authenticated, job_id: str) -> Response:
    """Stop the computation, and remove the job's results."""
    job = await service_of(request).write(endings.dismiss, caller.tenant_id, job_id)
    return json_reply(status_document(job, base_url(request)))


@router.get(
    "/jobs/{job_id}/events",
    responses={200: {"content": {"text/event-stream": {}}}},
    response_class=Response,
)
async def follow_job(request: Request, caller: Authenticated, job_id: str) -> Response:
    """The status document as a server-sent event, now and at each change, until the job ends."""
    job = await service_of(request).job(caller.tenant_id, job_id)
    if request.headers.get("last-event-id") == ENDED:
        return Response(status_code=204)  # tells an EventSource to stop reconnecting
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(_events(request, job), 200, headers, "text/event-stream")


async def waited_for(request: Request, job: Record) -> Record:
    """The job once it has ended, or after as long as the request prefers to wait."""
    if job.status in queries.LIVE and (seconds := wait_seconds(request)):
        job = await unless_abandoned(request, service_of(request).watcher.until_ended(job, seconds))
        await refuse_if_revoked(request)
    return job


async def _events(request: Request, job: Record) -> AsyncIterator[bytes]:
    watcher, since, sent = service_of(request).watcher, time.monotonic(), None
    while not await is_revoked(request):
        live = job.status in queries.LIVE
        if job == sent:
            yield b": still here\n\n"
        else:
            data = to_json(status_document(job, base_url(request)))
            yield f"id: {job.updated if live else ENDED}\ndata: ".encode() + data + b"\n\n"
        if not live or watcher.closing:
            return
        sent = job
        job = await watcher.next_change(job, KEEP_ALIVE_SECONDS, since)


def _split_values(name: str, values: list[str] | None) -> list[str]:
    words = [word for value in values or () for word in value.split(",")]
    if len(words) > MOST_PER_PAGE:
        raise BadInput(f"'{name}' has {len(words)} values; ask for {MOST_PER_PAGE} at a time.")
    return words
