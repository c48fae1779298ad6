"""The flags of `cropline run`, made from a process's JSON Schema."""

import json
import os
import shlex
from argparse import SUPPRESS, ArgumentParser
from pathlib import Path
from typing import Any

from cropline.processes.typed_text import choices
from cropline_cli.client import file_kind, takes_several

INPUT = "input:"
TABLE_OPTION = "table:"


def general_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="cropline run", add_help=False, allow_abbrev=False)
    group = parser.add_argument_group("where to run, and what to save")
    group.add_argument("-h", "--help", action="store_true", help="Show this help.")
    group.add_argument(
        "--out", type=Path, help="A folder for the outputs; else a new one in cropline-results."
    )
    group.add_argument("--outputs", nargs="+", default=[], metavar="NAME", help="Make only these.")
    group.add_argument("--table-format", choices=["csv", "xlsx", "parquet", "json"], default="csv")
    group.add_argument("--figure-format", choices=["png", "svg"], default="png")
    group.add_argument(
        "--url",
        default=os.environ.get("CROPLINE_URL"),
        help="A running service; else the job runs on this machine.",
    )
    group.add_argument("--key", help="Safer in the variable CROPLINE_API_KEY.")
    return parser


def process_parser(process_id: str, about: str, inputs: dict[str, Any]) -> ArgumentParser:
    parser = ArgumentParser(
        prog=f"cropline run {process_id}",
        usage="%(prog)s [--INPUT VALUE ...] [--out FOLDER]",
        description=about,
        parents=[general_parser()],
        add_help=False,
        allow_abbrev=False,
        conflict_handler="resolve",
    )
    if tables := [name for name, schema in inputs.items() if file_kind(schema) == "table"]:
        from cropline.formats.tables.options import TableOptions  # loads pydantic

        options = TableOptions.model_json_schema()["properties"]
        for_one = f"Each is for every table, or for one: --{_dashed(tables[-1])}.sheet Yield."
        group = parser.add_argument_group("how to read tables", for_one)
        _add_flags(group, TABLE_OPTION, options)
        own = {f"{table}.{name}": schema for table in tables for name, schema in options.items()}
        _add_flags(group, TABLE_OPTION, own, hidden=True)
    _add_flags(parser.add_argument_group("inputs"), INPUT, inputs)
    return parser


def texts_of(arguments: dict[str, Any], prefix: str) -> dict[str, list[str]]:
    return {
        name.removeprefix(prefix): texts or ["true"]  # a switch is given with no value
        for name, texts in arguments.items()
        if name.startswith(prefix)
    }


def as_flags(inputs: dict[str, Any]) -> str:
    """What to add to a command, to give these inputs."""
    words = []
    for name, value in inputs.items():
        values = value if isinstance(value, list) else [value]
        texts = (v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in values)
        words += [f"--{_dashed(name)}", *texts]
    return shlex.join(words)


def _dashed(name: str) -> str:
    return name.replace("_", "-")


def _add_flags(group: Any, prefix: str, schemas: dict[str, Any], hidden: bool = False) -> None:
    for name, schema in schemas.items():
        forms = choices(schema)
        listed = (word for form in forms for word in form.get("items", form).get("enum", ()))
        words = [str(word) for word in listed if word is not None]
        notes = [schema.get("description", ""), f"One of: {', '.join(words)}." if words else ""]
        if schema.get("default") not in (None, [], {}):
            notes.append(f"Default: {json.dumps(schema['default']).strip(chr(34))}.")
        types = {form.get("type") for form in forms}
        many = "array" in types or file_kind(schema) == "images" or takes_several(schema)
        shared = {
            "dest": prefix + name,
            "action": "extend",
            "nargs": "*" if types == {"boolean"} else "+" if many else 1,
            "default": SUPPRESS,
        }
        metavar = "PATH" if file_kind(schema) else "true|false" if types == {"boolean"} else "VALUE"
        help_text = SUPPRESS if hidden else " ".join(filter(None, notes)).replace("%", "%%")
        group.add_argument(f"--{_dashed(name)}", metavar=metavar, help=help_text, **shared)
        if "_" in name:  # as the API spells it
            group.add_argument(f"--{name}", help=SUPPRESS, **shared)
