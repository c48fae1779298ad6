"""Send the webhook calls that are due, signed as Standard Webhooks, outside any job's slot."""

import asyncio
import base64
import hmac
import threading
import time
from collections import Counter
from contextlib import suppress
from http import HTTPStatus

import httpx

from cropline.addresses import (
    AddressGuard,
    Resolve,
    parse_url,
    pinned_request,
    resolve_by_dns,
    tls_context,
)
from cropline.errors import BadInput, Outage, about_input
from cropline.jobs import webhook_outbox
from cropline.jobs.backend import Backend
from cropline.logs import log
from cropline.settings import Settings
from cropline.store.database import Record

TICK_SECONDS = 0.2
TIMEOUT_SECONDS = 15
CALLS_AT_ONCE = 64
CALLS_AT_ONCE_PER_TENANT = 8  # so that one tenant's dead endpoint holds up nobody else


def permitted_target(
    subscriber: str, settings: Settings, resolve: Resolve = resolve_by_dns
) -> tuple[httpx.URL, list[str]]:
    """A subscriber's address, and the network addresses at which it may be called."""
    if not (url := parse_url(subscriber)):
        raise BadInput(f"The subscriber {subscriber!r:.200} is not an http or https address.")
    guard = AddressGuard(settings.webhook_networks, "CROPLINE_WEBHOOK_NETWORKS", resolve)
    with about_input("subscriber"):
        return url, guard.permitted_addresses(url)


class WebhookSender:
    def __init__(self, backend: Backend, resolve: Resolve = resolve_by_dns) -> None:
        self._backend, self._resolve = backend, resolve
        self._calls: dict[threading.Thread, str] = {}  # the tenant of each call under way

    def tick(self) -> None:
        """Start a thread for each due call, within the limits, until none is left."""
        while True:
            self._calls = {call: tenant for call, tenant in self._calls.items() if call.is_alive()}
            counts = Counter(self._calls.values())
            busy = [tenant for tenant, n in counts.items() if n >= CALLS_AT_ONCE_PER_TENANT]
            full = len(self._calls) >= CALLS_AT_ONCE
            if not full and (due := webhook_outbox.take_due(self._backend.database, busy)):
                delivery, secrets = due
                call = threading.Thread(target=self.deliver, args=(delivery, secrets), daemon=True)
                self._calls[call] = delivery.tenant_id
                call.start()
            elif full or busy:
                time.sleep(0.02)
            else:
                return

    def deliver(self, delivery: Record, secrets: list[str]) -> None:
        try:
            url, addresses = permitted_target(delivery.url, self._backend.settings, self._resolve)
            post = _post(url, addresses, delivery.body, _signature_headers(delivery, secrets))
            # httpx times each read apart, so a trickling server could hold a call for ever.
            status = asyncio.run(asyncio.wait_for(post, TIMEOUT_SECONDS))
            finished = 200 <= status < 300 or status == HTTPStatus.GONE
            outcome = f"status {status}"
        except BadInput as error:
            finished, outcome = True, str(error)
        except Exception as error:  # whatever the cause, the attempt must be counted
            finished, outcome = False, type(error).__name__
        fields = {"job_id": delivery.job_id, "attempt": delivery.attempts, "outcome": outcome}
        log.info("webhook called", extra={"fields": fields})
        with suppress(Outage):  # the reservation lapses, and the call is made again
            webhook_outbox.settle(self._backend.database, delivery, finished)


def _signature_headers(delivery: Record, secrets: list[str]) -> dict[str, str]:
    now = str(int(time.time()))
    message = f"{delivery.id}.{now}.{delivery.body}".encode()
    keys = [base64.b64decode(secret.removeprefix("whsec_")) for secret in secrets]
    digests = [hmac.digest(key, message, "sha256") for key in keys]
    signature = " ".join(f"v1,{base64.b64encode(digest).decode()}" for digest in digests)
    return {"webhook-id": delivery.id, "webhook-timestamp": now, "webhook-signature": signature}


async def _post(url: httpx.URL, addresses: list[str], body: str, headers: dict[str, str]) -> int:
    headers |= {"Content-Type": "application/json"}
    async with httpx.AsyncClient(
        verify=tls_context(), trust_env=False, timeout=httpx.Timeout(None, connect=5)
    ) as client:
        for address in addresses:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                request = pinned_request(url, address, headers)
                async with client.stream("POST", content=body, **request) as response:
                    return response.status_code
    raise ConnectionError
