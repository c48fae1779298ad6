"""The memory and processor time of this API's processes."""

from contextlib import suppress
from functools import partial

import psutil
from prometheus_client import Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily


def process_families(is_one_of_several: bool) -> list[Metric]:
    """The metrics of the API's processes, and of the children that read files for them.

    With several API processes Prometheus's own collector is off, so its figures are added by pid.
    """
    servers = [psutil.Process()]
    if is_one_of_several:
        siblings = psutil.Process(servers[0].ppid()).children()
        servers = [process for process in siblings if _is_server(process)]
    held = sum(_memory(child) for server in servers for child in _readers(server))
    about = "Resident memory of the processes that read uploads and convert downloads."
    families: list[Metric] = [GaugeMetricFamily("cropline_readers_memory_bytes", about, held)]
    if is_one_of_several:
        families += _by_pid(servers)
    return families


def _by_pid(servers: list[psutil.Process]) -> list[Metric]:
    families: dict[str, Metric] = {}
    for server in servers:
        for found in ProcessCollector(pid=partial(int, server.pid), registry=None).collect():
            family = families.setdefault(
                found.name, Metric(found.name, found.documentation, found.type)
            )
            for sample in found.samples:
                family.add_sample(sample.name, {"pid": str(server.pid)}, sample.value)
    return list(families.values())


def _is_server(process: psutil.Process) -> bool:
    return "--multiprocessing-fork" in _command_line(process)


def _readers(server: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [
            child for child in server.children() if "cropline.child_process" in _command_line(child)
        ]
    return []


def _command_line(process: psutil.Process) -> list[str]:
    with suppress(psutil.Error):
        return process.cmdline()
    return []


def _memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0
