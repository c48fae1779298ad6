"""The FastAPI application."""

import asyncio
import gc
import signal
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from cropline import temporary_files
from cropline.logs import set_up_logs
from cropline.settings import Settings
from cropline.version import VERSION
from cropline_api import assembly, tus
from cropline_api.console.on_demand import console_routes
from cropline_api.error_handlers import handle_errors
from cropline_api.request_logging import RequestLogger
from cropline_api.routes import (
    discovery,
    execution,
    jobs,
    operations,
    results,
    resumable,
    tiles,
    uploads,
    usage,
)
from cropline_api.state import Service

THREADS = 24
# The reply headers that a page from another origin may read.
EXPOSED_HEADERS = [
    "Location",
    "ETag",
    "Retry-After",
    "Content-Disposition",
    "X-Request-ID",
    "Accept-Ranges",
    "Content-Range",
    *tus.HEADERS,
]
# Routes are tried in order, so the busiest come first.
ROUTERS = [
    jobs.router,
    execution.router,
    tiles.router,
    results.router,
    uploads.datasets,
    uploads.images,
    resumable.router,
    usage.router,
    discovery.router,
    operations.router,
]


def create_app() -> FastAPI:
    settings = Settings()
    app = FastAPIOffline(
        title=discovery.TITLE,
        description=discovery.DESCRIPTION,
        version=VERSION,
        lifespan=_lifespan,
        redoc_url=None,
        static_url="/docs/static",
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings = settings
    for router in ROUTERS:
        app.include_router(router)
    app.router.routes.extend(console_routes())
    app.openapi = cache(  # type: ignore[method-assign]
        lambda: execution.with_request_bodies(FastAPI.openapi(app))
    )
    handle_errors(app)
    app.add_middleware(RequestLogger)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "HEAD", "POST", "PATCH", "DELETE"],
            allow_headers=["*"],
            expose_headers=EXPOSED_HEADERS,
        )
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    set_up_logs(app.state.settings.log_level)
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
    service = app.state.service = Service(app.state.settings)
    for number in (signal.SIGTERM, signal.SIGINT):
        _end_waits_on(number, service)
    gc.freeze()  # what imports made is never garbage, so collections need not walk it
    taking_over = asyncio.create_task(assembly.take_over_abandoned(service))
    yield
    taking_over.cancel()
    temporary_files.remove_own()


def _end_waits_on(number: int, service: Service) -> None:
    """The server waits for open requests before it stops, and long polls would hold it up."""
    server_handler: Any = signal.getsignal(number)

    def handler(*args: Any) -> None:
        service.watcher.closing = True
        server_handler(*args)

    signal.signal(number, handler)
