"""Who is signed in. The cookie is a signed link to the console, so nothing is stored for it."""

from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

from fastapi import Depends, HTTPException, Request, Response

from cropline.store.keys import Caller
from cropline_api import auth, signing
from cropline_api.console_address import PREFIX
from cropline_api.state import base_url, service_of

LIFETIME_SECONDS = 12 * 3600


def begin(request: Request, response: Response, caller: Caller) -> None:
    ticket = signing.sign(caller, PREFIX, LIFETIME_SECONDS).partition("?")[2]
    response.set_cookie(value=ticket, max_age=LIFETIME_SECONDS, **_cookie(request))


def end(request: Request, response: Response) -> None:
    response.delete_cookie(**_cookie(request))


async def refuse_other_origins(request: Request) -> None:
    """SameSite is not enough: another port or subdomain is the same site, and sends the cookie."""
    if request.method == "GET":
        return
    if site := request.headers.get("sec-fetch-site"):
        ours = site == "same-origin"
    else:  # browsers send that header only to localhost and over HTTPS
        hosts = {request.headers.get("host"), urlsplit(base_url(request)).netloc}
        ours = request.headers.get("origin", "").partition("://")[2] in hosts - {""}
    if not ours:
        raise HTTPException(403, "This came from a page outside the console, so nothing was done.")


async def _signed_in(request: Request) -> Caller:
    ticket = dict(parse_qsl(request.cookies.get(_cookie(request)["key"], "")))
    caller = (
        await service_of(request).key_cache.by_id(ticket["signer"]) if "signer" in ticket else None
    )
    expires, signature = ticket.get("expires", ""), ticket.get("signature", "")
    if not (caller and signing.is_valid(caller, PREFIX, expires, signature)):
        raise HTTPException(401, "You are signed out. Sign in again in another tab, then retry.")
    return auth.admit(request, caller)


def _cookie(request: Request) -> dict[str, Any]:
    address = urlsplit(base_url(request))
    secure = address.scheme == "https"
    # Cookies ignore ports, and two deployments on one host must not sign each other out.
    port = address.netloc.rpartition(":")[2]
    name = f"cropline-{port}" if port.isdecimal() else "cropline"
    return {
        # The prefix keeps a neighbouring subdomain from setting it, and needs the path "/".
        "key": f"__Host-{name}" if secure else name,
        "path": "/" if secure else address.path + PREFIX,
        "secure": secure,
        "httponly": True,
        "samesite": "lax",
    }


User = Annotated[Caller, Depends(_signed_in)]
