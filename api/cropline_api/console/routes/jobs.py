"""Jobs: their list, progress, report and outputs."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from cropline.errors import NotFound
from cropline.jobs import endings, listing, queries
from cropline.processes.registry import processes
from cropline.reports.glossary import Glossary
from cropline.store import uploads
from cropline.store.database import Record
from cropline_api import downloads
from cropline_api.console import pages, previews, wording
from cropline_api.console.job_inputs import UsedFile, data_names, inputs_of, used_files
from cropline_api.console.mosaics import MAPPED_OUTPUTS
from cropline_api.console.next_steps import NextStep, steps_from_output
from cropline_api.console.posted_forms import read_entries, title_in
from cropline_api.console.sessions import User
from cropline_api.routes import jobs, results
from cropline_api.state import service_of

router = APIRouter(prefix="/jobs")

PER_PAGE = 50
# Still no script, but the job's page may measure the report, to give its frame the right height.
FRAMED = (
    downloads.INERT.replace("sandbox", "sandbox allow-same-origin") + "; frame-ancestors 'self'"
)


@dataclass(frozen=True)
class JobView:
    job: Record
    data: str  # the uploads that it goes back to
    inputs: dict[str, Any]
    used: list[UsedFile]
    infos: dict[str, Any]  # of its outputs

    def steps_from(self, output: str) -> list[NextStep]:
        return steps_from_output(self.job.id, self.job.process_id, output, self.infos, self.inputs)

    @property
    def users_words(self) -> set[str]:
        """The names of its columns that the user has given, which messages may quote."""
        values = [
            v
            for value in self.inputs.values()
            for v in (value if isinstance(value, list) else [value])
        ]
        return {value for value in values if isinstance(value, str)}


@router.get("")
async def list_jobs(
    request: Request,
    caller: User,
    before: str | None = None,
    search: str = "",
    analysis: str = "",
    status: str = "",
    input: str = "",
) -> Response:
    service = service_of(request)
    wanted = listing.JobFilter(
        statuses=[status] if status else [],
        process_ids=[analysis] if analysis else [],
        search=search,
        source_id=input,
        without_deleted=True,
    )
    rows, older = await service.read(listing.page, caller.tenant_id, wanted, before, PER_PAGE)
    return await pages.page(
        request,
        "jobs.html",
        jobs=rows,
        older=older,
        data=await service.read(data_names, [job.id for job in rows]),
        upload=await service.read(uploads.get, caller.tenant_id, input) if input else None,
    )


@router.get("/{job_id}")
async def show_job(request: Request, caller: User, job_id: str) -> Response:
    view = await service_of(request).read(_view, caller.tenant_id, job_id)
    infos = view.infos
    return await pages.page(
        request,
        "job.html",
        view=view,
        job=view.job,
        infos=infos,
        formats={name: results.formats_of(name, infos) for name in infos},
        steps={name: view.steps_from(name) for name in infos},
        mapped=view.job.process_id == "plot-traits" and infos.keys() >= {*MAPPED_OUTPUTS},
    )


@router.post("/{job_id}/cancel")
async def cancel_job(request: Request, caller: User, job_id: str) -> Response:
    """A job that has ended meanwhile is left as it is, and its page shows that."""
    job = await service_of(request).write(endings.cancel, caller.tenant_id, job_id)
    if job.status != "dismissed":
        return pages.redirect(request, f"/jobs/{job.id}?too-late")
    return pages.redirect(
        request, "/jobs" if "listed" in request.query_params else f"/jobs/{job.id}"
    )


@router.post("/{job_id}/delete")
async def delete_job(request: Request, caller: User, job_id: str) -> Response:
    await service_of(request).write(endings.dismiss, caller.tenant_id, job_id)
    return pages.redirect(request, "/jobs")


@router.post("/{job_id}/title")
async def rename_job(request: Request, caller: User, job_id: str) -> Response:
    title = title_in(await read_entries(request))
    await service_of(request).write(queries.rename, caller.tenant_id, job_id, title)
    return pages.redirect(request, f"/jobs/{job_id}")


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
    view = await service.read(_view, caller.tenant_id, job_id)
    if output not in view.infos:
        raise NotFound(f"The job has no result '{output}'.")
    info, process = view.infos[output], processes().get(view.job.process_id)
    paging = previews.Paging.asked_in(request, previews.ROWS)
    rows: list[tuple[str, ...]] = []
    if info["kind"] == "table":
        rows, paging = await previews.page_of_rows(service, job_id, output, paging)
    headings = [column["name"] for column in info.get("columns", ())]
    return await pages.page(
        request,
        "output.html",
        view=view,
        job=view.job,
        output=output,
        process=process,
        info=info,
        formats=results.formats_of(output, view.infos),
        rows=rows,
        paging=paging,
        glossary=Glossary(process.all_terms if process else {}, headings, rows),
        gallery=await previews.gallery_of(request, job_id, output)
        if info["kind"] == "images"
        else None,
        steps=view.steps_from(output),
    )


@router.get("/{job_id}/results/{output}")
async def download(
    request: Request,
    caller: User,
    job_id: str,
    output: str,
    f: results.Format | None = None,
    limit: results.Rows = None,
) -> Response:
    """Named for its job. The API's own names stay, since programs rely on them."""
    service = service_of(request)
    job = await service.job(caller.tenant_id, job_id)
    data = (await service.read(data_names, [job_id]))[job_id]
    response = await results.get_output(request, caller, job_id, output, f, limit)
    return downloads.renamed(response, wording.download_name(job, data, output))


@router.get("/{job_id}/results/{output}/{name:path}")
async def download_file(
    request: Request, caller: User, job_id: str, output: str, name: str
) -> Response:
    return await results.get_output_file(request, caller, job_id, output, name)


@router.get("/{job_id}/thumbnails/{output}/{name:path}")
async def show_thumbnail(
    request: Request, caller: User, job_id: str, output: str, name: str
) -> Response:
    await service_of(request).read(results.require_results, caller.tenant_id, job_id)
    return await previews.send_thumbnail(request, job_id, output, name)


def _view(connection: Connection, tenant_id: str, job_id: str) -> JobView:
    job, inputs = queries.get(connection, tenant_id, job_id), inputs_of(connection, job_id)
    infos = results.output_infos(connection, job_id) if job.status == "successful" else {}
    data = data_names(connection, [job_id])[job_id]
    return JobView(job, data, inputs, used_files(connection, job, inputs), infos)
