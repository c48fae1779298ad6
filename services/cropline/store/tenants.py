"""Tenants: their own limits, their webhook secrets, and what they have stored."""

import base64
import math
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, func, select, update

from cropline.errors import BadInput, NotFound, TooLarge
from cropline.limits import Limits, limits
from cropline.store.database import NOW, Database, Record, advisory_lock, upsert
from cropline.store.schema import files, jobs, new_id, resumable_uploads, tenants, uploads

# The limits that an operator can set for one tenant.
OWN_LIMITS = (
    "max_storage_bytes",
    "max_queued_jobs",
    "max_requests_per_second",
    "max_transfers",
    "max_job_seconds",
    "max_job_memory_bytes",
)
SHARE_OF_TIME_COUNTING = 0.05  # the most that goes to adding up a tenant's storage for its jobs

_has_room_until: dict[str, float] = {}  # by tenant: until when it is taken to have room


@dataclass(frozen=True)
class Usage:
    """What a tenant has stored, in bytes."""

    uploads: int
    unfinished_uploads: int
    results: int

    @property
    def total(self) -> int:
        return self.uploads + self.unfinished_uploads + self.results


def make_tenant(connection: Connection, name: str) -> str:
    """The id of the tenant of this name, who is made if need be."""
    if not name.strip():
        raise BadInput("A tenant needs a name.")
    new = upsert(connection, tenants).values(
        id=new_id(),
        name=name,
        link_secret=secrets.token_hex(32),
        webhook_secret=_new_webhook_secret(),
        created=NOW,
    )
    connection.execute(new.on_conflict_do_nothing())
    return str(named(connection, name).id)


def named(connection: Connection, name: str) -> Record:
    tenant = connection.execute(select(tenants).filter_by(name=name)).first()
    if tenant is None:
        raise NotFound(f"There is no tenant '{name}'. See `cropline tenants list`.")
    return tenant


def every(connection: Connection) -> Sequence[Record]:
    return connection.execute(select(tenants).order_by(tenants.c.name)).all()


def with_own_limits(own: Mapping[str, Any] | None) -> Limits:
    """The deployment's limits, overridden by a tenant's `own`."""
    return limits().model_copy(update=own) if own else limits()


def set_limits(connection: Connection, name: str, changes: Mapping[str, str]) -> None:
    """Set some of a tenant's own limits. The value `default` takes one away."""
    own = dict(named(connection, name).limits or {})
    for limit, text in changes.items():
        if limit not in OWN_LIMITS:
            raise BadInput(f"A tenant has no limit '{limit}'. It has: {', '.join(OWN_LIMITS)}.")
        if text == "default":
            own.pop(limit, None)
        else:
            own[limit] = _amount(limit, text)
    connection.execute(update(tenants).filter_by(name=name).values(limits=own))


def rotate_webhook_secret(connection: Connection, name: str) -> None:
    """Make a new secret. For a day, calls are signed with the former one too."""
    this = update(tenants).filter_by(id=named(connection, name).id)
    connection.execute(
        this.values(
            webhook_secret=_new_webhook_secret(),
            former_webhook_secret=tenants.c.webhook_secret,
            former_webhook_secret_until=NOW + 86_400,
        )
    )


def set_overlap(connection: Connection, name: str, seconds: float) -> None:
    """Set how much longer the former webhook secret signs, unless it has stopped already."""
    signing = (
        update(tenants).filter_by(name=name).where(tenants.c.former_webhook_secret_until > NOW)
    )
    connection.execute(signing.values(former_webhook_secret_until=NOW + seconds))


def webhook_secrets(connection: Connection, tenant_id: str) -> list[str]:
    overlaps = (tenants.c.former_webhook_secret_until > NOW).label("overlaps")
    tenant = connection.execute(select(tenants, overlaps).where(tenants.c.id == tenant_id)).first()
    if tenant is None:
        return []
    if tenant.overlaps:
        return [tenant.webhook_secret, tenant.former_webhook_secret]
    return [tenant.webhook_secret]


def usage(connection: Connection, tenant_id: str) -> Usage:
    pending = resumable_uploads.c
    sums = (
        select(func.sum(uploads.c.size)).where(uploads.c.tenant_id == tenant_id),
        select(func.sum(pending.length)).where(
            pending.tenant_id == tenant_id, pending.status.in_(("receiving", "reading"))
        ),
        select(func.sum(files.c.size)).where(
            files.c.owner_id == jobs.c.id, jobs.c.tenant_id == tenant_id
        ),
    )
    return Usage(*(int(connection.scalar(query) or 0) for query in sums))


def free_bytes(connection: Connection, tenant_id: str) -> float:
    quota = _quota(connection, tenant_id)
    return math.inf if quota is None else quota - usage(connection, tenant_id).total


def require_room(connection: Connection, tenant_id: str, more: int = 0) -> None:
    """Raise if the tenant is over its storage quota, or would be with `more` bytes.

    In a transaction, call it after adding the rows: of two at once, the later then sees both.
    """
    if (quota := _quota(connection, tenant_id)) is None:
        return
    advisory_lock(connection, f"quota of {tenant_id}")
    if (needed := usage(connection, tenant_id).total + more) > quota:
        raise TooLarge(
            f"Stored bytes would be {needed:,}, above your quota of {quota:,}. Delete uploads or "
            "jobs (GET /usage has the figures), or ask the operator for more."
        )


def require_room_for_a_job(database: Database, tenant_id: str) -> None:
    """As `require_room`, but only now and then: adding up reads a row for every stored file."""
    began = time.monotonic()
    if began < _has_room_until.get(tenant_id, 0):
        return
    with database.connect() as connection:
        require_room(connection, tenant_id)
    took = time.monotonic() - began
    _has_room_until[tenant_id] = began + max(took / SHARE_OF_TIME_COUNTING, 1)


def _quota(connection: Connection, tenant_id: str) -> int | None:
    tenant = connection.execute(select(tenants.c.limits).filter_by(id=tenant_id)).first()
    if tenant is None:
        raise NotFound("Your tenant was deleted just now.")
    return with_own_limits(tenant.limits).max_storage_bytes


def _amount(limit: str, text: str) -> float:
    kind: Any = Limits.model_fields[limit].annotation
    try:
        amount: float = TypeAdapter(kind).validate_strings(text)
    except ValidationError as error:
        raise BadInput(f"'{limit}': {error.errors()[0]['msg']}; got '{text}'.") from None
    if not 0 < amount < math.inf:
        raise BadInput(f"'{limit}' must be above 0; got '{text}'.")
    return amount


def _new_webhook_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
