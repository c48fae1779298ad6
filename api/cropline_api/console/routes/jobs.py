"""Jobs: their list, progress, report and outputs."""

from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from cropline.errors import NotFound
from cropline.jobs import endings, listing, queries
from cropline.processes.registry import processes
from cropline.store.database import Record
from cropline_api import downloads
from cropline_api.console import pages
from cropline_api.console.forms import uses_of
from cropline_api.console.mosaics import MAPPED_OUTPUTS
from cropline_api.console.previews import preview_of
from cropline_api.console.sessions import User
from cropline_api.routes import jobs, results
from cropline_api.state import service_of

router = APIRouter(prefix="/jobs")

PER_PAGE = 50
LISTED = listing.JobFilter(statuses=(*queries.LIVE, "successful", "failed"))
# Still no script, but the job's page may measure the report, to give its frame the right height.
FRAMED = (
    downloads.INERT.replace("sandbox", "sandbox allow-same-origin") + "; frame-ancestors 'self'"
)


@router.get("")
async def list_jobs(request: Request, caller: User, before: str | None = None) -> Response:
    read = service_of(request).read
    rows, older = await read(listing.page, caller.tenant_id, LISTED, before, PER_PAGE)
    return await pages.page(request, "jobs.html", jobs=rows, older=older)


@router.get("/{job_id}")
async def show_job(request: Request, caller: User, job_id: str) -> Response:
    job, infos = await service_of(request).read(_with_outputs, caller.tenant_id, job_id)
    formats = {name: results.formats_of(name, infos) for name in infos}
    mapped = job.process_id == "plot-traits" and infos.keys() >= {*MAPPED_OUTPUTS}
    return await pages.page(
        request, "job.html", job=job, infos=infos, formats=formats, mapped=mapped
    )


@router.post("/{job_id}/delete")
async def delete_job(request: Request, caller: User, job_id: str) -> Response:
    job = await service_of(request).write(endings.dismiss, caller.tenant_id, job_id)
    return pages.redirect(request, f"/jobs/{job.id}" if "stay" in request.query_params else "/jobs")


@router.get("/{job_id}/events")
async def follow_job(request: Request, caller: User, job_id: str) -> Response:
    return await jobs.follow_job(request, caller, job_id)


@router.get("/{job_id}/report")
async def framed_report(request: Request, caller: User, job_id: str) -> Response:
    response = await results.get_output(request, caller, job_id, "report")
    response.headers["Content-Security-Policy"] = FRAMED
    return response


@router.get("/{job_id}/outputs/{output}")
async def show_output(request: Request, caller: User, job_id: str, output: str) -> Response:
    service = service_of(request)
    job, infos = await service.read(_with_outputs, caller.tenant_id, job_id)
    if output not in infos:
        raise NotFound(f"The job has no result '{output}'.")
    kind, process = infos[output]["kind"], processes().get(job.process_id)
    return await pages.page(
        request,
        "output.html",
        job=job,
        output=output,
        declared=process and process.all_outputs.get(output),
        info=infos[output],
        formats=results.formats_of(output, infos),
        preview=await preview_of(service, job_id, output, kind),
        uses=await service.in_thread(uses_of, kind),
    )


@router.get("/{job_id}/results/{output}")
async def download(
    request: Request, caller: User, job_id: str, output: str, f: results.Format | None = None
) -> Response:
    return await results.get_output(request, caller, job_id, output, f)


@router.get("/{job_id}/results/{output}/{name:path}")
async def download_file(
    request: Request, caller: User, job_id: str, output: str, name: str
) -> Response:
    return await results.get_output_file(request, caller, job_id, output, name)


def _with_outputs(
    connection: Connection, tenant_id: str, job_id: str
) -> tuple[Record, dict[str, Any]]:
    job = queries.get(connection, tenant_id, job_id)
    return job, results.output_infos(connection, job_id) if job.status == "successful" else {}
