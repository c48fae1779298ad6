"""A child process that runs jobs with little memory and time to spare."""

import math
import resource
import time

import psutil

SPARE_BYTES = 500_000_000  # half of what one dataset may hold
SPARE_CPU_SECONDS = 20  # only ends a hang: a refusal takes about a hundredth of this


def prepare():
    from cropline.runtime import prepare_numerics

    prepare_numerics()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def refusal(process, inputs):
    """What the user is told: the error, or the warnings of a batch that goes on."""
    from importlib import import_module

    import cropline
    from cropline.errors import BadInput
    from cropline.processes.registry import find_process

    _allow(resource.RLIMIT_DATA, resource.RLIM_INFINITY)
    _allow(resource.RLIMIT_CPU, resource.RLIM_INFINITY)
    import_module(find_process(process).steps)
    _allow(resource.RLIMIT_DATA, psutil.Process().memory_info().data + SPARE_BYTES)
    _allow(resource.RLIMIT_CPU, math.ceil(time.process_time()) + SPARE_CPU_SECONDS)
    try:
        return " ".join(cropline.run(process, outputs=["summary"], **inputs)["summary"]["warnings"])
    except BadInput as error:
        return str(error)


def _allow(kind, amount):
    hard = resource.getrlimit(kind)[1]
    resource.setrlimit(kind, (hard if amount == resource.RLIM_INFINITY else amount, hard))
