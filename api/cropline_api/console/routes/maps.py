"""What the maps' scripts ask for: tiles, grids to draw, and traits to colour plots by."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from cropline.errors import NotFound
from cropline.files import File
from cropline.jobs.submission import JobRequest
from cropline.processes.map_tiles.declaration import MAP_TILES
from cropline.processes.plot_grid.declaration import PLOT_GRID
from cropline_api import bodies, job_requests
from cropline_api.child_pool import SMALL_BYTES
from cropline_api.console import mosaics
from cropline_api.console.controls import process_controls, texts_of
from cropline_api.console.grid_previews import preview_grid
from cropline_api.console.posted_forms import read_entries
from cropline_api.console.sessions import User
from cropline_api.console.trait_maps import TraitMap
from cropline_api.replies import json_reply
from cropline_api.routes import tiles
from cropline_api.routes.execution import submit_job
from cropline_api.state import service_of

router = APIRouter()


@router.get("/maps")
@router.post("/maps")
async def open_map(request: Request, caller: User, images: str, image: str) -> Response:
    """The job that makes this file's tiles. If there is none, a POST starts it."""
    service = service_of(request)
    files = await service.in_thread(mosaics.files_of, service.backend, caller.tenant_id, images)
    if not (file := next((file for file in files if file.name == image), None)):
        raise NotFound(f"There is no image '{image}' in this set.")
    if not (job := await service.read(mosaics.find_tiles_job, caller.tenant_id, file)):
        if request.method == "GET":
            raise NotFound(
                "The map has yet to be prepared, by opening it with a key that can write."
            )
        inputs, labels = {"images": images, "image": image}, [mosaics.tiles_label(file)]
        job, _ = await submit_job(
            request, JobRequest(caller.tenant_id, MAP_TILES, inputs, (), labels)
        )
    return json_reply({"job": job.id, "ready": job.status == "successful"})


@router.get("/jobs/{job_id}/tiles")
async def describe_tiles(request: Request, caller: User, job_id: str) -> Response:
    return await tiles.describe_tiles(request, caller, job_id)


@router.get("/jobs/{job_id}/results/tiles/{z:int}/{x:int}/{y:int}")
async def get_tile(
    request: Request, caller: User, job_id: str, z: tiles.Index, x: tiles.Index, y: tiles.Index
) -> Response:
    return await tiles.get_tile(request, caller, job_id, z, x, y)


@router.post("/maps/grid")
async def draw_grid(request: Request, caller: User) -> Response:
    service, inputs = service_of(request), await _grid_inputs(request)
    content = await service.in_thread(preview_grid, service.backend, caller.tenant_id, inputs)
    return Response(content, media_type="application/geo+json")


@router.post("/maps/fit")
async def fit_grid(request: Request, caller: User) -> Response:
    inputs = await _grid_inputs(request)
    outputs, labels = ("summary", "table", "plots"), [str(inputs.get("image", ""))[-200:]]
    order = JobRequest(caller.tenant_id, PLOT_GRID, inputs, outputs, labels)
    job, _ = await submit_job(request, order)
    return json_reply({"job": job.id})


@router.get("/jobs/{job_id}/map/flights")
async def list_flights(request: Request, caller: User, job_id: str) -> Response:
    service, traits = service_of(request), await _trait_map(request, job_id)
    flights = await service.in_thread(traits.flights, service.backend, caller.tenant_id, job_id)
    return json_reply(flights)


@router.get("/jobs/{job_id}/map/outlines")
async def get_outlines(
    request: Request, caller: User, job_id: str, flight: str, tiles_job: str = ""
) -> Response:
    traits, mosaic = await _trait_map(request, job_id), None
    if tiles_job:
        mosaic = await service_of(request).read(tiles.describe_mosaic, caller.tenant_id, tiles_job)
    return await _read(request, traits.outputs["geojson"], partial(traits.outlines, flight, mosaic))


@router.get("/jobs/{job_id}/map/values")
async def get_values(request: Request, _: User, job_id: str, flight: str, trait: str) -> Response:
    traits = await _trait_map(request, job_id)
    return await _read(request, traits.outputs["table"], partial(traits.values, flight, trait))


@router.get("/jobs/{job_id}/map/plot")
async def get_plot(request: Request, _: User, job_id: str, flight: str, plot: str) -> Response:
    traits = await _trait_map(request, job_id)
    return await _read(request, traits.outputs["table"], partial(traits.plot, flight, plot))


async def _trait_map(request: Request, job_id: str) -> TraitMap:
    service, tenant_id = service_of(request), request.scope["tenant_id"]
    return await service.read(TraitMap.of, service.backend.storage, tenant_id, job_id)


async def _read(request: Request, file: File, read: Callable[[], object]) -> Response:
    """A small output is read here, since a child would first have to load the geo libraries."""
    service = service_of(request)
    if file.size <= SMALL_BYTES:
        return json_reply(await service.in_thread(read))
    return json_reply(await service.children.run(read, file.name, file.size))


async def _grid_inputs(request: Request) -> dict[str, Any]:
    texts = texts_of(process_controls(PLOT_GRID).values(), await read_entries(request))
    return dict((await job_requests.body_of_form(request, PLOT_GRID, bodies.Form(texts)))["inputs"])
