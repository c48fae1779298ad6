"""Health and metrics. They hold nothing of any tenant's, so no key is needed."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from typing import Any

from fastapi import APIRouter, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    REGISTRY,
    CollectorRegistry,
    Metric,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from cropline.errors import Outage
from cropline.jobs import gauges
from cropline.jobs.problems import problem_of
from cropline.logs import log
from cropline.store.database import require_writable
from cropline_api.error_handlers import problem_response
from cropline_api.process_metrics import process_families
from cropline_api.replies import json_reply
from cropline_api.schemas import PROBLEMS
from cropline_api.state import Service, service_of

router = APIRouter(tags=["Operations"], responses=PROBLEMS)

CHECK_SECONDS = 4

# Threads of their own: if one frozen server held all the shared ones, every check would fail.
_checkers = ThreadPoolExecutor(12, "readiness")


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz", response_model=dict[str, Any])
async def readiness(request: Request) -> Response:
    """A 503 names the database or the object store if it fails. Jobs can wait for the broker."""
    state = request.app.state
    # Callers share one round of checks, since anyone may ask and each round writes an object.
    if not hasattr(state, "readiness") or state.readiness.done():
        state.readiness = asyncio.create_task(_check(service_of(request)))
    report = await asyncio.shield(state.readiness)
    failing = [name for name, result in report["checks"].items() if result != "ok"]
    if failing and failing != ["broker"]:
        return problem_response(problem_of(Outage(f"Not usable: {', '.join(failing)}.")) | report)
    return json_reply({"status": "degraded" if failing else "ok"} | report)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """Prometheus metrics."""
    families = await _queue_families(service_of(request))
    registry = REGISTRY
    is_one_of_several = "PROMETHEUS_MULTIPROC_DIR" in os.environ
    if is_one_of_several:
        registry = CollectorRegistry()
        MultiProcessCollector(registry)
    families += process_families(is_one_of_several)
    collector: Any = SimpleNamespace(collect=lambda: families)
    return Response(
        generate_latest(registry) + generate_latest(collector), media_type=CONTENT_TYPE_LATEST
    )


async def _queue_families(service: Service) -> list[Metric]:
    about = "Whether the queue's figures could be read."
    try:
        readings = await service.read(gauges.read)
    except Outage:
        return [GaugeMetricFamily("cropline_database_up", about, 0)]
    families: list[Metric] = [GaugeMetricFamily("cropline_database_up", about, 1)]
    for gauge in readings:
        family = GaugeMetricFamily(f"cropline_{gauge.name}", gauge.help, labels=gauge.labels)
        for *labels, value in gauge.rows:
            family.add_metric(labels, value or 0)
        families.append(family)
    return families


async def _check(service: Service) -> dict[str, Any]:
    report: dict[str, Any] = {}

    def count_slots() -> None:
        with service.backend.database.connect() as connection:
            report["worker_slots"] = gauges.worker_slots(connection)
            require_writable(connection)

    async def outcome(name: str, check: Callable[[], None]) -> str:
        try:
            await asyncio.wait_for(asyncio.wrap_future(_checkers.submit(check)), CHECK_SECONDS)
        except Exception as error:
            log.warning("the %s is not ready: %r", name, error.__cause__ or error)
            return "failing"
        return "ok"

    checks = {
        "database": count_slots,
        "broker": service.publisher.check,
        "storage": service.backend.storage.check,
    }
    outcomes = await asyncio.gather(*(outcome(name, check) for name, check in checks.items()))
    return report | {"checks": dict(zip(checks, outcomes, strict=True))}
