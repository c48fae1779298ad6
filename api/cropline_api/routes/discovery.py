"""What the service can run, as OGC API - Processes describes it. No key is needed."""

from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic_core import to_json

from cropline.jobs.documents import MEDIA_TYPES
from cropline.processes.declaration import Output, Process
from cropline.processes.registry import find_process, processes
from cropline.version import VERSION
from cropline_api.console_address import PREFIX
from cropline_api.older_schemas import OPENAPI_PATH, input_schema, older_openapi
from cropline_api.replies import json_reply, page_links
from cropline_api.schemas import PROBLEMS
from cropline_api.state import base_url

router = APIRouter(tags=["Discovery"], responses=PROBLEMS)

TITLE = "Cropline"
DESCRIPTION = "Crop analytics: trial tables and images in; traits, biplots and predictions out."
RELATION = "http://www.opengis.net/def/rel/ogc/1.0/"
CLASSES = ("core", "ogc-process-description", "json", "dismiss")
JSON = "application/json"
OPENAPI = "application/vnd.oai.openapi+json"
LANDING_LINKS = [
    ("/", "self", JSON),
    ("/openapi.json", "service-desc", f"{OPENAPI};version=3.1"),
    # OGC clients, such as OWSLib, look for exactly this type.
    (OPENAPI_PATH, "service-desc", f"{OPENAPI};version=3.0"),
    ("/docs", "service-doc", "text/html"),
    (PREFIX, "alternate", "text/html"),
    ("/conformance", RELATION + "conformance", JSON),
    ("/processes", RELATION + "processes", JSON),
    ("/jobs", RELATION + "job-list", JSON),
]


@router.get("/", response_model=dict[str, Any])
async def landing_page(request: Request) -> Response:
    """A browser is led to the console, unless it asks for `?f=json`."""
    base, vary = base_url(request), {"Vary": "Accept"}
    accepted = request.headers.get("accept", "")
    if "text/html" in accepted and JSON not in accepted and request.query_params.get("f") != "json":
        return RedirectResponse(base + PREFIX, 303, vary)
    links = [{"href": base + path, "rel": rel, "type": kind} for path, rel, kind in LANDING_LINKS]
    document = {"title": TITLE, "description": DESCRIPTION, "version": VERSION, "links": links}
    return json_reply(document, headers=vary)


@router.get(OPENAPI_PATH, include_in_schema=False)
async def openapi_for_older_tools(request: Request) -> Response:
    return Response(_older_openapi(request.app), media_type=f"{OPENAPI};version=3.0")


@cache
def _older_openapi(app: FastAPI) -> bytes:
    return to_json(older_openapi(app.openapi()))


@router.get("/conformance")
async def conformance() -> dict[str, list[str]]:
    root = "http://www.opengis.net/spec/ogcapi-processes-1/1.0/conf/"
    return {"conformsTo": [root + name for name in CLASSES]}


@router.get("/processes")
async def list_processes(
    request: Request, limit: Annotated[int, Query(ge=1)] = 100, cursor: str = ""
) -> dict[str, Any]:
    ids = sorted(process_id for process_id in processes() if process_id > cursor)
    return {
        "processes": [_summary(request, processes()[process_id]) for process_id in ids[:limit]],
        "links": page_links(request, ids[limit - 1] if len(ids) > limit else None),
    }


@router.get("/processes/{process_id}")
async def describe_process(request: Request, process_id: str) -> dict[str, Any]:
    """The process's inputs and outputs."""
    process = find_process(process_id)
    inputs = {
        name: {
            "title": schema.get("title", name),
            "description": schema.get("description", ""),
            "minOccurs": int(name in process.schema.get("required", ())),
            "maxOccurs": 1,
            "schema": input_schema(schema, base_url(request)),
        }
        for name, schema in process.schema["properties"].items()
    }
    outputs = {name: _output(output) for name, output in process.all_outputs.items()}
    return _summary(request, process) | {"inputs": inputs, "outputs": outputs}


def _summary(request: Request, process: Process) -> dict[str, Any]:
    href = f"{base_url(request)}/processes/{process.id}"
    return {
        "id": process.id,
        "title": process.title,
        "description": process.description,
        "version": VERSION,
        "jobControlOptions": ["async-execute", "dismiss"],
        "outputTransmission": ["value", "reference"],
        "links": [
            {"href": href, "rel": "self", "type": JSON},
            {"href": f"{href}/execution", "rel": RELATION + "execute", "type": JSON},
        ],
    }


def _output(output: Output) -> dict[str, Any]:
    schema = {"type": "object" if output.kind == "value" else "string"}
    schema |= {"contentMediaType": MEDIA_TYPES[output.kind]}
    described = {"title": output.title, "description": output.description, "schema": schema}
    return described | {"x-cropline-output": output.kind}
