"""Tenants' own limits, the release of each task, jobs' sources, titles, and resumable uploads.

It only adds, so processes of the release before can go on running.
"""

import json
import re

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Key = sa.String().with_variant(sa.String(collation="C"), "postgresql")
ID = re.compile(r"\b[0-9a-f]{26}\b")
BATCH = 2000


def upgrade() -> None:
    job_sources = op.create_table(
        "job_sources",
        sa.Column("job_id", Key, primary_key=True),
        sa.Column("source_id", Key, primary_key=True),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("title", sa.String, nullable=False),
    )
    _fill(job_sources)
    op.create_index("job_sources_by_source", "job_sources", ["source_id", "job_id"])
    op.create_table(
        "resumable_uploads",
        sa.Column("id", Key, primary_key=True),
        sa.Column("tenant_id", Key, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("collection", Key, nullable=False),
        sa.Column("target", Key),
        sa.Column("metadata", sa.String, nullable=False),
        sa.Column("length", sa.BigInteger, nullable=False),
        sa.Column("received", sa.BigInteger, nullable=False),
        sa.Column("segments", sa.Integer, nullable=False),
        sa.Column("status", Key, nullable=False),
        sa.Column("epoch", sa.Integer, nullable=False),
        sa.Column("due", sa.Double, nullable=False),
        sa.Column("expires", sa.Double, nullable=False),
        sa.Column("warnings", sa.JSON),
        sa.Column("problem", sa.JSON),
    )
    op.create_index("resumable_uploads_by_status", "resumable_uploads", ["status", "tenant_id"])

    # Last, since these lock their tables, and in the order in which running processes lock them.
    op.add_column("uploads", sa.Column("title", sa.String))
    op.add_column("uploads", sa.Column("replaced_by", Key))
    op.add_column("jobs", sa.Column("title", sa.String))
    op.add_column(
        "jobs", sa.Column("cancelled", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("jobs", sa.Column("release", Key, nullable=False, server_default=""))
    op.add_column("jobs", sa.Column("secret_inputs", sa.JSON))
    has_secrets = sa.text("secret_inputs IS NOT NULL")
    op.create_index(
        "jobs_with_secrets", "jobs", ["id"], sqlite_where=has_secrets, postgresql_where=has_secrets
    )
    own_release = sa.CheckConstraint(
        "state <> 'running' OR worker LIKE '%' || release", name="tasks_stay_in_their_release"
    )
    op.add_column(
        "tasks", sa.Column("release", Key, own_release, nullable=False, server_default="")
    )
    op.add_column("workers", sa.Column("release", Key, nullable=False, server_default=""))
    op.add_column("tenants", sa.Column("limits", sa.JSON))
    op.add_column("tenants", sa.Column("former_webhook_secret", sa.String))
    op.add_column("tenants", sa.Column("former_webhook_secret_until", sa.Double))


def _fill(job_sources: sa.Table) -> None:
    """A job's inputs name its uploads, and the jobs whose outputs it took, by their ids."""
    connection, last = op.get_bind(), ""
    jobs = sa.table("jobs", sa.column("id"), sa.column("inputs", sa.JSON))
    uploads = sa.table("uploads", sa.column("id"), sa.column("name"))
    page = sa.select(jobs).order_by(jobs.c.id).limit(BATCH)
    while rows := connection.execute(page.where(jobs.c.id > last)).all():
        last = rows[-1].id
        direct = {job.id: ID.findall(json.dumps(job.inputs)) for job in rows}
        named = list({source_id for ids in direct.values() for source_id in ids})
        # By id, the titles of the uploads that it stands for. A job comes after its sources.
        behind: dict[str, dict[str, str]] = {}
        for start in range(0, len(named), BATCH):
            some = named[start : start + BATCH]
            for upload in connection.execute(sa.select(uploads).where(uploads.c.id.in_(some))):
                behind[upload.id] = {upload.id: upload.name}
            earlier = job_sources.select().where(job_sources.c.job_id.in_(some))
            for row in connection.execute(earlier.where(job_sources.c.title != "")):
                behind.setdefault(row.job_id, {})[row.source_id] = row.title
        new_rows = []
        for job_id, ids in direct.items():
            behind[job_id] = {k: v for id in ids for k, v in behind.get(id, {}).items()}
            sources = dict.fromkeys(ids, "") | behind[job_id]
            new_rows += [
                {"job_id": job_id, "source_id": source_id, "position": position, "title": title}
                for position, (source_id, title) in enumerate(sources.items())
            ]
        if new_rows:
            connection.execute(job_sources.insert(), new_rows)
