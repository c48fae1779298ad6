"""What the caller's tenant has stored, and its limits."""

from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from cropline.jobs import queries
from cropline.store import tenants
from cropline_api.auth import Authenticated
from cropline_api.replies import json_reply
from cropline_api.schemas import PROBLEMS
from cropline_api.state import service_of

router = APIRouter(tags=["Operations"], responses=PROBLEMS)


@router.get("/usage", response_model=dict[str, Any])
async def get_usage(request: Request, caller: Authenticated) -> Response:
    """Your tenant's stored bytes, its unfinished jobs, and every limit that holds for it."""

    def read(connection: Connection) -> dict[str, Any]:
        used = tenants.usage(connection, caller.tenant_id)
        return {
            "tenant": caller.tenant_name,
            "stored_bytes": vars(used) | {"total": used.total},
            "unfinished_jobs": queries.count_live(connection, caller.tenant_id),
            "limits": dict(caller.limits),
        }

    service = service_of(request)
    return json_reply(await service.in_thread(service.read_here, read))
