"""The client's requests: retried through outages, with problem documents raised as errors."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from cropline import errors

ERRORS: dict[int, type[errors.CroplineError]] = {
    400: errors.BadInput,
    401: errors.BadInput,
    403: errors.BadInput,
    404: errors.NotFound,
    408: errors.Outage,
    409: errors.Conflict,
    410: errors.LostFile,
    413: errors.TooLarge,
    415: errors.BadInput,
    422: errors.BadInput,
    429: errors.TooBusy,
    502: errors.Outage,
    503: errors.Outage,
    504: errors.Outage,
}


class Transport:
    def __init__(self, url: str, key: str | None, patience: float) -> None:
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(600, connect=10),
            # Plain HTTP needs no certificates, which are slow to load, and a local one no proxy.
            verify=httpx.create_ssl_context() if url.startswith("https") else False,
            trust_env=not is_local(url),
        )
        self._patience = patience
        self._answered = False

    def json(self, method: str, path: str, **options: Any) -> Any:
        with self.stream(method, path, **options) as response:
            return response.json() if response.read() else None

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        response = self._send(method, path, options)
        try:
            yield response
        except httpx.TransportError as error:
            raise errors.Outage(f"The reply to {path} broke off ({error}). Try again.") from error
        finally:
            response.close()

    def _send(self, method: str, path: str, options: dict[str, Any]) -> httpx.Response:
        deadline, delay = time.monotonic() + self._patience, 0.1
        while True:
            try:
                response = self.http.send(
                    self.http.build_request(method, path, **options), stream=True
                )
                self._answered = True
                if not response.is_error:
                    return response
                error = _error_of(response)
                if (asked := response.headers.get("retry-after", "")).isdigit():
                    delay = float(asked)
            except httpx.TransportError as cause:
                error = errors.Outage(f"Nothing answers at {self.http.base_url} ({cause}).")
            # An address that has never answered is more likely wrong than away.
            passing = self._answered and isinstance(error, errors.Outage | errors.TooBusy)
            if not passing or time.monotonic() + delay > deadline:
                raise error
            time.sleep(delay)
            delay = min(delay * 2, 5)


def is_local(url: str) -> bool:
    return httpx.URL(url).host in ("127.0.0.1", "localhost", "::1")


def _error_of(response: httpx.Response) -> errors.CroplineError:
    response.read()
    is_problem = response.headers.get("content-type") == "application/problem+json"
    problem = response.json() if is_problem else {}
    plain = {"detail": f"{response.url} answered {response.status_code}."}
    return error_of_problem(plain | problem | {"status": response.status_code})


def error_of_problem(problem: dict[str, Any]) -> errors.CroplineError:
    if question := problem.get("question"):
        return errors.AmbiguousInput(problem["detail"], errors.Question.from_document(question))
    return ERRORS.get(problem["status"], errors.CroplineError)(problem["detail"])
