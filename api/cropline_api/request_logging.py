"""Middleware that gives each request an id, a log line and metrics, and answers a bug with 500."""

import re
import secrets
import time

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cropline.jobs.problems import plain_problem
from cropline.logs import log, log_fields
from cropline_api.error_handlers import problem_response

REQUESTS = Histogram(
    "cropline_http_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.002, 0.01, 0.05, 0.25, 1, 5, 30),
)
METHODS = {"GET", "HEAD", "POST", "PATCH", "DELETE", "OPTIONS"}
PLAIN_ID = re.compile(rb"[\w.:-]{1,128}")


class RequestLogger:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        given = dict(scope["headers"]).get(b"x-request-id", b"")
        request_id = given.decode() if PLAIN_ID.fullmatch(given) else secrets.token_hex(8)
        scope["request_id"] = request_id
        log_fields.set({"request_id": request_id})
        began, status = time.perf_counter(), 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                ours = [
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
                message["headers"] = [*message["headers"], *ours]
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        except Exception:
            if status:
                raise  # too late for an answer; a broken connection shows that the body is cut
            log.exception("request failed")
            detail = f"A fault in Cropline. The log has the details, under request {request_id}."
            await problem_response(plain_problem(500, detail))(scope, receive, send_with_headers)
        finally:
            _record(scope, status, time.perf_counter() - began)


def _record(scope: Scope, status: int, seconds: float) -> None:
    method = scope["method"] if scope["method"] in METHODS else "other"
    REQUESTS.labels(method, getattr(scope.get("route"), "path", "none"), status).observe(seconds)
    # The query is left out, since it may hold a link's signature.
    fields = {
        "method": scope["method"],
        "path": scope["path"],
        "status": status,
        "seconds": round(seconds, 4),
        "tenant_id": scope.get("tenant_id"),
        "job_id": scope.get("job_id") or scope.get("path_params", {}).get("job_id"),
    }
    log.info("request", extra={"fields": fields})
