"""Pages of a tenant's jobs. Only a search for words takes longer as the history grows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from sqlalchemy import ColumnElement, Connection, exists, func, literal, or_, select, tuple_

from cropline.errors import BadInput
from cropline.jobs.queries import STATUS_COLUMNS
from cropline.processes.registry import processes
from cropline.store.database import Query, Record
from cropline.store.schema import job_sources, jobs, labels

MOST_QUERIES = 20
MOST_WORDS = 8
COMMON = 2000  # a filter that this many jobs match is common, and counting stops there


@dataclass(frozen=True)
class JobFilter:
    ids: Sequence[str] = ()
    statuses: Sequence[str] = ()
    process_ids: Sequence[str] = ()
    labels: Sequence[str] = ()  # a job must have them all
    updated_since: float | None = None
    search: str = ""  # words, each in a title (the job's, its process's or an upload's) or a label
    source_id: str = ""  # an upload or a job that it took an input from
    without_deleted: bool = False


def page(
    connection: Connection, tenant_id: str, wanted: JobFilter, cursor: str | None, limit: int
) -> tuple[list[Record], str | None]:
    """Jobs and the next page's cursor: newest first, or by their changes with `updated_since`."""
    query, id_column = _with_labels(connection, tenant_id, wanted)
    queries = _split_by_value(query.where(*_conditions(wanted)), wanted)
    if wanted.updated_since is None:
        if cursor:
            queries = [each.where(id_column < cursor) for each in queries]
        queries = [each.order_by(id_column.desc()) for each in queries]
        rows = sorted(_fetch(connection, queries, limit + 1), key=attrgetter("id"), reverse=True)
    else:
        after = _read_cursor(cursor) if cursor else (wanted.updated_since, "")
        queries = _changed_after(connection, tenant_id, queries, after)
        rows = sorted(_fetch(connection, queries, limit + 1), key=attrgetter("updated", "id"))
    if len(rows) <= limit:
        return rows, None
    last = rows[limit - 1]
    return rows[:limit], last.id if wanted.updated_since is None else f"{last.updated!r}_{last.id}"


def _split_by_value(query: Query, wanted: JobFilter) -> list[Query]:
    """A query for each status and process, since an index is in order only within one value."""
    queries = [query]
    filters = ((jobs.c.status, wanted.statuses), (jobs.c.process_id, wanted.process_ids))
    for column, values in filters:
        if len(queries) * len(values) > MOST_QUERIES:
            queries = [each.where(column.in_(values)) for each in queries]
        elif values:
            queries = [each.where(column == value) for each in queries for value in set(values)]
    return queries


def _fetch(connection: Connection, queries: list[Query], limit: int) -> list[Record]:
    """The first rows of each query. A job whose status changes meanwhile is given only once."""
    by_id = {row.id: row for query in queries for row in connection.execute(query.limit(limit))}
    return list(by_id.values())


def _conditions(wanted: JobFilter) -> Iterator[ColumnElement[bool]]:
    if wanted.ids:
        yield jobs.c.id.in_(wanted.ids)
    if wanted.source_id:
        yield jobs.c.id.in_(select(job_sources.c.job_id).filter_by(source_id=wanted.source_id))
    if wanted.without_deleted:
        yield (jobs.c.status != "dismissed") | jobs.c.cancelled
    for word in wanted.search.split()[:MOST_WORDS]:
        in_labels = exists().where(labels.c.job_id == jobs.c.id, _contains(labels.c.label, word))
        in_uploads = exists().where(
            job_sources.c.job_id == jobs.c.id, _contains(job_sources.c.title, word)
        )
        analyses = [p.id for p in processes().values() if word.lower() in p.title.lower()]
        in_titles = _contains(jobs.c.title, word) | jobs.c.process_id.in_(analyses)
        yield in_titles | in_labels.correlate(jobs) | in_uploads


def _contains(column: ColumnElement[str], word: str) -> ColumnElement[bool]:
    # SQLite folds the case of ASCII alone, so the word is also tried as a name would begin.
    spellings = {word, word.lower(), word.capitalize()}
    return or_(*(column.icontains(spelling, autoescape=True) for spelling in spellings))


def _changed_after(
    connection: Connection, tenant_id: str, queries: list[Query], after: tuple[float, str]
) -> list[Query]:
    """The queries, narrowed to the jobs past an (updated, id), with the oldest change first."""
    since, _ = after
    changed = select(jobs).filter_by(tenant_id=tenant_id).where(jobs.c.updated >= since)
    many_changed = _count(connection, changed) == COMMON
    narrowed = []
    for query in queries:
        updated: ColumnElement[float] = jobs.c.updated
        if many_changed and _count(connection, query) < COMMON:
            # To find these few, SQLite would walk the index of every change. Adding 0 rules it out.
            updated = updated + 0
        query = query.where(tuple_(updated, jobs.c.id) > after)
        narrowed.append(query.order_by(updated, jobs.c.id))
    return narrowed


def _count(connection: Connection, query: Query) -> int:
    """The number of rows, or `COMMON` if there are more."""
    some = query.with_only_columns(literal(1), maintain_column_froms=True).limit(COMMON)
    return connection.scalar(select(func.count()).select_from(some.subquery())) or 0


def _with_labels(
    connection: Connection, tenant_id: str, wanted: JobFilter
) -> tuple[Query, ColumnElement[str]]:
    """The tenant's jobs that have the labels, and the id column whose index orders them.

    The rarest label leads the search, unless it is common and another filter can. SQLite's planner
    cannot tell how rare one is, and would sort a million rows.
    """

    def having(label: str) -> Query:
        return select(labels.c.job_id).filter_by(tenant_id=tenant_id, label=label)

    counts = {label: _count(connection, having(label)) for label in wanted.labels}
    rarest = min(counts, key=counts.__getitem__, default=None)
    has_other_filter = (
        wanted.ids or wanted.statuses or wanted.process_ids or wanted.updated_since is not None
    )
    query = select(*STATUS_COLUMNS).where(jobs.c.tenant_id == tenant_id)
    id_column: ColumnElement[str] = jobs.c.id
    if rarest is not None and (counts[rarest] < COMMON or not has_other_filter):
        del counts[rarest]
        with_rarest = having(rarest).subquery()
        query, id_column = (
            select(*STATUS_COLUMNS).where(jobs.c.id == with_rarest.c.job_id),
            with_rarest.c.job_id,
        )
    for label in counts:
        query = query.where(having(label).where(labels.c.job_id == jobs.c.id).exists())
    return query, id_column


def _read_cursor(cursor: str) -> tuple[float, str]:
    updated, _, job_id = cursor.partition("_")
    try:
        return float(updated), job_id
    except ValueError:
        raise BadInput("'cursor' is from another listing. Follow this one's 'next' link.") from None
