"""The form parts that say how to read an uploaded table."""

from collections.abc import Mapping, Sequence

from cropline.formats.tables.options import TableOptions
from cropline.processes.binding import checked_options
from cropline.processes.typed_text import from_texts

OPTIONS = TableOptions.model_json_schema()["properties"]


def table_options(texts: Mapping[str, Sequence[str]]) -> TableOptions:
    values = {name: from_texts(name, given, OPTIONS.get(name, {})) for name, given in texts.items()}
    return checked_options(values)
