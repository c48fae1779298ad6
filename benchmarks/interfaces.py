"""One case through each way that users call it. Every output is made, and fetched or saved."""

import json
import pickle
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from benchmarks.case import Case, Rival
from benchmarks.harness import peer_python
from benchmarks.memory import Peak
from benchmarks.timed import run_process
from cropline.runtime import THREAD_COUNTS
from tests.support.deployments import COMMAND, ROOT, Deployment, clean_environment
from tests.support.servers import wait_until


@dataclass(frozen=True)
class Timing:
    cold: float  # seconds
    warm: float | None
    megabytes: float
    # A part of `warm`: in the library, the outputs that the peer makes; over HTTP, the job alone.
    part: float | None = None


@dataclass(frozen=True)
class Run:
    process_id: str
    case: Case
    folder: Path
    repeats: int  # warm calls, of which the quickest counts
    empty_caches: bool = False  # as just after installing

    def environment(self) -> dict[str, str]:
        environment = _as_users_have_it() | self.case.environment
        if not self.empty_caches:
            return environment
        empty = tempfile.mkdtemp(dir=self.folder)
        caches = ("CROPLINE_CACHE_DIR", "NUMBA_CACHE_DIR", "MPLCONFIGDIR")
        return environment | dict.fromkeys(caches, empty)


def through_library(run: Run) -> Timing:
    """Cold is a new interpreter's first call, with its imports."""
    call = partial(run_process, run.process_id, run.case.inputs)
    calls = [call, *[call, partial(call, run.case.compared)] * run.repeats]
    seconds, megabytes = _timed(calls, sys.executable, run.environment())
    warm, part = (min(seconds[first::2], default=None) for first in (1, 2))
    return Timing(seconds[0], warm, megabytes, part)


def through_http(run: Run) -> Timing:
    """Upload, job and downloads, with tables as Parquet. Cold is a new service's first job."""
    with _service(run) as service:

        def job_times() -> tuple[float, float]:
            began = time.perf_counter()
            job = service.client.run(run.process_id, inputs=run.case.inputs)
            job.save(service.folder / "out", tables="parquet")
            ends = [datetime.fromisoformat(job.document[end]) for end in ("created", "finished")]
            return time.perf_counter() - began, (ends[1] - ends[0]).total_seconds()

        wait_until(lambda: service.http.get("/readyz").json().get("worker_slots"))
        with Peak(service.api.pid) as peak:
            cold = job_times()[0]
            warm, job = min((job_times() for _ in range(run.repeats)), default=(None, None))
    return Timing(cold, warm, peak.megabytes, job)


def through_cli(run: Run) -> Timing:
    """Tables are saved as CSV. Cold uses no service. Warm has `--url`."""
    words = ["run", run.process_id, f"--out={run.folder / 'out'}"]
    for name, value in run.case.inputs.items():
        words.append(f"--{name}={value if isinstance(value, str | Path) else json.dumps(value)}")
    cold, megabytes = _command(words, run.environment())
    if run.repeats < 2:  # on a long job, it would only repeat the time through HTTP
        return Timing(cold, None, megabytes)
    with _service(run) as service:
        words += [f"--url={service.url}", f"--key={service.key}"]
        service.client.run(run.process_id, inputs=run.case.inputs)
        return Timing(
            cold,
            min(_command(words, run.environment())[0] for _ in range(run.repeats)),
            megabytes,
        )


def of_rival(rival: Rival, repeats: int) -> Timing:
    python = peer_python(rival.environment) if rival.environment else sys.executable
    seconds, megabytes = _timed([rival.call] * repeats, python, _as_users_have_it())
    return Timing(seconds[0] / rival.share, min(seconds) / rival.share, megabytes)


def _as_users_have_it() -> dict[str, str]:
    """Every library may use every core. The service's workers limit themselves."""
    return {name: value for name, value in clean_environment().items() if name not in THREAD_COUNTS}


def _service(run: Run) -> Deployment:
    service = Deployment(tempfile.mkdtemp(dir=run.folder), extra_processes="")
    for name in THREAD_COUNTS:
        del service.environment[name]
    service.environment |= run.environment()
    return service


def _timed(calls: list[partial], python: Path | str, environment: dict[str, str]):
    with tempfile.NamedTemporaryFile() as file:
        file.write(pickle.dumps(calls))
        file.flush()
        with (
            subprocess.Popen(
                [python, "-m", "benchmarks.timed", file.name],
                cwd=ROOT,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            ) as child,
            Peak(child.pid) as peak,
        ):
            seconds = [float(word) for word in child.stdout.readline().split()]
    assert len(seconds) == len(calls), f"{calls[0].func.__name__} failed"
    return seconds, peak.megabytes


def _command(words: list[str], environment: dict[str, str]) -> tuple[float, float]:
    began = time.perf_counter()
    child = subprocess.Popen(
        [*COMMAND, *words],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    with Peak(child.pid) as peak:
        printed = child.communicate()[0]
        seconds = time.perf_counter() - began
    assert child.returncode == 0, printed
    return seconds, peak.megabytes
