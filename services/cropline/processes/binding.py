"""From a request's inputs to checked ones: types, files, column names, then the process's rules."""

import difflib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from cropline.errors import AmbiguousInput, BadInput, about_input, reading_table
from cropline.formats.tables.options import TableOptions
from cropline.phrases import quoted, redacted_repr
from cropline.processes.columns import find_column, find_columns
from cropline.processes.declaration import Model, Process
from cropline.processes.sources import FileInput, Source, SourceKind, TableInput
from cropline.processes.typed_text import takes_only_lists

# Tables up to this size are read at submission.
EARLY_CELLS = 500_000
EARLY_BYTES = 20_000_000
MOST_FILES = 200  # for an input that takes several
UNION_MEMBER = re.compile(r".*\[.*|constrained-\w+|int|float|str|bool|[A-Z][a-z]+[A-Z]\w+")
PLAIN_MESSAGES = {
    "int_type": "It must be a whole number",
    "int_from_float": "It must be a whole number",
    "float_type": "It must be a number",
    "finite_number": "It must be a number",
    "bool_type": "It must be true or false",
    "string_type": "It must be text",
    "list_type": "It must be a list",
    "literal_error": "It must be {expected}",
    "greater_than": "It must be above {gt}",
    "greater_than_equal": "It must be at least {ge}",
    "less_than": "It must be below {lt}",
    "less_than_equal": "It must be at most {le}",
    "too_short": "It needs at least {min_length} values",
    "too_long": "It takes at most {max_length} values",
    "string_pattern_mismatch": "It does not have the form that its description gives",
}

# Takes an input's name, value and kind. Gives None for the output of an unfinished job.
Resolver = Callable[[str, Any, SourceKind], Source | None]


def bind(
    process: Process, given: Mapping[str, Any], resolve: Resolver, quickly: bool = False
) -> Model:
    """Check a request's inputs, and give them as the process's model, with its files found.

    With `quickly`, checks that would have to load large tables are left for the job's start.
    """
    values = dict(given)
    files = {
        name: input_type(_resolved(resolve, name, values[name], input_type, quickly))
        for name, input_type in process.file_inputs.items()
        if values.get(name) is not None
    }
    for name, value in values.items():
        if isinstance(value, str) and takes_only_lists(process.schema["properties"].get(name, {})):
            values[name] = [value]
    try:
        inputs = process.inputs.model_validate(values | files)
    except ValidationError as error:
        raise BadInput(explain(error, list(process.inputs.model_fields))) from None
    if not all(file.ready for file in files.values()):
        return inputs
    try:
        return _match_columns(process, inputs).checked()
    except AmbiguousInput as error:
        for name, table in _tables(process, inputs).items():
            if any(column.question == error.question for column in table.schema.columns):
                error.question = error.question.about_table(name)
        raise


def _resolved(
    resolve: Resolver, name: str, value: Any, input_type: type[FileInput], quickly: bool
) -> Source | None:
    if not (input_type.takes_several and isinstance(value, list | tuple)):
        return resolve(name, value, input_type.kind)
    if not 0 < len(value) <= MOST_FILES:
        raise BadInput(f"'{name}' takes from 1 to {MOST_FILES:,} files.")
    sources = [resolve(name, item, input_type.kind) for item in value]
    ready = [source for source in sources if source]
    if len(ready) < len(sources):
        return None
    if quickly and len(ready) > 1 and input_type.kind == "table" and not _are_small(ready):
        return None
    with reading_table(name):
        return ready[0] if len(ready) == 1 else input_type.joined(ready)


def ask_early(process: Process, inputs: Model) -> None:
    """Raise now any question that the job would fail with, if its tables are quick to read."""
    files = [file for name in process.file_inputs if (file := getattr(inputs, name))]
    if not all(file.ready for file in files):
        return
    tables = [table.source for table in _tables(process, inputs).values()]
    if tables and _are_small(tables):
        try:
            inputs.prepare()
        except AmbiguousInput:
            raise
        except BadInput:
            return  # the job fails with it, as it would on a larger table


def _are_small(tables: Sequence[Source]) -> bool:
    cells = sum(table.info["rows"] * len(table.info["columns"]) for table in tables)
    return cells <= EARLY_CELLS and sum(table.files[0].size for table in tables) <= EARLY_BYTES


def _tables(process: Process, inputs: Model) -> dict[str, TableInput]:
    return {name: table for name in process.table_inputs if (table := getattr(inputs, name))}


def choose_outputs(process: Process, names: Sequence[str] | None) -> list[str]:
    """The outputs to make: all by default, and always the summary and the provenance."""
    if not names:
        return list(process.all_outputs)
    if unknown := [name for name in names if name not in process.all_outputs]:
        known = ", ".join(process.all_outputs)
        raise BadInput(f"'{process.id}' has no output {quoted(unknown)}. It has: {known}.")
    return [name for name in process.all_outputs if name in {*names, "summary", "provenance"}]


def checked_options(values: Mapping[str, Any]) -> TableOptions:
    try:
        return TableOptions.model_validate(values)
    except ValidationError as error:
        raise BadInput(explain(error, ["file", *TableOptions.model_fields])) from None


def explain(error: ValidationError, known: Sequence[str] = ()) -> str:
    """A validation error as sentences. `known` names are offered in place of a misspelt one."""
    sentences = dict.fromkeys(_sentence(detail, known) for detail in error.errors()[:8])
    return " ".join(sentences)


def _sentence(detail: ErrorDetails, known: Sequence[str]) -> str:
    # pydantic also names the member of a union that it was trying, which means nothing to a user.
    places = (str(part)[:80] for part in detail["loc"])
    name = ".".join(place for place in places if not UNION_MEMBER.fullmatch(place))
    if detail["type"] == "missing":
        return f"'{name}' is required."
    if detail["type"] == "extra_forbidden":
        is_nested = len(detail["loc"]) > 1  # `known` has only the names of the top level
        return _no_such_name(name, () if is_nested else known)
    message = detail["msg"].removeprefix("Value error, ").rstrip(".")
    if plain := PLAIN_MESSAGES.get(detail["type"].replace("_parsing", "_type")):
        message = plain.format(**detail.get("ctx", {}))
    if not name:
        return f"{message}."
    got = "" if detail["type"] == "value_error" else f"; got {redacted_repr(detail['input'])}"
    return f"'{name}': {message}{got}."


def _no_such_name(name: str, known: Sequence[str]) -> str:
    if close := difflib.get_close_matches(name.lower(), known, n=1):
        return f"There is no '{name}'; did you mean '{close[0]}'?"
    if known:
        return f"There is no '{name}'; there are: {', '.join(known)}."
    return f"There is no '{name}'."


def _match_columns(process: Process, inputs: Model) -> Model:
    """The inputs, with every column's name in its table's own spelling."""
    matched: dict[str, str | list[str]] = {}
    for name, column in process.column_inputs.items():
        value, table = getattr(inputs, name), getattr(inputs, column.table)
        if value is None or column.also or not isinstance(table, TableInput):
            continue
        with about_input(name):
            if isinstance(value, str):
                matched[name] = find_column(table.schema, value, numeric=column.numeric)
            else:
                matched[name] = find_columns(table.schema, value, numeric=column.numeric)
    return inputs.model_copy(update=matched) if matched else inputs
