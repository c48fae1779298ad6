"""Fair dispatch: tasks wait in the database, and only a small window of them is on the queue.

Each tenant has a window for new jobs and one for shards, so a new job waits behind neither a long
job nor another tenant's backlog. Every claim refills its window, so idle workers fill up at once.
Tasks that cannot be split share one lane, which leaves a slot free for everything else.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Literal

from sqlalchemy import Connection, Update, bindparam, case, func, insert, literal, select, update

from cropline.errors import Outage
from cropline.jobs.backend import Backend
from cropline.store.database import NOW, Query, take_turn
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
    """A first task for each (tenant, job), in order of arrival. `nudge` after the commit."""
    rows = [_row(tenant, job, step, "start", "start") for tenant, job in jobs]
    if rows:
        connection.execute(ADD, [row | {"release": release} for row in rows])


def add_tasks(
    connection: Connection,
    tenant_id: str,
    job_id: str,
    step: int,
    kind: Kind,
    lane: Lane,
    count: int = 1,
) -> None:
    """Shards take turns with those of the tenant's other jobs. `nudge` after the commit."""
    first = _first_turn(connection, tenant_id, lane)
    connection.execute(
        ADD, [_row(tenant_id, job_id, step, kind, lane, n, first + n) for n in range(count)]
    )


def refill(backend: Backend, tenant_id: str, lane: str) -> None:
    """Move waiting tasks to the queue, as far as the lane has room.

    This runs after the change that made room or added work has committed: of two changes at once,
    the later refill then sees both.
    """
    if lane == "long":
        with backend.database.transaction() as connection:
            take_turn(connection, "long lane")
            queued = connection.execute(FILL_LONG_LANE).all()
    else:
        values = {"tenant": tenant_id, "its_lane": lane}
        with backend.database.connect() as connection:
            queued = connection.execute(FILL_WINDOW, values).all()
    backend.publish(queued)


def nudge(backend: Backend, tenant_id: str, lane: str) -> None:
    """Refill after a commit, which an outage must not make look failed: the sweeper catches up."""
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
    again = update_unlocked(tasks.c.state == "queued", tasks.c.due < NOW)
    again = again.values(
        publishes=tasks.c.publishes + 1,
        due=NOW + case((delay < LAST_REPUBLISH_SECONDS, delay), else_=LAST_REPUBLISH_SECONDS),
    )
    with backend.database.connect() as connection:
        queued = connection.execute(again.returning(tasks.c.id, tasks.c.release)).all()
    backend.publish(queued)


def update_unlocked(*conditions: Any) -> Update:
    """For repeated writes to many tasks. Waiting for one row while holding another can deadlock."""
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
    waiting = (tasks.c.state == "waiting", tasks.c.lane == lane)
    own = (*waiting, tasks.c.tenant_id == tenant_id)
    if lane == "shard":
        # Joining the turn under way would let a stream of new rounds keep it from ever ending.
        return (connection.scalar(select(func.min(tasks.c.turn)).where(*own)) or 0) + 1
    # In the shared lane tenants take turns: a task goes behind its own tenant's, or else next.
    last = connection.scalar(select(func.max(tasks.c.turn)).where(*own))
    front = connection.scalar(select(func.min(tasks.c.turn)).where(*waiting))
    return (front or 0) + 1 if last is None else last + 1


def _next(lane: Iterable[Any], count: Any) -> Query:
    chosen = select(tasks.c.id).where(*lane, *READY).order_by(tasks.c.turn, tasks.c.id)
    # Rivals pass over each other's rows. Materialising keeps the choice from being made twice.
    chosen = chosen.limit(count).with_for_update(skip_locked=True)
    return chosen.cte("chosen", nesting=True).prefix_with("MATERIALIZED").select()


def _fill(lane: Iterable[Any], taking_room: Any, size: Any) -> Update:
    used = select(func.count()).select_from(tasks).where(*lane, taking_room).scalar_subquery()
    room = select(case((used < size, size - used), else_=0)).scalar_subquery()
    return (
        update(tasks)
        .where(tasks.c.id.in_(_next(lane, room)))
        .values(state="queued", publishes=1, due=NOW + FIRST_REPUBLISH_SECONDS)
        .returning(tasks.c.id, tasks.c.release)
    )


READY = (tasks.c.state == "waiting", tasks.c.due <= NOW)
SLOTS = select(func.sum(workers.c.slots)).where(workers.c.due > NOW).scalar_subquery()
TENANTS_LANE = (tasks.c.lane == bindparam("its_lane"), tasks.c.tenant_id == bindparam("tenant"))
NEXT_IN_LANE = _next((*TENANTS_LANE, tasks.c.release == VERSION), 1).scalar_subquery()
FILL_WINDOW = _fill(
    TENANTS_LANE,
    tasks.c.state == "queued",
    literal(WINDOW),
)
FILL_LONG_LANE = _fill(
    (tasks.c.lane == "long",),
    (tasks.c.state == "queued") | (tasks.c.state == "running"),
    case((SLOTS > 1, SLOTS - 1), else_=1),
)
