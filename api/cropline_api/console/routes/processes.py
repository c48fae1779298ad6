"""Choosing a process, and running it from its form."""

import asyncio
import re

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection, select

from cropline.errors import AmbiguousInput, CroplineError
from cropline.jobs import queries
from cropline.jobs.problems import problem_of
from cropline.processes.declaration import Process
from cropline.processes.registry import find_process, processes
from cropline.processes.typed_text import from_texts
from cropline.store.database import Record
from cropline.store.schema import jobs
from cropline_api import bodies, orders
from cropline_api.console import pages, wording
from cropline_api.console.controls import Entries, entries_for, texts_of
from cropline_api.console.forms import ProcessForm, main_inputs, process_controls
from cropline_api.console.offers import canonical
from cropline_api.console.posts import read_entries
from cropline_api.console.sessions import User
from cropline_api.routes.execution import submit_order
from cropline_api.state import service_of

router = APIRouter()

JOB_NAME, ANSWER = "job-name", "chosen-answer"  # no input can have a hyphen in its name
LONGEST_LABEL = 200
SHELVES = {"images": "From images", "table": "From tables", None: "Other"}


@router.get("")
@router.get("/")
async def home(request: Request, _: User) -> Response:
    shelves: dict[str, list[Process]] = {title: [] for title in SHELVES.values()}
    for process in processes().values():
        main = main_inputs(process)
        kinds = {given.kind for name, given in process.file_inputs.items() if name in main}
        shelves[next(SHELVES[k] for k in SHELVES if k in kinds or k is None)].append(process)
    return await pages.page(request, "home.html", shelves=shelves)


@router.get("/run/{process_id}")
async def show_form(request: Request, caller: User, process_id: str) -> Response:
    """The query fills the form in, so that a link can hand it a file."""
    query = request.query_params
    entries = {name: query.getlist(name) for name in query}
    return await _form_page(request, await _form(request, caller.tenant_id, process_id, entries))


@router.get("/jobs/{job_id}/again")
async def show_form_as_submitted(
    request: Request, caller: User, job_id: str, choice: int | None = None
) -> Response:
    """With `choice`, that answer to the question that the job failed with is filled in too."""

    def read(connection: Connection) -> tuple[Record, dict[str, object]]:
        job = queries.get(connection, caller.tenant_id, job_id)
        return job, connection.scalar(select(jobs.c.inputs).filter_by(id=job_id)) or {}

    job, inputs = await service_of(request).read(read)
    process = find_process(job.process_id)
    choices = (job.problem or {}).get("question", {}).get("choices", [])
    if choice is not None and 0 <= choice < len(choices):
        inputs = inputs | choices[choice]["inputs"]
    entries = entries_for(process_controls(process), inputs)
    entries |= {name: [canonical(inputs[name])] for name in process.file_inputs if inputs.get(name)}
    entries[JOB_NAME] = [wording.job_name(job)]
    return await _form_page(request, await _form(request, caller.tenant_id, process.id, entries))


@router.post("/run/{process_id}")
async def run(request: Request, caller: User, process_id: str) -> Response:
    entries = await read_entries(request)
    for text in entries.pop(ANSWER, ()):  # the button of a question, if one was pressed
        if isinstance(answer := from_texts(ANSWER, [text], {"type": "object"}), dict):
            entries |= entries_for(process_controls(find_process(process_id)), answer)
    form = await _form(request, caller.tenant_id, process_id, entries)
    name = "".join(form.entries.get(JOB_NAME, ())).strip() or form.suggested_name
    try:
        parts = bodies.Form(texts_of(form.controls.values(), form.entries))
        body = await orders.body_of_form(request, form.process, parts)
        body["labels"] = [name[:LONGEST_LABEL]] if name else []
        order = await orders.order_from(request, caller.tenant_id, form.process, body)
        job, _ = await submit_order(request, order)
    except CroplineError as error:
        return await _form_page(request, form, error)
    return pages.redirect(request, f"/jobs/{job.id}")


async def _form(request: Request, tenant_id: str, process_id: str, entries: Entries) -> ProcessForm:
    form = ProcessForm(find_process(process_id), entries)
    await asyncio.to_thread(form.look_up, service_of(request).backend, tenant_id)
    return form


async def _form_page(
    request: Request, form: ProcessForm, error: CroplineError | None = None
) -> Response:
    # Messages quote the inputs that they are about.
    quoted = re.findall(r"['`](\w+)['`.]", str(error)) if error else []
    return await pages.page(
        request,
        "form.html",
        problem_of(error)["status"] if error else 200,
        form=form,
        error=error and form.in_its_words(str(error)),
        question=error.question if isinstance(error, AmbiguousInput) else None,
        blamed=[name for name in dict.fromkeys(quoted) if name in form.controls],
        job_name="".join(form.entries.get(JOB_NAME, ())),
    )
