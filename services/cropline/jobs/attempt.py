"""One try at one task: run the process's step, and store what it made."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sqlalchemy import select

from cropline.files import File
from cropline.jobs import claims, payloads
from cropline.jobs.backend import Backend
from cropline.jobs.progress_updates import ProgressWriter
from cropline.jobs.references import References
from cropline.prefetching import prefetch
from cropline.processes import steps
from cropline.processes.binding import bind
from cropline.processes.declaration import Model
from cropline.processes.job_outputs import artifacts, finish
from cropline.processes.registry import find_process
from cropline.store import tenants
from cropline.store.catalogue import CatalogueEntry
from cropline.store.object_writer import Destination, ObjectWriter, PendingFile
from cropline.store.objects import StoredFile
from cropline.store.schema import needs, plans, tasks
from cropline.version import VERSION

INLINE_BYTES = 16_000  # a smaller output costs less in its row than as an object

# Records the attempt's result in the database. It may be called again after an outage.
Outcome = Callable[[], None]


@dataclass(frozen=True)
class RoundPlan:
    """What every task of a round needs. It is pickled into the job's row of `plans`."""

    inputs: Model
    round: steps.Round[Any]
    begun_at: float  # the job's progress when the round began


# A cache of one plan, by job and step, since a child usually runs many shards of one round.
_last_plan: dict[tuple[str, int], RoundPlan] = {}


class Attempt:
    def __init__(self, backend: Backend, task: claims.Task) -> None:
        self.backend, self.task = backend, task
        self.job = claims.job_of(backend, task)
        self.process = find_process(self.job.process_id)
        self.progress = ProgressWriter(backend, task, self.job.progress)
        destination = partial(
            Destination, backend.storage, self.job.tenant_id, owner_id=task.job_id
        )
        self._scratch = destination("scratch")
        self._keep = partial(_write, ObjectWriter(destination("results")))
        self.context = steps.Context(
            progress=self.progress,
            keep=self._keep,
            outputs=self.job.outputs,
            keep_for_later=partial(_write, ObjectWriter(self._scratch)),
            free_bytes=self._free_bytes,
        )

    def run(self) -> Outcome:
        with closing(self.progress):
            return self._run()

    def _run(self) -> Outcome:
        if self.task.kind == "start":
            tenants.require_room_for_a_job(self.backend.database, self.job.tenant_id)
            inputs = self._bind()
            return self._advance(inputs, steps.start(self.process, inputs, self.context))
        plan = self._plan()
        if self.task.kind == "shard":
            return self._run_shard(plan)
        # The task is the round's merge.
        _last_plan.clear()
        self.progress(plan.round.until)
        return self._advance(plan.inputs, plan.round.then(self._shard_results(), self.context))

    def _bind(self) -> Model:
        """The job's checked inputs. An image set has the files that it had at submission."""
        references = References(self.backend, self.job.tenant_id)
        if self.process.file_inputs:
            seen = select(needs.c.source_id, needs.c.file_count).filter_by(job_id=self.job.id)
            with self.backend.database.connect() as connection:
                references.uploads = dict(connection.execute(seen).all())
        return bind(self.process, self.job.inputs | (self.job.secret_inputs or {}), references)

    def _plan(self) -> RoundPlan:
        key = (self.job.id, self.job.step)
        if key not in _last_plan:
            _last_plan.clear()
            with self.backend.database.connect() as connection:
                row = connection.execute(select(plans).filter_by(job_id=self.job.id)).first()
            if row is None or row.version != VERSION:
                raise payloads.Lost
            _last_plan[key] = payloads.unpack(row.parcel, self.backend.storage)
        return _last_plan[key]

    def _shard_results(self) -> list[Any]:
        """The results of the round's shards, in order."""
        done = select(tasks.c.parcel).filter_by(job_id=self.job.id, state="done")
        with self.backend.database.connect() as connection:
            packed = connection.scalars(done.order_by(tasks.c.number)).all()
        return list(prefetch(partial(payloads.unpack, storage=self.backend.storage), packed))

    def _run_shard(self, plan: RoundPlan) -> Outcome:
        count = len(plan.round.tasks)
        share = max(plan.round.until - plan.begun_at, 0) / count
        before = plan.begun_at + share * (count - self.job.remaining)

        def progress(fraction: float, message: str = "", /) -> None:
            self.progress(before + share * fraction, message)

        progress(0)
        part = plan.round.tasks[self.task.number](replace(self.context, progress=progress))
        return partial(claims.finish_shard, self.backend, self.task, self._pack(part))

    def _advance(self, inputs: Model, step: steps.Step) -> Outcome:
        """Begin the round that a step has returned, or finish the job with its result."""
        while isinstance(step, steps.Round) and not _needs_dispatch(step):
            step = steps.run_here(step, self.context, self.progress.done)
        if isinstance(step, steps.Round):
            return partial(
                claims.begin_round,
                self.backend,
                self.task,
                payload=self._pack(RoundPlan(inputs, step, self.progress.done)),
                count=len(step.tasks),
                long=step.long,
                message=step.message,
            )
        results = self._store_outputs(finish(self.process, inputs, step, self.job.outputs))
        return partial(claims.finish_job, self.backend, self.task, results)

    def _store_outputs(self, outputs: dict[str, Any]) -> list[CatalogueEntry]:
        # Begin every write before waiting for any.
        writes = [
            (artifact, self._store(artifact.file)) for artifact in artifacts(self.process, outputs)
        ]
        entries = []
        for artifact, file in writes:
            stored = file.stored() if isinstance(file, PendingFile) else file
            entries.append(CatalogueEntry(artifact.output, stored, artifact.info))
        return entries

    def _free_bytes(self) -> float:
        with self.backend.database.connect() as connection:
            return tenants.free_bytes(connection, self.job.tenant_id)

    def _store(self, file: File) -> File:
        if isinstance(file, StoredFile | PendingFile) or file.size <= INLINE_BYTES:
            return file
        return self._keep(file.name, file.read())

    def _pack(self, value: object) -> bytes:
        return payloads.pack(value, self._scratch)


def _needs_dispatch(work: steps.Round[Any]) -> bool:
    """A round of one task runs in place, unless it must wait for its turn in the long lane."""
    return len(work.tasks) >= (1 if work.long else 2)


def _write(writer: ObjectWriter, name: str, content: steps.Content) -> File:
    with steps.as_stream(content) as stream:
        return writer.add(name, stream)
