"""Pages of jobs, in a time that does not grow with the history, unless words are searched."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, exists, func, literal, or_, select, tuple_

from cropline.errors import BadInput
from cropline.jobs.queries import STATUS_COLUMNS
from cropline.store.database import Query, Record
from cropline.store.schema import job_sources, jobs, labels

MOST_QUERIES = 20
MOST_WORDS = 8
COMMON = 2000  # jobs that match one filter


@dataclass(frozen=True)
class JobFilter:
    ids: Sequence[str] = ()
    statuses: Sequence[str] = ()
    process_ids: Sequence[str] = ()
    labels: Sequence[str] = ()  # a job must have them all
    updated_since: float | None = None
    search: str = ""  # words, each in a job's title, its labels or the title of an upload behind it
    source_id: str = ""  # an upload or a job that it took an input from
    without_deleted: bool = False


def page(
    connection: Connection, tenant_id: str, wanted: JobFilter, cursor: str | None, limit: int
) -> tuple[list[Record], str | None]:
    """Jobs and the next page's cursor: newest first, or oldest change first when syncing."""
    syncing = wanted.updated_since is not None
    query, order = _labelled(connection, tenant_id, wanted)
    query = query.where(*_conditions(wanted))
    # One query a value, since an index gives rows in order only within one.
    queries = [query]
    for column, values in (
        (jobs.c.status, wanted.statuses),
        (jobs.c.process_id, wanted.process_ids),
    ):
        if len(queries) * len(values) > MOST_QUERIES:
            queries = [each.where(column.in_(values)) for each in queries]
        elif values:
            queries = [each.where(column == value) for each in queries for value in set(values)]
    if syncing:
        after = _read_cursor(cursor) if cursor else (wanted.updated_since, "")
        recent = select(jobs).filter_by(tenant_id=tenant_id).where(jobs.c.updated >= after[0])
        far_back = _count(connection, recent) == COMMON
        queries = [
            _changed(each, after, sort=far_back and _count(connection, each) < COMMON)
            for each in queries
        ]
    else:
        queries = [
            (each.where(order < cursor) if cursor else each).order_by(order.desc())
            for each in queries
        ]
    found = {row.id: row for each in queries for row in connection.execute(each.limit(limit + 1))}
    rows = sorted(
        found.values(), key=lambda row: (syncing and row.updated, row.id), reverse=not syncing
    )
    if len(rows) <= limit:
        return rows, None
    last = rows[limit - 1]
    return rows[:limit], f"{last.updated!r}_{last.id}" if syncing else last.id


def _conditions(wanted: JobFilter) -> Iterator[ColumnElement[bool]]:
    if wanted.ids:
        yield jobs.c.id.in_(wanted.ids)
    if wanted.source_id:
        yield jobs.c.id.in_(select(job_sources.c.job_id).filter_by(source_id=wanted.source_id))
    if wanted.without_deleted:
        yield (jobs.c.status != "dismissed") | jobs.c.cancelled
    for word in wanted.search.split()[:MOST_WORDS]:
        in_labels = exists().where(labels.c.job_id == jobs.c.id, _has(labels.c.label, word))
        in_uploads = exists().where(
            job_sources.c.job_id == jobs.c.id, _has(job_sources.c.title, word)
        )
        yield _has(jobs.c.title, word) | in_labels.correlate(jobs) | in_uploads


def _has(column: ColumnElement[str], word: str) -> ColumnElement[bool]:
    # SQLite folds the case of ASCII alone, so the word is also tried as a name would begin.
    spellings = {word, word.lower(), word.capitalize()}
    return or_(*(column.icontains(spelling, autoescape=True) for spelling in spellings))


def _changed(query: Query, after: tuple[float | None, str], sort: bool) -> Query:
    """Oldest change first. To find a few jobs, SQLite would walk the index of every change."""
    updated = jobs.c.updated + 0 if sort else jobs.c.updated
    return query.where(tuple_(updated, jobs.c.id) > after).order_by(updated, jobs.c.id)


def _count(connection: Connection, query: Query) -> int:
    """As far as COMMON."""
    some = query.with_only_columns(literal(1), maintain_column_froms=True).limit(COMMON)
    return connection.scalar(select(func.count()).select_from(some.subquery())) or 0


def _labelled(
    connection: Connection, tenant_id: str, wanted: JobFilter
) -> tuple[Query, ColumnElement[str]]:
    """The tenant's jobs that have the labels, and the id column whose index orders them.

    The rarest label leads the search, unless it is common and another filter can. SQLite's planner
    cannot tell how rare one is, and would sort a million rows.
    """

    def having(label: str) -> Query:
        return select(labels.c.job_id).filter_by(tenant_id=tenant_id, label=label)

    counts = {label: _count(connection, having(label)) for label in wanted.labels}
    leader = min(counts, key=counts.__getitem__, default=None)
    narrowed = (
        wanted.ids or wanted.statuses or wanted.process_ids or wanted.updated_since is not None
    )
    query = select(*STATUS_COLUMNS).where(jobs.c.tenant_id == tenant_id)
    order: ColumnElement[str] = jobs.c.id
    if leader is not None and (counts[leader] < COMMON or not narrowed):
        del counts[leader]
        led = having(leader).subquery()
        query, order = select(*STATUS_COLUMNS).where(jobs.c.id == led.c.job_id), led.c.job_id
    for label in counts:
        query = query.where(having(label).where(labels.c.job_id == jobs.c.id).exists())
    return query, order


def _read_cursor(cursor: str) -> tuple[float, str]:
    updated, _, job_id = cursor.partition("_")
    try:
        return float(updated), job_id
    except ValueError:
        raise BadInput("'cursor' is from another listing. Follow this one's 'next' link.") from None
