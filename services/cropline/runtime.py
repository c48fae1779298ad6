"""How a process of ours is set up, before it imports the numerical libraries."""

import gc
import os
import tempfile
from pathlib import Path

THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)

_is_own_interpreter = False


def claim_interpreter() -> None:
    """Declare that only Cropline runs here, as in a worker or a command, but not in a notebook."""
    global _is_own_interpreter
    _is_own_interpreter = True


def is_own_interpreter() -> bool:
    """Whether a library's global state may be changed without surprising anyone else's code."""
    return _is_own_interpreter


def prepare_numerics() -> None:
    """One thread for each library, and a lasting place for compiled code."""
    # Workers run one process per core, and results differ in their last digits between counts.
    os.environ.update(dict.fromkeys(THREAD_COUNTS, "1"))
    os.environ.setdefault("GDAL_CACHEMAX", "64")  # megabytes; the default is 5% of memory
    os.environ.setdefault("MPLCONFIGDIR", str(cache_folder() / "matplotlib"))
    share_compiled_code()


def share_compiled_code() -> None:
    """Have the library and the service find each other's compiled code.

    Both use numba's own place for it, unless the environment names another.
    """
    if folder := os.environ.get("CROPLINE_CACHE_DIR"):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(folder) / "numba"))
    if processor := os.environ.get("CROPLINE_CPU"):
        # Code compiled for a named processor is found again on any machine that has its features.
        os.environ.update(NUMBA_CPU_NAME=processor, NUMBA_CPU_FEATURES="")


def collect_less_often() -> None:
    """At Python's own threshold, looking for garbage is a fifth of the time that imports take."""
    gc.set_threshold(20_000)


def cache_folder() -> Path:
    """For what is slow to make again. It lies outside the data folder, so a new one finds it."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("CROPLINE_CACHE_DIR") or user_cache / "cropline")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        # A read-only home. The cache holds code, so a guessable shared path would not be safe.
        folder = Path(tempfile.mkdtemp(prefix="cropline-cache-"))
        os.environ["CROPLINE_CACHE_DIR"] = str(folder)
    return folder
