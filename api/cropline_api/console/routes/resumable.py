"""Resumable uploads for the console's scripts, which have a session and no key."""

from fastapi import APIRouter, Request, Response

from cropline_api.console.sessions import User
from cropline_api.routes import resumable as api

router = APIRouter(prefix="/uploads")


@router.post("")
async def begin_upload(request: Request, caller: User) -> Response:
    return await api.begin_upload(request, caller)


@router.get("/{upload_id}")
async def get_upload(request: Request, caller: User, upload_id: str) -> Response:
    return await api.get_upload(request, caller, upload_id)


@router.patch("/{upload_id}")
async def append_to_upload(request: Request, caller: User, upload_id: str) -> Response:
    return await api.append_to_upload(request, caller, upload_id)
