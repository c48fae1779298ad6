"""The uploads that a job's inputs came from, directly or through other jobs' outputs."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from cropline.store.schema import job_sources


def uploads_behind(connection: Connection, job_ids: Sequence[str]) -> dict[str, dict[str, str]]:
    """For each job, its uploads' titles by their ids, in the order of its inputs."""
    query = select(job_sources).where(job_sources.c.job_id.in_(job_ids), job_sources.c.title != "")
    found: dict[str, dict[str, str]] = {job_id: {} for job_id in job_ids}
    for row in connection.execute(query.order_by(job_sources.c.position)):
        found[row.job_id][row.source_id] = row.title
    return found
