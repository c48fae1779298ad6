"""Turn every error into a problem document."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from cropline.errors import BadInput, CroplineError, Outage
from cropline.jobs.problems import plain_problem, problem_of
from cropline.logs import log
from cropline_api import tus

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER = {429: "1", 503: "2"}
EXPECTED = (CroplineError, HTTPException, RequestValidationError, ClientDisconnect)
DISCARDED_BYTES = 64 * 2**20  # a refused body up to this size is read, so the sender sees why


def problem_response(problem: dict[str, Any], headers: Mapping[str, str] | None = None) -> Response:
    response = Response(to_json(problem), problem["status"], headers, MEDIA_TYPE)
    if problem["status"] in RETRY_AFTER:
        response.headers["Retry-After"] = RETRY_AFTER[problem["status"]]
    return response


def handle_errors(app: FastAPI) -> None:
    for kind in EXPECTED:
        app.add_exception_handler(kind, respond)


async def respond(request: Request, error: Exception) -> Response:
    if isinstance(error, Outage):
        log.warning("an outage: %s", error.__cause__ or error)
    response = problem_response(_problem(request, error), getattr(error, "headers", None))
    if request.scope["path"].startswith("/uploads"):
        response.headers["Tus-Resumable"] = tus.VERSION
    is_long = int(request.headers.get("content-length", 0)) > DISCARDED_BYTES
    may_be_endless = response.status_code == 413 and "transfer-encoding" in request.headers
    if is_long or may_be_endless:
        response.headers["Connection"] = "close"
    return response


def _problem(request: Request, error: Exception) -> dict[str, Any]:
    if isinstance(error, CroplineError):
        return problem_of(error)
    if isinstance(error, RequestValidationError):
        causes = (f"'{detail['loc'][1]}': {detail['msg']}." for detail in error.errors())
        return problem_of(BadInput(" ".join(causes)))
    if not isinstance(error, HTTPException):
        return plain_problem(400, "The request broke off before its end. Nothing of it was kept.")
    if error.status_code in (404, 405):
        route = f"{request.method} {request.scope['path']}"
        return plain_problem(error.status_code, f"There is no route {route}. See /docs.")
    return plain_problem(error.status_code, error.detail)
