"""Signing in and out."""

from fastapi import APIRouter, Request, Response

from cropline_api.console import pages, sessions
from cropline_api.console.posted_forms import read_entries
from cropline_api.state import service_of

router = APIRouter()


@router.get("/sign-in")
async def sign_in_page(request: Request) -> Response:
    return await pages.page(request, "sign_in.html", refused=False)


@router.post("/sign-in")
async def sign_in(request: Request, next: str = "") -> Response:
    key = "".join((await read_entries(request)).get("key", ())).strip()
    caller = await service_of(request).key_cache.by_key(key)
    if not caller:
        return await pages.page(request, "sign_in.html", 403, refused=True)
    response = pages.redirect(request, next if next.startswith("/") and ".." not in next else "")
    sessions.begin(request, response, caller)
    return response


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    response = pages.redirect(request, "/sign-in")
    sessions.end(request, response)
    return response
