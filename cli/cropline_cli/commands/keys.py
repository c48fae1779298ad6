"""`cropline keys`: run where the database can be reached."""

import sys
import time
from typing import Annotated

import typer

from cropline_cli.commands.options import DataDir, database_in

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)

Tenant = Annotated[str, typer.Option(help="A tenant sees only its own uploads and jobs.")]


@app.command()
def create(
    tenant: Tenant = "default",
    name: Annotated[str, typer.Option(help="What the key is for.")] = "",
    read_only: Annotated[bool, typer.Option("--read-only", help="For dashboards.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Print a new key. A new tenant's name makes the tenant."""
    from cropline.store.keys import create_key

    key_id, key = create_key(database_in(data_dir), tenant, name, read_only)
    print(f"Key {key_id} of tenant '{tenant}'. It cannot be shown again:", file=sys.stderr)
    print(key)


@app.command("list")
def list_all(data_dir: DataDir = None) -> None:
    """List every tenant's keys."""
    from cropline.store.keys import list_keys
    from cropline_cli.display import print_table

    rows = [
        (
            key.id,
            key.tenant,
            "revoked" if key.revoked else "read-only" if key.read_only else "full",
            time.strftime("%Y-%m-%d", time.gmtime(key.created)),
            key.name,
        )
        for key in list_keys(database_in(data_dir))
    ]
    print_table(["ID", "TENANT", "ACCESS", "CREATED", "NAME"], rows)


@app.command()
def revoke(
    key: Annotated[str, typer.Argument(help="The key's id, or the key itself.")],
    data_dir: DataDir = None,
) -> None:
    """End a key, and the links signed with it."""
    from cropline.store.keys import CACHE_SECONDS, revoke_key

    revoke_key(database_in(data_dir), key)
    time.sleep(CACHE_SECONDS)  # so that no API process still accepts it once we return
    print("Revoked.")


@app.command()
def webhook_secret(
    tenant: Tenant = "default",
    rotate: Annotated[bool, typer.Option("--rotate", help="Make a new secret first.")] = False,
    overlap_hours: Annotated[
        float | None,
        typer.Option(min=0, help="From now, how long the former secret signs too; 24 by default."),
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Print the secret that a tenant's webhooks are signed with."""
    from cropline.store import tenants

    with database_in(data_dir).transaction() as connection:
        if rotate:
            tenants.rotate_webhook_secret(connection, tenant)
        if overlap_hours is not None:
            tenants.set_overlap(connection, tenant, overlap_hours * 3600)
        secret = tenants.named(connection, tenant).webhook_secret
    print(secret)
