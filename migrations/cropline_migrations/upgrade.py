"""Bring a database to this release's schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from cropline.errors import Conflict
from cropline.store.database import Database, advisory_lock

HERE = Path(__file__).parent


def revisions() -> list[str]:
    """Each file is named after its revision, so start-up need not import Alembic to check."""
    return sorted(path.name[:4] for path in (HERE / "versions").glob("[0-9]*.py"))


def upgrade(database: Database) -> None:
    """Safe to run from several processes at once."""
    with database.connect() as connection:
        if _current(connection) == revisions()[-1]:
            return
    from alembic import command
    from alembic.config import Config

    with database.transaction() as connection:
        advisory_lock(connection, "migrations")
        if (found := _current(connection)) not in (None, *revisions()):
            raise Conflict(
                f"The database has schema {found}, from a later Cropline than this one "
                f"({revisions()[-1]}). Upgrade Cropline, or restore a backup."
            )
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(HERE).replace("%", "%%"))
        command.upgrade(config, "head")


def _current(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))
