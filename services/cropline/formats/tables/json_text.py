"""JSON text to Python objects, within the limits and with numbers as they are written."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import Any

from cropline.errors import BadInput, TooLarge
from cropline.limits import check_limit
from cropline.phrases import quoted_cell

FILLED = re.compile(r"\S")


def parse_json(name: str, text: str) -> Any:
    """Numbers stay text, so that ids keep their digits. Several documents make a list."""

    def record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        if len(fields) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise BadInput(
                f"An object in '{name}' has the key {quoted_cell(key)} twice. Rename one."
            )
        return fields

    decoder = json.JSONDecoder(
        object_pairs_hook=record, parse_float=str, parse_int=str, parse_constant=str, strict=False
    )
    documents, at = [], 0
    try:
        while start := FILLED.search(text, at):
            document, at = decoder.raw_decode(text, start.start())
            documents.append(document)
    except RecursionError:
        raise TooLarge(
            f"Nesting in '{name}' is far deeper than CROPLINE_MAX_JSON_DEPTH. Send a flat table."
        ) from None
    except json.JSONDecodeError as error:
        there = text[error.pos : error.pos + 20].partition("\n")[0]
        raise BadInput(
            f"'{name}' is not valid JSON at line {error.lineno}, column {error.colno} "
            f"({quoted_cell(there)}): "
            f"{error.msg.removesuffix(' at')}. Correct it, or export the file again."
        ) from None
    check_limit("max_json_depth", _depth(_containers(documents)), f"Nesting in '{name}'")
    return documents[0] if len(documents) == 1 else documents


def _depth(values: list[Any]) -> int:
    depth = 0
    while values:
        inner = (each.values() if type(each) is dict else each for each in values)
        depth, values = depth + 1, _containers(chain.from_iterable(inner))
    return depth


def _containers(values: Iterable[Any]) -> list[Any]:
    return [value for value in values if type(value) is dict or type(value) is list]
