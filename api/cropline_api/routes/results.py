"""A finished job's outputs."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Connection, select

from cropline.errors import BadInput, NotFound
from cropline.files import File
from cropline.formats import exchange
from cropline.formats.exports import Export
from cropline.formats.tables.writing import TableFormat
from cropline.jobs import queries
from cropline.jobs.documents import OUTPUTS, results_document
from cropline.jobs.problems import Expired, FailedJobProblem, ResultNotReady
from cropline.store import catalogue
from cropline.store.objects import Storage
from cropline.store.schema import files, jobs
from cropline_api import downloads, signing
from cropline_api.auth import Authenticated
from cropline_api.replies import polled_reply
from cropline_api.routes.jobs import Signed
from cropline_api.schemas import ANY_FILE, PROBLEMS
from cropline_api.state import base_url, service_of

router = APIRouter(tags=["Results"], responses=PROBLEMS)

Format = Literal[TableFormat, "brapi", "geojson", "png", "svg", "html", "zip", "graphml"]
# By kind of output, the default first.
FORMATS: dict[str, tuple[str, ...]] = {
    "value": ("json",),
    "table": get_args(TableFormat),
    "figure": ("png", "svg"),
    "page": ("html",),
    "model": ("zip",),
    "plots": ("geojson",),
    "graph": ("graphml",),
    "images": ("zip",),
}
Rows = Annotated[int | None, Query(ge=0, lt=2**31, description="For tables.")]


@router.get("/jobs/{job_id}/results", response_model=dict[str, Any])
async def get_results(
    request: Request, caller: Authenticated, job_id: str, signed: Signed = False
) -> Response:
    """Each output's name, with its value if it is small JSON, and otherwise a link to it."""

    def link(path: str) -> str:
        return base_url(request) + (signing.sign(caller, path) if signed else path)

    def read(connection: Connection) -> dict[str, Any]:
        require_results(connection, caller.tenant_id, job_id)
        return results_document(connection, job_id, link)

    document = await service_of(request).read(read)
    if signed:
        document["events"] = {"href": link(f"/jobs/{job_id}/events"), "type": "text/event-stream"}
    return polled_reply(request, document)


@router.get("/jobs/{job_id}/results/{output}", responses=ANY_FILE, response_class=Response)
async def get_output(
    request: Request,
    caller: Authenticated,
    job_id: str,
    output: str,
    f: Annotated[Format | None, Query(description="Tables default to csv, figures to png.")] = None,
    limit: Rows = None,
    offset: Rows = None,
) -> Response:
    """One output. One of many files comes as a ZIP.

    A table with a column `plot` also comes as `brapi`, and as `geojson` if its job has boundaries.
    """
    service = service_of(request)
    entries = await service.read(_find, service.backend.storage, caller.tenant_id, job_id, output)
    info = next(entry.info for entry in entries if entry.info)
    kind = info["kind"]
    found = [entry.file for entry in entries]
    chosen: Any = f or FORMATS[kind][0]
    boundaries = None
    if chosen not in FORMATS[kind]:
        boundaries = await service.read(
            _check_exchange_format, service.backend.storage, job_id, output, chosen
        )
    if kind == "images":
        return await downloads.send_zip(request, output, found)
    if kind == "table":
        shape = info["rows"], len(info["columns"])
        export = Export(found[0], *shape, chosen, offset or 0, limit, boundaries)
        return await downloads.send_table(request, export, output)
    file = next(file for file in found if file.name.endswith(f".{chosen}"))
    return await downloads.send_file(request, file, inline=kind != "model")


@router.get(
    "/jobs/{job_id}/results/{output}/{name:path}", responses=ANY_FILE, response_class=Response
)
async def get_output_file(
    request: Request, caller: Authenticated, job_id: str, output: str, name: str
) -> Response:
    """One file of an output that has many."""
    service = service_of(request)
    storage = service.backend.storage
    entries = await service.read(_find, storage, caller.tenant_id, job_id, output, name)
    return await downloads.send_file(request, entries[0].file, inline=True)


def output_infos(connection: Connection, job_id: str) -> dict[str, Any]:
    return dict(connection.execute(OUTPUTS, {"job": job_id}).all())


def formats_of(output: str, infos: Mapping[str, Any]) -> tuple[str, ...]:
    """The formats that an output comes in, given the `output_infos` of its job."""
    formats = FORMATS[infos[output]["kind"]]
    if any(column["name"] == exchange.PLOT for column in infos[output].get("columns", ())):
        formats += ("brapi",)
        if _boundaries_output(infos):
            formats += ("geojson",)
    return formats


def _boundaries_output(infos: Mapping[str, Any]) -> str | None:
    return next((name for name, info in infos.items() if info["kind"] == "plots"), None)


def _check_exchange_format(
    connection: Connection, storage: Storage, job_id: str, output: str, wanted: str
) -> File | None:
    """Refuse a format that the output lacks; for GeoJSON, give the job's boundaries."""
    infos = output_infos(connection, job_id)
    if output not in infos:
        raise NotFound("The job's results were deleted just now.")
    if wanted not in (formats := formats_of(output, infos)):
        needs = {
            "brapi": " BrAPI needs a table with a column 'plot'.",
            "geojson": " GeoJSON needs a table with a column 'plot', from a job that also made "
            "boundaries, as plot-traits does in its output 'geojson'.",
        }.get(wanted, "")
        raise BadInput(
            f"The output '{output}' comes as {' or '.join(formats)}, not as {wanted}.{needs}"
        )
    if wanted != "geojson":
        return None
    entries = catalogue.find(
        connection, storage, catalogue.of(job_id, _boundaries_output(infos) or "")
    )
    return entries[0].file


def require_results(connection: Connection, tenant_id: str, job_id: str) -> None:
    job = queries.get(connection, tenant_id, job_id)
    if job.status in queries.LIVE:
        raise ResultNotReady(
            f"The job is {job.status}. GET /jobs/{job_id} with 'Prefer: wait=60' waits for its end."
        )
    if job.status == "failed":
        raise FailedJobProblem(job.problem)
    if job.status == "dismissed":
        raise NotFound(
            "The job was cancelled." if job.cancelled else "The job was deleted, with its results."
        )


def _find(
    connection: Connection,
    storage: Storage,
    tenant_id: str,
    job_id: str,
    output: str,
    name: str | None = None,
) -> list[catalogue.CatalogueEntry]:
    require_results(connection, tenant_id, job_id)
    query = catalogue.of(job_id, output)
    if name is not None:
        query = query.where(files.c.name == name)
    if entries := catalogue.find(connection, storage, query):
        return entries
    outputs = connection.scalars(OUTPUTS, {"job": job_id}).all()
    if output in outputs:
        raise NotFound(f"The output '{output}' has no file '{name}'. Its ZIP holds them all.")
    job = connection.execute(select(jobs.c.trimmed, jobs.c.outputs).filter_by(id=job_id)).first()
    if job and job.trimmed and output in job.outputs:
        raise Expired(job_id, output)
    raise NotFound(f"The job has no output '{output}'. It has: {', '.join(outputs)}.")
