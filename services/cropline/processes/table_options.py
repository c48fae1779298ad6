"""Which table each option of a request is for: `sheet` for all, and `left.sheet` for one."""

from collections.abc import Collection, Mapping
from typing import Any

from cropline.errors import BadInput
from cropline.phrases import quoted


def options_by_table(
    options: Mapping[str, Any], tables: Collection[str]
) -> dict[str, dict[str, Any]]:
    """The options of each of `tables`, which are the inputs whose files come with the request."""
    shared = {name: value for name, value in options.items() if "." not in name}
    found = {table: dict(shared) for table in tables}
    for name, value in options.items():
        table, _, option = name.rpartition(".")
        if table in found:
            found[table][option] = value
        elif table or not tables:
            sent = (
                f"Files came for {quoted(list(tables))}." if tables else "No table came as a file."
            )
            raise BadInput(
                f"'{name}' says how to read a table that is sent with it. {sent} For an earlier "
                "upload, send the file again with the option."
            )
    return found


def take_options(inputs: dict[str, Any], table_options: Mapping[str, Any]) -> dict[str, Any]:
    """The table options of a Python call, in one flat mapping.

    Names such as `left.sheet` are removed from `inputs`, and outrank those in `table_options`,
    which may be flat or hold a mapping of options under an input's name.
    """
    options = {name: inputs.pop(name) for name in list(inputs) if "." in name}
    for name, value in table_options.items():
        own = value.model_dump(exclude_defaults=True) if hasattr(value, "model_dump") else value
        if isinstance(own, Mapping):
            options = {f"{name}.{option}": each for option, each in own.items()} | options
        else:
            options.setdefault(name, value)
    return options
