"""Templates to replies."""

import asyncio
import json
from collections.abc import Collection
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup

from cropline.phrases import counted
from cropline.processes.declaration import Process
from cropline.processes.display_names import in_screen_words
from cropline.processes.registry import processes
from cropline.reports.templating import templates_of
from cropline.store.uploads import title_of
from cropline_api.console import wording
from cropline_api.console_address import PREFIX
from cropline_api.state import base_url


async def page(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    caller = request.scope.get("caller")

    def render() -> str:
        return _environment.get_template(template).render(
            console=console_path(request),
            section=request.scope["path"].removeprefix(PREFIX).strip("/").partition("/")[0],
            signed_in=caller is not None,
            tenant=caller and caller.tenant_name,
            query=dict(request.query_params),
            writable=caller is not None and not caller.read_only,
            **values,
        )

    return HTMLResponse(await asyncio.to_thread(render), status, {"Cache-Control": "no-store"})


def redirect(request: Request, path: str) -> Response:
    """To a path under the console."""
    return RedirectResponse(console_path(request) + path, 303)


def console_path(request: Request) -> str:
    """A proxy may serve us under a path of its own."""
    return urlsplit(base_url(request)).path + PREFIX


def _prose(text: str, process: Process | None = None, users_words: Collection[str] = ()) -> str:
    return in_screen_words(wording.without_ids(text), process, users_words)


def _time(seconds: float) -> Markup:
    """In UTC, until the page's script makes it local."""
    moment = datetime.fromtimestamp(int(seconds), UTC)
    shown = f"{moment:%d %b %Y, %H:%M} UTC"
    return Markup('<time datetime="{}">{}</time>').format(moment.isoformat(), shown)


_environment = templates_of("cropline_api.console")
_environment.filters.update(
    prose=_prose,
    time=_time,
    counted=counted,
    indented=partial(json.dumps, indent=2, ensure_ascii=False),
)
_environment.globals.update(wording=wording, processes=processes, title_of=title_of, zip=zip)
