"""`cropline tenants`: run where the database can be reached."""

from typing import Annotated

import typer

from cropline.errors import BadInput
from cropline_cli.commands.options import DataDir, database_in

app = typer.Typer(help="See what tenants use, limit them, and delete them.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The tenant's name.")]


@app.command("list")
def list_all(data_dir: DataDir = None) -> None:
    """List every tenant, with its stored bytes and unfinished jobs."""
    from cropline.jobs.queries import count_live
    from cropline.store import tenants
    from cropline_cli.display import print_table

    rows = []
    with database_in(data_dir).connect() as connection:
        for tenant in tenants.every(connection):
            used = tenants.usage(connection, tenant.id)
            quota = tenants.with_own_limits(tenant.limits).max_storage_bytes
            amounts = (used.uploads + used.unfinished_uploads, used.results, quota)
            sizes = ["none" if amount is None else f"{amount:,}" for amount in amounts]
            rows.append([tenant.name, *sizes, count_live(connection, tenant.id)])
    print_table(["TENANT", "UPLOADS", "RESULTS", "QUOTA", "UNFINISHED JOBS"], rows)


@app.command()
def limits(
    name: Name,
    changes: Annotated[
        list[str] | None,
        typer.Argument(help="Such as max_storage_bytes=500GB, or max_queued_jobs=default."),
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Show a tenant's limits, after making any changes."""
    from cropline.store import tenants
    from cropline_cli.display import print_table

    if malformed := [change for change in changes or () if "=" not in change]:
        raise BadInput(f"Write a change as NAME=VALUE, not as '{malformed[0]}'.")
    with database_in(data_dir).transaction() as connection:
        tenants.set_limits(connection, name, dict(c.split("=", 1) for c in changes or ()))
        own = tenants.named(connection, name).limits
    holding = dict(tenants.with_own_limits(own))
    rows = [
        (
            limit,
            "none" if holding[limit] is None else f"{holding[limit]:,.0f}",
            "the tenant" if limit in own else "the deployment",
        )
        for limit in tenants.OWN_LIMITS
    ]
    print_table(["LIMIT", "VALUE", "SET FOR"], rows)


@app.command()
def delete(
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Delete a tenant, with its keys, uploads, jobs and results. This cannot be undone."""
    from cropline.jobs.tenant_removal import remove_tenant
    from cropline.store import tenants

    database = database_in(data_dir)
    with database.connect() as connection:
        stored = tenants.usage(connection, tenants.named(connection, name).id).total
    if not yes:
        typer.confirm(f"Delete '{name}' and its {stored:,} stored bytes for good?", abort=True)
    remove_tenant(database, name)
    print("Deleted. A worker removes its files from the object store.")
