"""Authentication. No route declares a body to FastAPI, so this runs before any body is read."""

from contextlib import suppress
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPBearer

from cropline.errors import Outage
from cropline.store.keys import Caller
from cropline_api import signing
from cropline_api.fair_slots import current_tenant
from cropline_api.parameters import refuse_unknown_parameters
from cropline_api.state import service_of


class _Bearer(HTTPBearer):
    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        caller = admit(request, await _identify(request))
        refuse_unknown_parameters(request)
        return caller


def admit(request: Request, caller: Caller) -> Caller:
    """Attach the caller to the request, and check its request rate and its right to write."""
    request.scope.update(caller=caller, tenant_id=caller.tenant_id)
    current_tenant.set(caller.tenant_id)
    service_of(request).quotas.admit_request(caller)
    if caller.read_only and request.method != "GET":
        raise HTTPException(403, "This key is read-only. Use one made without --read-only.")
    return caller


async def _identify(request: Request) -> Caller:
    key_cache = service_of(request).key_cache
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        if caller := await key_cache.by_key(key.strip()):
            return caller
        raise _refusal("The key is unknown or revoked. `cropline keys create` makes a new one.")
    query = request.query_params
    if "signature" not in query or request.method != "GET":
        raise _refusal("Send a key in the header 'Authorization: Bearer KEY'.")
    caller = await key_cache.by_id(query.get("signer", ""))
    path = request.scope["path"]
    if caller and signing.is_valid(caller, path, query.get("expires", ""), query["signature"]):
        return caller
    raise _refusal("The link has expired, or is not for this address. Ask for a new one.")


async def is_revoked(request: Request) -> bool:
    """Whether the key has been revoked since the request began, for replies that take long."""
    caller: Caller = request.scope["caller"]
    with suppress(Outage):  # without the database, the reply can reveal nothing new either
        current = await service_of(request).key_cache.by_id(caller.key_id)
        return current is None or current.link_secret != caller.link_secret
    return False


async def refuse_if_revoked(request: Request) -> None:
    if await is_revoked(request):
        raise _refusal("The key was revoked while this request waited.")


def _refusal(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


Authenticated = Annotated[Caller, Depends(_Bearer(scheme_name="key", description="An API key."))]
