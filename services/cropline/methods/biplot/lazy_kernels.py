"""Import a library without compiling the numba kernels that we never call.

A kernel declared with its signatures is compiled as its module loads. umap-learn and pynndescent
have over fifty, which take half a minute with an empty cache, and the map uses none of them.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numba
from numba.core import sigutils, typeinfer
from numba.core.compiler_lock import global_compiler_lock

from cropline.runtime import is_own_interpreter


@contextmanager
def compiling_on_first_use() -> Iterator[None]:
    """Within this block, kernels declared with `numba.njit` are compiled on their first call.

    They then get exactly their declared signatures. This replaces `numba.njit` for the whole
    interpreter, so it does nothing in one that is not Cropline's own, such as a notebook's.
    """
    if not is_own_interpreter():
        yield
        return
    njit = numba.njit

    def declare(*arguments: Any, **options: Any) -> Any:
        first = arguments[0] if arguments else None
        signatures = [first] if sigutils.is_signature(first) else first
        if not isinstance(signatures, list):
            return njit(*arguments, **options)
        return partial(_lazy_kernel, njit(**options), signatures)

    numba.njit = declare
    try:
        yield
    finally:
        numba.njit = njit


def _lazy_kernel(decorate: Callable[..., Any], signatures: list[Any], function: Any) -> Any:
    kernel = decorate(function)

    def compile_declared(wanted: Any) -> Any:
        with global_compiler_lock:
            if vars(kernel).pop("compile", None):  # true on the first call only
                with typeinfer.register_dispatcher(kernel):  # it may call itself
                    for signature in signatures:
                        kernel.compile(signature)
                kernel.disable_compile()
        return kernel  # which numba now calls again, to choose among them

    if numba.extending.is_jitted(kernel):  # not with NUMBA_DISABLE_JIT
        vars(kernel)["compile"] = compile_declared
    return kernel
