"""Choosing a process, and running it from its form."""

import asyncio
import re
from dataclasses import replace

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection, select

from cropline.errors import AmbiguousInput, CroplineError, NotFound
from cropline.jobs import queries
from cropline.jobs.problems import problem_of
from cropline.jobs.submission import JobRequest
from cropline.processes.registry import find_process
from cropline.store.database import Record
from cropline.store.schema import jobs
from cropline_api import bodies, job_requests
from cropline_api.console import home_page, pages, rereading
from cropline_api.console.controls import Entries, entries_for, process_controls, texts_of
from cropline_api.console.forms import ProcessForm
from cropline_api.console.posted_forms import TITLE, answer_in, read_entries, title_in
from cropline_api.console.sessions import User
from cropline_api.routes.execution import submit_job
from cropline_api.state import service_of

router = APIRouter()


@router.get("")
@router.get("/")
async def home(request: Request, _: User) -> Response:
    others = home_page.operators_own()
    return await pages.page(request, "home.html", shelves=home_page.SHELVES, others=others)


@router.get("/run/{process_id}")
async def show_form(request: Request, _: User, process_id: str) -> Response:
    """The query fills the form in, so that a link can hand it a file."""
    query = request.query_params
    return await _form_page(request, process_id, {name: query.getlist(name) for name in query})


@router.post("/run/{process_id}/as-it-was")
async def show_form_as_left(request: Request, _: User, process_id: str) -> Response:
    """For the browser's Back. The entries may be too long, or too secret, for a query."""
    return await _form_page(request, process_id, await read_entries(request))


@router.get("/jobs/{job_id}/again")
async def show_form_as_submitted(request: Request, caller: User, job_id: str) -> Response:
    job = await service_of(request).read(_as_submitted, caller.tenant_id, job_id)
    return await _form_page(request, job.process_id, _entries_of(_order_like(job)))


@router.post("/jobs/{job_id}/answer")
async def answer_question(request: Request, caller: User, job_id: str, choice: int) -> Response:
    """Run a job that failed with a question again, with this answer to it."""
    service = service_of(request)
    job = await service.read(_as_submitted, caller.tenant_id, job_id)
    choices = (job.problem or {}).get("question", {}).get("choices", [])
    if not 0 <= choice < len(choices):
        raise NotFound("The job's question has no such answer.")
    # With a key, a double click makes one job.
    order = replace(_order_like(job), idempotency_key=f"answer {choice} to {job_id}")
    try:
        answer = choices[choice]["inputs"]
        changes = await rereading.answered(service, caller.tenant_id, job.inputs, answer)
        order = replace(order, inputs=job.inputs | changes)
        new_job, _ = await submit_job(request, order)
    except CroplineError as error:
        return await _form_page(request, job.process_id, _entries_of(order), error)
    return pages.redirect(request, f"/jobs/{new_job.id}")


@router.post("/run/{process_id}")
async def run(request: Request, caller: User, process_id: str) -> Response:
    process, entries = find_process(process_id), await read_entries(request)
    controls = process_controls(process)
    try:
        if answer := answer_in(entries):
            files = {name: "".join(entries.get(name, ())) for name in process.file_inputs}
            changes = await rereading.answered(service_of(request), caller.tenant_id, files, answer)
            entries |= entries_for(controls, changes)
        parts = bodies.Form(texts_of(controls.values(), entries))
        body = await job_requests.body_of_form(request, process, parts) | {
            "title": title_in(entries)
        }
        order = await job_requests.job_request_from(request, caller.tenant_id, process, body)
        job, _ = await submit_job(request, order)
    except CroplineError as error:
        return await _form_page(request, process_id, entries, error)
    return pages.redirect(request, f"/jobs/{job.id}")


def _as_submitted(connection: Connection, tenant_id: str, job_id: str) -> Record:
    queries.get(connection, tenant_id, job_id)
    return connection.execute(select(jobs).filter_by(id=job_id)).one()


def _order_like(job: Record) -> JobRequest:
    process = find_process(job.process_id)
    return JobRequest(job.tenant_id, process, job.inputs, job.outputs, job.labels, title=job.title)


def _entries_of(order: JobRequest) -> Entries:
    entries = entries_for(process_controls(order.process), order.inputs)
    return entries | {TITLE: [order.title or ""]}


async def _form_page(
    request: Request, process_id: str, entries: Entries, error: CroplineError | None = None
) -> Response:
    form, backend = ProcessForm(find_process(process_id), entries), service_of(request).backend
    await asyncio.to_thread(form.look_up, backend, request.scope["tenant_id"])
    # Messages quote the inputs that they are about.
    quoted = re.findall(r"['`](\w+)['`.]", str(error)) if error else []
    return await pages.page(
        request,
        "form.html",
        problem_of(error)["status"] if error else 200,
        form=form,
        error=error and str(error),
        question=error.question if isinstance(error, AmbiguousInput) else None,
        blamed=[name for name in dict.fromkeys(quoted) if name in form.controls],
        job_title=title_in(entries) or "",
    )
