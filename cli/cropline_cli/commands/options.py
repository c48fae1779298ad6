"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from cropline.store.database import Database

DataDir = Annotated[
    Path | None, typer.Option(help="Where embedded data is kept.  [default: cropline-data]")
]
Url = Annotated[str | None, typer.Option(envvar="CROPLINE_URL", help="The service's address.")]
Key = Annotated[str | None, typer.Option(help="Safer in the variable CROPLINE_API_KEY.")]


def database_in(data_dir: Path | None) -> "Database":
    from cropline_cli.deployment import load_settings, open_database

    return open_database(load_settings(data_dir))
