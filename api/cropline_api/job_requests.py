"""Turn the body of an execution request, JSON or multipart, into a `JobRequest`."""

from contextlib import suppress
from typing import Any

from fastapi import Request
from pydantic import ValidationError

from cropline.errors import BadInput, reading_table
from cropline.jobs.submission import JobRequest
from cropline.processes.binding import explain
from cropline.processes.declaration import Process, inline_references
from cropline.processes.table_options import options_by_table
from cropline.processes.typed_text import from_texts
from cropline_api.bodies import Form, read_json
from cropline_api.disconnects import unless_abandoned
from cropline_api.inspections import inspect_upload
from cropline_api.schemas import Execution, Renaming, Subscriber
from cropline_api.state import base_url, service_of
from cropline_api.table_options import OPTIONS, table_options
from cropline_worker.webhooks import permitted_target

# The members of a request's body, which are `inputs` and those around it.
ENVELOPE = inline_references(Execution.model_json_schema())["properties"]
WRAPPER_KEYS = {"value", "mediaType", "encoding", "schema"}
LONGEST_KEY = 255


async def job_request_from(
    request: Request, tenant_id: str, process: Process, body: Any
) -> JobRequest:
    if not isinstance(body, dict):
        raise BadInput('The body must be a JSON object: {"inputs": {...}}.')
    if misplaced := body.keys() & (process.inputs.model_fields.keys() - ENVELOPE.keys()):
        name = min(misplaced)
        raise BadInput(f'\'{name}\' belongs among the inputs: {{"inputs": {{"{name}": ...}}}}.')
    try:
        execution = Execution.model_validate(body)
    except ValidationError as error:
        raise BadInput(explain(error, list(ENVELOPE))) from None
    key = request.headers.get("idempotency-key")
    if key and len(key) > LONGEST_KEY:
        raise BadInput(f"The Idempotency-Key is over {LONGEST_KEY} characters. A UUID will do.")
    return JobRequest(
        tenant_id=tenant_id,
        process=process,
        inputs={name: _unwrapped(value) for name, value in execution.inputs.items()},
        outputs=list(execution.outputs),
        labels=execution.labels,
        title=execution.title,
        subscriber=await _checked_subscriber(request, execution.subscriber)
        if execution.subscriber
        else None,
        idempotency_key=key or None,
        request_id=request.scope["request_id"],
    )


async def new_title(request: Request) -> str | None:
    try:
        return Renaming.model_validate(await read_json(request)).title
    except ValidationError as error:
        raise BadInput(explain(error, ["title"])) from None


async def body_of_form(request: Request, process: Process, form: Form) -> dict[str, Any]:
    """Check the form's files, and give its other parts as the JSON request would have them."""
    properties = process.schema["properties"]
    body: dict[str, Any] = {}
    inputs: dict[str, Any] = {}
    options: dict[str, list[str]] = {}
    for name, texts in form.texts.items():
        if name in form.incoming_uploads:
            raise BadInput(f"'{name}' came both as a file and as text. Send one of them.")
        if name not in properties and name.rpartition(".")[2] in OPTIONS:
            options[name] = texts
        elif name not in properties and name in ENVELOPE:
            body[name] = _envelope_part(name, texts)
        else:
            inputs[name] = from_texts(name, texts, properties.get(name, {"type": "array"}))
    by_table = options_by_table(options, form.incoming_uploads)
    for name, incoming in form.incoming_uploads.items():
        usual = {key: [str(value)] for key, value in process.file_inputs[name].reading.items()}
        with reading_table(name):
            reading = table_options(usual | by_table[name])
            await unless_abandoned(request, inspect_upload(service_of(request), incoming, reading))
    given = body.get("inputs", {})
    if isinstance(given, dict):  # anything else is refused later
        body["inputs"] = given | inputs
    return body


def _envelope_part(name: str, texts: list[str]) -> Any:
    value = from_texts(name, texts, ENVELOPE[name])
    if name == "outputs" and isinstance(value, str):
        return value.replace(",", " ").split()
    return [value] if name == "labels" and isinstance(value, str) else value


def _unwrapped(value: Any) -> Any:
    """OGC API - Processes wraps object values as {"value": ...}."""
    if isinstance(value, list):
        return [_unwrapped(item) for item in value]
    wrapped = isinstance(value, dict) and "value" in value and value.keys() <= WRAPPER_KEYS
    return value["value"] if wrapped else value


async def _checked_subscriber(request: Request, subscriber: Subscriber) -> dict[str, str]:
    addresses = subscriber.model_dump(exclude_none=True)
    service = service_of(request)
    for address in set(addresses.values()):
        with suppress(OSError):  # the name may resolve by the time of the call, which checks again
            await service.in_thread(permitted_target, address, service.backend.settings)
    return addresses | {"base_url": base_url(request)}
