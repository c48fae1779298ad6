"""Where objects lie: TENANT/AREA/OWNER/NAME. Users' file names never appear in a key."""

from typing import Literal

from sqlalchemy import Connection, insert

from cropline.store.schema import new_id, trash

# Scratch holds what a job's rounds hand each other, and the segments of a resumable upload.
Area = Literal["uploads", "results", "scratch"]


def prefix(tenant_id: str, area: Area, owner_id: str) -> str:
    return f"{tenant_id}/{area}/{owner_id}/"


def owner_of(key: str) -> str | None:
    """The id of the upload or job that an object belongs to. None for a key of another form."""
    match key.split("/"):
        case [_tenant, _area, owner_id, _name]:
            return owner_id
    return None


def area_of(key: str) -> str:
    return key.split("/")[1]


def discard(connection: Connection, tenant_id: str, area: Area, owner_id: str) -> None:
    """Have the sweeper delete an owner's objects, if this transaction commits."""
    connection.execute(insert(trash).values(id=new_id(), prefix=prefix(tenant_id, area, owner_id)))
