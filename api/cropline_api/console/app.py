"""The console's routes behind one guard, with errors as pages."""

from pathlib import Path
from urllib.parse import urlencode, urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.staticfiles import StaticFiles
from pydantic_core import from_json
from starlette.datastructures import MutableHeaders
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cropline_api import error_handlers
from cropline_api.console import pages, sessions
from cropline_api.console.routes import access, jobs, maps, processes, resumable, uploads
from cropline_api.console_address import PREFIX

# For every reply that does not set its own.
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; frame-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    # No other origin may show a figure in an <img>, although its request carries the cookie.
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, a browser would hide the Origin of our own forms.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


def create_console() -> ASGIApp:
    router = APIRouter(dependencies=[Depends(sessions.refuse_other_origins)])
    for part in (maps, jobs, processes, uploads, resumable, access):
        router.include_router(part.router, prefix=PREFIX)
    router.mount(f"{PREFIX}/static", StaticFiles(directory=Path(__file__).parent / "static"))
    routes = ExceptionMiddleware(router, dict.fromkeys(error_handlers.EXPECTED, _explain))

    async def console(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await routes(scope, receive, with_headers)

    return console


async def _explain(request: Request, error: Exception) -> Response:
    """A page for a person, and the API's problem document for our scripts."""
    reply = await error_handlers.respond(request, error)
    front_door = request.scope["path"].rstrip("/") == PREFIX
    if "text/html" not in request.headers.get("accept", "") and not front_door:
        return reply
    if reply.status_code == 401:
        here = str(request.url) if request.method == "GET" else request.headers.get("referer", "")
        address = urlsplit(here)
        back = f"{address.path.partition(PREFIX)[2]}?{address.query}".rstrip("?")
        return pages.redirect(
            request, f"/sign-in?{urlencode({'next': back})}" if back else "/sign-in"
        )
    problem = from_json(bytes(reply.body))
    if reply.status_code in (404, 405) and problem["type"] == "about:blank":
        problem["detail"] = "There is no page at this address."
    elif reply.status_code == 404 and " Use the " in problem["detail"]:
        problem["detail"] = "This job or upload was deleted, has expired, or is another tenant's."
    return await pages.page(request, "problem.html", reply.status_code, problem=problem)
