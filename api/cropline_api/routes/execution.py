"""POST /processes/{id}/execution, once for each declared process."""

import asyncio
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request, Response

from cropline.errors import BadInput
from cropline.jobs import submission
from cropline.jobs.documents import status_document
from cropline.processes.declaration import Process
from cropline.processes.registry import find_process, processes
from cropline.store.database import Record
from cropline.store.incoming_upload import IncomingUpload
from cropline_api import bodies, job_requests
from cropline_api.auth import Authenticated
from cropline_api.replies import json_reply
from cropline_api.routes.jobs import waited_for
from cropline_api.schemas import BINARY, PREFER, PROBLEMS, JobStatus, header
from cropline_api.state import base_url, service_of
from cropline_api.table_options import OPTIONS

router = APIRouter(tags=["Run a process"], responses=PROBLEMS)
PATH = "/processes/{}/execution"
IDEMPOTENCY = header("Idempotency-Key", "A retry with the same key gives the same job.")


async def execute(request: Request, caller: Authenticated) -> Response:
    process = find_process(request.scope["path"].split("/")[-2])
    uploads: dict[str, str] = {}
    if bodies.is_multipart(request):
        job, is_new, uploads = await _submit_form(request, caller.tenant_id, process)
    else:
        job_request = await job_requests.job_request_from(
            request, caller.tenant_id, process, await bodies.read_json(request)
        )
        job, is_new = await submit_job(request, job_request)
    request.scope["job_id"] = job.id
    job = await waited_for(request, job)
    document = status_document(job, base_url(request))
    if uploads:
        document["uploads"] = uploads
    headers = {"Location": document["links"][0]["href"]}
    if not is_new:
        headers["Idempotent-Replayed"] = "true"
    if "respond-async" in request.headers.get("prefer", ""):
        headers["Preference-Applied"] = "respond-async"
    return json_reply(document, 201, headers)


async def _submit_form(
    request: Request, tenant_id: str, process: Process
) -> tuple[Record, bool, dict[str, str]]:
    """The job, whether it is new, and the ids of the uploads that came with it."""
    service = service_of(request)
    if "idempotency-key" not in request.headers:  # a retry must get its job, full queue or not
        await asyncio.to_thread(service.quotas.admit_job, request.scope["caller"], reserve=False)
    if all(given.kind != "images" for given in process.file_inputs.values()):
        bodies.check_declared_size(request, len(process.file_inputs))

    def upload_for(name: str) -> IncomingUpload | None:
        if name in process.file_inputs:
            wanted = process.file_inputs[name]
            return IncomingUpload(
                service.backend.storage, tenant_id, wanted.kind, wanted.takes_several
            )
        if name in process.inputs.model_fields or name in job_requests.ENVELOPE:
            return None
        known = ", ".join(process.file_inputs) or "none"
        raise BadInput(f"'{process.id}' has no file input '{name}'. It has: {known}.")

    async with bodies.read_form(request, upload_for) as form:
        body = await job_requests.body_of_form(request, process, form)
        job_request = await job_requests.job_request_from(request, tenant_id, process, body)
        job, is_new = await submit_job(
            request, replace(job_request, incoming_uploads=form.incoming_uploads)
        )
    if not is_new:
        await form.abandon(request)
        return job, is_new, {}
    return job, is_new, {name: incoming.id for name, incoming in form.incoming_uploads.items()}


async def submit_job(request: Request, job_request: submission.JobRequest) -> tuple[Record, bool]:
    """The job, and whether it is new. A repeated Idempotency-Key gives the earlier job."""
    service = service_of(request)

    def check() -> Record | submission.CheckedRequest:
        if earlier := submission.earlier_job(service.backend, job_request):
            return earlier
        service.quotas.admit_job(request.scope["caller"])
        return submission.check(service.backend, job_request)

    if job_request.process.table_inputs:  # checking a table may read it from the object store
        found = await service.in_thread(check)
    else:
        found = await asyncio.to_thread(check)
    if isinstance(found, submission.CheckedRequest):
        return await service.accept(found)
    return found, False


def with_request_bodies(document: dict[str, Any]) -> dict[str, Any]:
    """Add each process's request body to the OpenAPI document.

    This is left until the document is asked for, since making every schema would slow the start.
    """
    for process in processes().values():
        document["paths"][PATH.format(process.id)]["post"]["requestBody"] = _request_body(process)
    return document


def _request_body(process: Process) -> dict[str, Any]:
    as_json = {"type": "object", "properties": job_requests.ENVELOPE | {"inputs": process.schema}}
    files = {
        name: {"type": "array", "items": BINARY} if given.kind == "images" else BINARY
        for name, given in process.file_inputs.items()
    }
    takes_tables = any(given.kind == "table" for given in process.file_inputs.values())
    parts = process.schema["properties"] | files
    parts |= {name: part for name, part in OPTIONS.items() if takes_tables and name not in parts}
    return {
        "content": {
            "application/json": {"schema": as_json, "example": {"inputs": dict(process.example)}},
            "multipart/form-data": {"schema": {**process.schema, "properties": parts}},
        }
    }


for _process in processes().values():
    router.add_api_route(
        PATH.format(_process.id),
        execute,
        methods=["POST"],
        status_code=201,
        response_model=JobStatus,
        operation_id=f"run_{_process.id.replace('-', '_')}",
        summary=_process.title,
        description=_process.description,
        openapi_extra={"parameters": [PREFER, IDEMPOTENCY]},
    )
# Any other id gets the standard's no-such-process.
router.add_api_route(
    PATH.format("{process_id}"), execute, methods=["POST"], include_in_schema=False
)
