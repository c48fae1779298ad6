"""Fair dispatch: tasks wait in the database, and only a small window of them is on the queue.

A lane is a line of waiting tasks, ordered by their `turn`. Each tenant has one lane for new jobs
("start") and one for shards ("shard"), so a new job waits behind neither a long job nor another
tenant's backlog. Every claim refills its lane's window, so idle workers fill up at once. Tasks that
cannot be split share one lane among all tenants ("long"), which leaves a slot free for the rest.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Literal

from sqlalchemy import Connection, Update, bindparam, case, func, insert, literal, select, update

from cropline.errors import Outage
from cropline.jobs.backend import Backend
from cropline.store.database import NOW, Query, advisory_lock
from cropline.store.schema import tasks, workers
from cropline.version import VERSION

Lane = Literal["start", "shard", "long"]
Kind = Literal["start", "shard", "merge"]

WINDOW = 1  # a new job waits behind this many of each other tenant's tasks, in each lane
FIRST_REPUBLISH_SECONDS = 2.0
LAST_REPUBLISH_SECONDS = 10.0

# RETURNING makes SQLAlchemy send many rows as one statement.
ADD = (
    insert(tasks)
    .values(state="waiting", due=0, publishes=0, epoch=0, failures=0)
    .returning(tasks.c.number)
)


def add_starts(
    connection: Connection, jobs: Sequence[tuple[str, str]], step: int = 0, release: str = VERSION
) -> None:
    """Add the first task of each (tenant id, job id). Call `try_refill` after the commit."""
    rows = [
        _row(tenant_id, job_id, step, kind="start", lane="start") | {"release": release}
        for tenant_id, job_id in jobs
    ]
    if rows:
        connection.execute(ADD, rows)


def add_tasks(
    connection: Connection,
    tenant_id: str,
    job_id: str,
    step: int,
    kind: Kind,
    lane: Lane,
    count: int = 1,
) -> None:
    """Add tasks that take turns with the others in their lane. `try_refill` after the commit."""
    first = _first_turn(connection, tenant_id, lane)
    rows = [
        _row(tenant_id, job_id, step, kind, lane, number=n, turn=first + n) for n in range(count)
    ]
    connection.execute(ADD, rows)


def refill(backend: Backend, tenant_id: str, lane: str) -> None:
    """Move waiting tasks to the queue, as far as the lane has room.

    This runs after the change that made room or added work has committed: of two changes at once,
    the later refill then sees both.
    """
    if lane == "long":
        with backend.database.transaction() as connection:
            advisory_lock(connection, "long lane")
            queued = connection.execute(FILL_LONG_LANE).all()
    else:
        values = {"tenant": tenant_id, "its_lane": lane}
        with backend.database.connect() as connection:
            queued = connection.execute(FILL_WINDOW, values).all()
    backend.publish(queued)


def try_refill(backend: Backend, tenant_id: str, lane: str) -> None:
    """Refill after a commit.

    An outage is not raised, since the commit stands and the sweeper will refill.
    """
    with suppress(Outage):
        refill(backend, tenant_id, lane)


def refill_all(backend: Backend) -> None:
    query = select(tasks.c.tenant_id, tasks.c.lane).where(*READY).distinct()
    with backend.database.connect() as connection:
        lanes = connection.execute(query).all()
    for tenant_id, lane in lanes:
        refill(backend, tenant_id, lane)


def republish(backend: Backend) -> None:
    """Publish again what nobody has claimed, in case the broker lost it. Doubles do no harm."""
    delay = FIRST_REPUBLISH_SECONDS * (tasks.c.publishes + 1)
    again = update_skipping_locked(tasks.c.state == "queued", tasks.c.due < NOW)
    again = again.values(
        publishes=tasks.c.publishes + 1,
        due=NOW + case((delay < LAST_REPUBLISH_SECONDS, delay), else_=LAST_REPUBLISH_SECONDS),
    )
    with backend.database.connect() as connection:
        queued = connection.execute(again.returning(tasks.c.id, tasks.c.release)).all()
    backend.publish(queued)


def update_skipping_locked(*conditions: Any) -> Update:
    """An UPDATE of the matching tasks that skips those whose rows are locked.

    It suits writes that are repeated anyway. Waiting for one row while holding another can
    deadlock.
    """
    free = select(tasks.c.id).where(*conditions).with_for_update(skip_locked=True).correlate(None)
    return update(tasks).where(tasks.c.id.in_(free))


def _row(
    tenant_id: str, job_id: str, step: int, kind: Kind, lane: Lane, number: int = 0, turn: int = 0
) -> dict[str, Any]:
    return {
        "id": f"{job_id}.{step}.{kind}.{number}",
        "job_id": job_id,
        "tenant_id": tenant_id,
        "kind": kind,
        "lane": lane,
        "number": number,
        "turn": turn,
        "release": VERSION,
    }


def _first_turn(connection: Connection, tenant_id: str, lane: Lane) -> int:
    """The turn of the first of some new tasks. The others follow it, one a turn."""
    waiting = (tasks.c.state == "waiting", tasks.c.lane == lane)
    own = (*waiting, tasks.c.tenant_id == tenant_id)
    if lane == "shard":
        # Start at the next turn, so that a stream of new shards cannot starve older ones.
        return (connection.scalar(select(func.min(tasks.c.turn)).where(*own)) or 0) + 1
    # In the shared lane tenants take turns: a task goes behind its own tenant's, or else next.
    last = connection.scalar(select(func.max(tasks.c.turn)).where(*own))
    front = connection.scalar(select(func.min(tasks.c.turn)).where(*waiting))
    return (front or 0) + 1 if last is None else last + 1


def _next_tasks(in_lane: Iterable[Any], count: Any) -> Query:
    """The ids of the first `count` tasks that are ready, in the lane that the conditions choose."""
    chosen = select(tasks.c.id).where(*in_lane, *READY).order_by(tasks.c.turn, tasks.c.id)
    # Concurrent callers skip each other's rows. Materialising makes the choice only once.
    chosen = chosen.limit(count).with_for_update(skip_locked=True)
    return chosen.cte("chosen", nesting=True).prefix_with("MATERIALIZED").select()


def _fill(in_lane: Iterable[Any], taking_room: Any, size: Any) -> Update:
    """An UPDATE that queues a lane's next tasks, until `size` of them match `taking_room`."""
    used = select(func.count()).select_from(tasks).where(*in_lane, taking_room).scalar_subquery()
    room = select(case((used < size, size - used), else_=0)).scalar_subquery()
    return (
        update(tasks)
        .where(tasks.c.id.in_(_next_tasks(in_lane, room)))
        .values(state="queued", publishes=1, due=NOW + FIRST_REPUBLISH_SECONDS)
        .returning(tasks.c.id, tasks.c.release)
    )


READY = (tasks.c.state == "waiting", tasks.c.due <= NOW)
SLOTS = select(func.sum(workers.c.slots)).where(workers.c.due > NOW).scalar_subquery()
TENANTS_LANE = (tasks.c.lane == bindparam("its_lane"), tasks.c.tenant_id == bindparam("tenant"))
NEXT_IN_LANE = _next_tasks((*TENANTS_LANE, tasks.c.release == VERSION), 1).scalar_subquery()
FILL_WINDOW = _fill(TENANTS_LANE, taking_room=tasks.c.state == "queued", size=literal(WINDOW))
FILL_LONG_LANE = _fill(
    (tasks.c.lane == "long",),
    taking_room=(tasks.c.state == "queued") | (tasks.c.state == "running"),
    size=case((SLOTS > 1, SLOTS - 1), else_=1),
)
