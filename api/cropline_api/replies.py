"""JSON replies, with validators for those that dashboards poll."""

import hashlib
import re
from typing import Any

from fastapi import Request, Response
from pydantic_core import to_json

from cropline_api.state import base_url

LONGEST_WAIT = 600
WAIT = re.compile(r"\bwait\s*=\s*\"?([0-9]{1,9})", re.IGNORECASE)
REVALIDATE = "private, no-cache"


def json_reply(document: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(to_json(document), status, headers, "application/json")


def polled_reply(request: Request, document: Any) -> Response:
    """JSON with an ETag, or a 304 if the caller has it already."""
    body = to_json(document)
    headers = validators(body)
    return unchanged(request, headers) or Response(body, 200, headers, "application/json")


def validators(content: bytes) -> dict[str, str]:
    tag = hashlib.blake2b(content, digest_size=12).hexdigest()
    return {"ETag": f'"{tag}"', "Cache-Control": REVALIDATE}


def unchanged(request: Request, headers: dict[str, str]) -> Response | None:
    """A 304 if the request names the ETag in `headers`, and otherwise None."""
    if headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return None


def wait_seconds(request: Request) -> int:
    """How long the header `Prefer: wait=N` asks to wait."""
    found = WAIT.search(",".join(request.headers.getlist("prefer")))
    return min(int(found[1]), LONGEST_WAIT) if found else 0


def page_links(request: Request, cursor: str | None) -> list[dict[str, str]]:
    pages = {"self": request.url}
    if cursor:
        pages["next"] = request.url.include_query_params(cursor=cursor)
    base = base_url(request)
    return [
        {
            "href": f"{base}{url.path}?{url.query}".rstrip("?"),
            "rel": rel,
            "type": "application/json",
        }
        for rel, url in pages.items()
    ]
