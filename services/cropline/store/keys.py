"""API keys. Only a key's hash is stored."""

import hashlib
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Connection, insert, select, update

from cropline.errors import NotFound
from cropline.limits import Limits
from cropline.store.database import NOW, Database, Record, advisory_lock, upsert
from cropline.store.schema import keys, new_id, tenants
from cropline.store.tenants import make_tenant, with_own_limits

DEFAULT_TENANT = "default"
ENVIRONMENT_KEY = "environment"  # the id of the key that CROPLINE_API_KEY sets
CACHE_SECONDS = 1.0  # how long an API process may go on trusting a key that it has checked


@dataclass(frozen=True)
class Caller:
    """Who has made a request: a key, and the tenant that it belongs to."""

    key_id: str
    tenant_id: str
    read_only: bool
    link_secret: str = field(repr=False)
    tenant_name: str
    limits: Limits = field(repr=False)


def hash_key(key: str) -> str:
    # Keys are long and random, so a slow hash would add nothing but delay.
    return hashlib.sha256(key.encode()).hexdigest()


def create_key(
    database: Database, tenant: str, name: str = "", read_only: bool = False
) -> tuple[str, str]:
    """Make a key, and its tenant if that is new. Returns the key's id and the key itself."""
    with database.transaction() as connection:
        return _add_key(connection, tenant, name, read_only)


def create_first_key(database: Database, save: Callable[[str], None]) -> None:
    """Make a key for a deployment that has never had one, provided that it can be saved."""
    with database.transaction() as connection:
        advisory_lock(connection, "keys")
        if not connection.scalar(select(keys.c.id).limit(1)):
            _, key = _add_key(connection, DEFAULT_TENANT, "first key", read_only=False)
            save(key)


def set_environment_key(database: Database, key: str) -> None:
    with database.transaction() as connection:
        advisory_lock(connection, "keys")
        if connection.scalar(select(keys.c.id).where(keys.c.hash == hash_key(key))):
            return  # known already; if revoked, it stays so
        fresh = {"hash": hash_key(key), "created": NOW, "revoked": None}
        tenant_id = make_tenant(connection, DEFAULT_TENANT)
        new = upsert(connection, keys).values(
            id=ENVIRONMENT_KEY,
            tenant_id=tenant_id,
            name="CROPLINE_API_KEY",
            read_only=False,
            **fresh,
        )
        connection.execute(new.on_conflict_do_update(index_elements=["id"], set_=fresh))


def list_keys(database: Database) -> Sequence[Record]:
    shown = (keys.c.id, keys.c.name, keys.c.read_only, keys.c.created, keys.c.revoked)
    query = select(*shown, tenants.c.name.label("tenant")).where(tenants.c.id == keys.c.tenant_id)
    with database.connect() as connection:
        return connection.execute(query.order_by(tenants.c.name, keys.c.created)).all()


def revoke_key(database: Database, id_or_key: str) -> None:
    named = (keys.c.id == id_or_key) | (keys.c.hash == hash_key(id_or_key))
    with database.transaction() as connection:
        if not connection.execute(update(keys).where(named).values(revoked=NOW)).rowcount:
            raise NotFound("There is no such key. `cropline keys list` gives the ids.")


def caller_with_hash(database: Database, key_hash: str) -> Caller | None:
    return _caller(database, keys.c.hash == key_hash)


def caller_with_id(database: Database, key_id: str) -> Caller | None:
    return _caller(database, keys.c.id == key_id)


def _caller(database: Database, condition: ColumnElement[bool]) -> Caller | None:
    # The hash is part of the secret, so that signed links end when another key takes this id.
    secret = tenants.c.link_secret + keys.c.hash
    columns = (keys.c.id, keys.c.tenant_id, keys.c.read_only, secret, tenants.c.name)
    query = select(*columns, tenants.c.limits).where(
        condition, keys.c.revoked.is_(None), tenants.c.id == keys.c.tenant_id
    )
    with database.connect() as connection:
        row = connection.execute(query).first()
    if row is None:
        return None
    key_id, tenant_id, read_only, link_secret, tenant_name, own = row
    return Caller(key_id, tenant_id, read_only, link_secret, tenant_name, with_own_limits(own))


def _add_key(connection: Connection, tenant: str, name: str, read_only: bool) -> tuple[str, str]:
    key_id, key = new_id(), "cl_" + secrets.token_urlsafe(32)
    row = {"id": key_id, "hash": hash_key(key), "name": name, "read_only": read_only}
    tenant_id = make_tenant(connection, tenant)
    connection.execute(insert(keys).values(**row, tenant_id=tenant_id, created=NOW))
    return key_id, key
