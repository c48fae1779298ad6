"""The tables. Times are seconds since 1970 on the database's clock."""

import secrets
import time

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    TypeDecorator,
    false,
    text,
)

metadata = MetaData()


class Text(TypeDecorator[str]):
    """Takes any text: Postgres refuses NUL, which a request or a file's header may hold."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, _: object) -> str | None:
        return value and value.replace("\0", "\ufffd")


# Byte order, so that both databases sort alike and Postgres compares quickly.
Key = Text().with_variant(Text(collation="C"), "postgresql")
Json = JSON(none_as_null=True)


def new_id() -> str:
    """Ids sort by age, so that they serve as cursors and new rows share index pages."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"


tenants = Table(
    "tenants",
    metadata,
    Column("id", Key, primary_key=True),
    Column("name", Key, nullable=False, unique=True),
    Column("link_secret", Text, nullable=False),
    Column("webhook_secret", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("limits", Json),  # those that differ from the deployment's
    Column("former_webhook_secret", Text),
    Column("former_webhook_secret_until", Double),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, nullable=False),
    Column("hash", Key, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("read_only", Boolean, nullable=False),
    Column("created", Double, nullable=False),
    Column("revoked", Double),
)

uploads = Table(
    "uploads",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, nullable=False),
    Column("collection", Key, nullable=False),  # datasets or images
    Column("kind", Key, nullable=False),  # table, plots, model or images
    Column("name", Text, nullable=False),
    Column("file_count", Integer, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("created", Double, nullable=False),
    Column("updated", Double, nullable=False),
    Column("title", Text),  # what people call it; analyses go by `name`, which is the file's
    Column("replaced_by", Key),  # the newest reading of a table that was read again
    Index("uploads_by_tenant", "tenant_id", "collection", "id"),
)

resumable_uploads = Table(
    "resumable_uploads",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, nullable=False),
    Column("name", Text, nullable=False),
    Column("collection", Key, nullable=False),
    Column("target", Key),  # the image set to join; else the new upload has this row's id
    Column("metadata", Text, nullable=False),  # the header Upload-Metadata, as it came
    Column("length", BigInteger, nullable=False),
    Column("received", BigInteger, nullable=False),
    Column("segments", Integer, nullable=False),
    Column("status", Key, nullable=False),  # receiving, reading, then done or failed
    Column("epoch", Integer, nullable=False),
    Column("due", Double, nullable=False),  # the end of its reader's lease
    Column("expires", Double, nullable=False),
    Column("warnings", Json),
    Column("problem", Json),
    Index("resumable_uploads_by_status", "status", "tenant_id"),
)

# The files of uploads and of jobs' outputs. An object that no row here names is an orphan.
files = Table(
    "files",
    metadata,
    Column("owner_id", Key, primary_key=True),
    Column("part", Key, primary_key=True),  # an output's name; for an upload, original or parsed
    Column("name", Key, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("key", Key),
    Column("content", LargeBinary),  # small outputs are kept here, in place of a key
    Column("info", Json),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, nullable=False),
    Column("process_id", Key, nullable=False),
    Column("status", Key, nullable=False),
    Column("progress", Double, nullable=False),
    Column("message", Text, nullable=False),
    Column("inputs", Json, nullable=False),
    Column("outputs", Json, nullable=False),
    Column("labels", Json, nullable=False),
    Column("subscriber", Json),
    Column("problem", Json),
    Column("request_id", Text),
    Column("idempotency_key", Key),
    Column("fingerprint", Text),
    Column("created", Double, nullable=False),
    Column("updated", Double, nullable=False),
    Column("started", Double),
    Column("finished", Double),
    Column("spent", Double, nullable=False),  # seconds of computing so far
    Column("step", Integer, nullable=False),  # rounds begun
    Column("remaining", Integer, nullable=False),  # jobs waited for, or the round's open shards
    Column("trimmed", Boolean, nullable=False),  # retention has left only its models
    Column("title", Text),
    Column("cancelled", Boolean, nullable=False, server_default=false()),  # and not yet deleted
    Column("release", Key, nullable=False, server_default=""),  # of the API that accepted it
    Column("secret_inputs", Json),  # in full, while the job is live; `inputs` has them masked
    Index("jobs_by_tenant", "tenant_id", "id"),
    Index("jobs_by_status", "tenant_id", "status", "id"),
    Index("jobs_by_process", "tenant_id", "process_id", "id"),
    Index("jobs_by_update", "tenant_id", "updated", "id"),
    Index(
        "jobs_with_secrets",
        "id",
        sqlite_where=text("secret_inputs IS NOT NULL"),
        postgresql_where=text("secret_inputs IS NOT NULL"),
    ),
    Index(
        "jobs_by_idempotency_key",
        "tenant_id",
        "idempotency_key",
        unique=True,
        sqlite_where=text("idempotency_key IS NOT NULL"),
        postgresql_where=text("idempotency_key IS NOT NULL"),
    ),
)

labels = Table(
    "labels",
    metadata,
    Column("tenant_id", Key, primary_key=True),
    Column("label", Key, primary_key=True),
    Column("job_id", Key, primary_key=True),
    Index("labels_by_job", "job_id"),
)

# The uploads and jobs whose files a live job reads.
needs = Table(
    "needs",
    metadata,
    Column("job_id", Key, primary_key=True),
    Column("source_id", Key, primary_key=True),
    Column("file_count", Integer),  # of an image set, at submission
    Index("needs_by_source", "source_id"),
)

# The uploads and jobs that a job read, and the uploads behind those jobs. Unlike `needs`, these
# rows last as long as the job is kept.
job_sources = Table(
    "job_sources",
    metadata,
    Column("job_id", Key, primary_key=True),
    Column("source_id", Key, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("title", Text, nullable=False),  # of an upload, which may be gone; empty for a job
    Index("job_sources_by_source", "source_id", "job_id"),
)

# The round that a live job is in.
plans = Table(
    "plans",
    metadata,
    Column("job_id", Key, primary_key=True),
    Column("version", Text, nullable=False),
    Column("parcel", LargeBinary, nullable=False),  # the code calls it a payload: a `RoundPlan`
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", Key, primary_key=True),
    Column("job_id", Key, nullable=False),
    Column("tenant_id", Key, nullable=False),
    Column("kind", Key, nullable=False),  # start, shard or merge
    Column("lane", Key, nullable=False),  # start, shard or long
    Column("number", Integer, nullable=False),
    Column("state", Key, nullable=False),  # waiting, queued, running, then done or cancelled
    Column("turn", BigInteger, nullable=False),  # its place in its lane; the lowest goes first
    # Waiting: the earliest try. Queued: when to publish again. Running: the end of the lease.
    Column("due", Double, nullable=False),
    Column("publishes", Integer, nullable=False),
    Column("epoch", Integer, nullable=False),  # raised by every claim
    Column("failures", Integer, nullable=False),
    Column("worker", Key),
    Column("pid", Integer),
    Column("claimed", Double),
    Column("parcel", LargeBinary),  # the code calls it a payload: a finished shard's result
    Column("release", Key, nullable=False, server_default=""),  # whose workers may run it
    # A worker's id ends in its release. This holds off workers that know nothing of releases.
    CheckConstraint(
        "state <> 'running' OR worker LIKE '%' || release", name="tasks_stay_in_their_release"
    ),
    Index("tasks_by_turn", "state", "lane", "tenant_id", "turn", "id"),
    Index("tasks_by_job", "job_id"),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Key, primary_key=True),
    Column("slots", Integer, nullable=False),
    Column("due", Double, nullable=False),  # taken for gone after this
    Column("release", Key, nullable=False, server_default=""),
)

# Webhook calls yet to be made.
deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, nullable=False),
    Column("job_id", Key, nullable=False),
    Column("url", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due", Double, nullable=False),
    Index("deliveries_by_due", "due"),
)

# Prefixes to delete from the object store, which cannot take part in a transaction.
trash = Table(
    "trash",
    metadata,
    Column("id", Key, primary_key=True),
    Column("prefix", Key, nullable=False),
)

# Housekeeping that one worker at a time takes on.
chores = Table(
    "chores",
    metadata,
    Column("name", Key, primary_key=True),
    Column("due", Double, nullable=False),
)
