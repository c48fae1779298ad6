"""Delete a tenant, with all that it has."""

import time

from sqlalchemy import Connection, delete, insert, select

from cropline.store import schema, tenants
from cropline.store.database import Database
from cropline.store.keys import CACHE_SECONDS
from cropline.store.schema import files, jobs, keys, new_id, trash


def remove_tenant(database: Database, name: str) -> None:
    """Workers stop its running tasks, and delete its objects within seconds."""
    with database.transaction() as connection:
        tenant_id = tenants.named(connection, name).id
        connection.execute(delete(keys).filter_by(tenant_id=tenant_id))
    time.sleep(2 * CACHE_SECONDS)  # until no API process lets the keys in
    with database.transaction() as connection:
        _remove_rows(connection, tenant_id)


def _remove_rows(connection: Connection, tenant_id: str) -> None:
    own_jobs = select(jobs.c.id).filter_by(tenant_id=tenant_id)
    # Locking the jobs first keeps a worker from adding results to one meanwhile.
    connection.execute(own_jobs.with_for_update())
    for owners in (jobs, schema.uploads, schema.resumable_uploads):
        own = select(owners.c.id).filter_by(tenant_id=tenant_id)
        connection.execute(delete(files).where(files.c.owner_id.in_(own)))
    for table in (schema.needs, schema.job_sources, schema.plans):
        connection.execute(delete(table).where(table.c.job_id.in_(own_jobs)))
    for table in schema.metadata.tables.values():
        if "tenant_id" in table.c:
            connection.execute(delete(table).filter_by(tenant_id=tenant_id))
    connection.execute(delete(schema.tenants).filter_by(id=tenant_id))
    connection.execute(insert(trash).values(id=new_id(), prefix=f"{tenant_id}/"))
