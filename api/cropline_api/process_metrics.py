"""The memory and processor time of this API's processes."""

from contextlib import suppress
from functools import partial

import psutil
from prometheus_client import Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily


def process_families(is_one_of_several: bool) -> list[Metric]:
    """With several processes, Prometheus's own collector is off, and its figures come by pid."""
    servers = [psutil.Process()]
    if is_one_of_several:
        siblings = psutil.Process(servers[0].ppid()).children()
        servers = [process for process in siblings if _is_server(process)]
    held = sum(_memory(child) for server in servers for child in _readers(server))
    about = "Resident memory of the processes that read uploads and convert downloads."
    families: dict[str, Metric] = {
        "": GaugeMetricFamily("cropline_readers_memory_bytes", about, held)
    }
    for server in servers if is_one_of_several else ():
        for found in ProcessCollector(pid=partial(int, server.pid), registry=None).collect():
            family = families.setdefault(
                found.name, Metric(found.name, found.documentation, found.type)
            )
            for sample in found.samples:
                family.add_sample(sample.name, {"pid": str(server.pid)}, sample.value)
    return list(families.values())


def _is_server(process: psutil.Process) -> bool:
    return "--multiprocessing-fork" in _words(process)


def _readers(server: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [child for child in server.children() if "cropline.child_process" in _words(child)]
    return []


def _words(process: psutil.Process) -> list[str]:
    with suppress(psutil.Error):
        return process.cmdline()
    return []


def _memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0
