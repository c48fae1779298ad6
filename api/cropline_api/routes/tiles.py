"""The tiles that a `map-tiles` job made, as a map library asks for them."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from sqlalchemy import Connection

from cropline.errors import NotFound
from cropline.store import catalogue
from cropline.store.schema import files
from cropline_api import downloads, signing
from cropline_api.auth import Authenticated
from cropline_api.replies import polled_reply
from cropline_api.routes.jobs import Signed
from cropline_api.routes.results import output_infos, require_results
from cropline_api.schemas import ANY_FILE, PROBLEMS
from cropline_api.state import base_url, service_of

router = APIRouter(tags=["Results"], responses=PROBLEMS)

Index = Annotated[int, Path(ge=0, lt=2**31)]
# A tile never changes, and a map asks for the same ones again and again.
CACHED = {"Cache-Control": "private, max-age=900"}


@router.get("/jobs/{job_id}/tiles", response_model=dict[str, Any])
async def describe_tiles(
    request: Request, caller: Authenticated, job_id: str, signed: Signed = False
) -> Response:
    """The mosaic's size, CRS and transform, and in `tiles` the address of its tiles."""
    mosaic = await service_of(request).read(describe_mosaic, caller.tenant_id, job_id)
    path = f"/jobs/{job_id}/results/tiles"
    query = signing.sign(caller, path).removeprefix(path) if signed else ""
    template = f"{base_url(request)}{path}/{{z}}/{{x}}/{{y}}{query}"
    return polled_reply(request, mosaic | {"tiles": [template]})


@router.get(
    "/jobs/{job_id}/results/tiles/{z:int}/{x:int}/{y:int}",
    responses=ANY_FILE | {204: {"description": "The mosaic shows nothing there."}},
    response_class=Response,
)
async def get_tile(
    request: Request, caller: Authenticated, job_id: str, z: Index, x: Index, y: Index
) -> Response:
    """One tile: a JPEG, or a PNG if part of it is transparent."""
    service = service_of(request)
    names = [f"{z}/{x}/{y}.jpg", f"{z}/{x}/{y}.png"]

    def find(connection: Connection) -> list[catalogue.CatalogueEntry]:
        require_results(connection, caller.tenant_id, job_id)
        query = catalogue.of(job_id, "tiles").where(files.c.name.in_(names))
        if not (found := catalogue.find(connection, service.backend.storage, query)):
            describe_mosaic(connection, caller.tenant_id, job_id)
        return found

    if not (entries := await service.read(find)):
        return Response(status_code=204, headers=CACHED)
    response = await downloads.send_file(request, entries[0].file, inline=True)
    response.headers.update(CACHED)
    return response


def describe_mosaic(connection: Connection, tenant_id: str, job_id: str) -> dict[str, Any]:
    require_results(connection, tenant_id, job_id)
    summary = output_infos(connection, job_id).get("summary", {}).get("value", {})
    if "tile_size" not in summary:
        raise NotFound("The job has no tiles. Run 'map-tiles' on the mosaic, with all its outputs.")
    return {name: value for name, value in summary.items() if name not in ("findings", "warnings")}
