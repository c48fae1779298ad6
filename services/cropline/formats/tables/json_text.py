"""JSON text to Python objects, within the limits and with numbers as they are written."""

import json
import re
from collections import Counter
from typing import Any

import numpy as np

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.phrases import shown

NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
BLOCK_BYTES = 4_000_000
FILLED = re.compile(r"\S")


def check_structure(name: str, content: bytes) -> None:
    """Count depth and values outside strings, before any object is built."""
    if b"\\" in content:
        content = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    depth = values = 0
    inside = False
    for start in range(0, len(content), BLOCK_BYTES):
        block = content[start : start + BLOCK_BYTES].translate(None, NOT_STRUCTURE)
        if not block:
            continue
        marks = np.frombuffer(block, np.uint8)
        quoted = np.logical_xor.accumulate(marks == ord('"')) ^ inside
        inside, marks = bool(quoted[-1]), marks[~quoted]
        opens = (marks == ord("[")) | (marks == ord("{"))
        closes = (marks == ord("]")) | (marks == ord("}"))
        steps = (opens.view(np.int8) - closes.view(np.int8))[opens | closes]
        check_limit("max_json_depth", depth + steps.cumsum().max(initial=0), f"Nesting in '{name}'")
        depth += int(steps.sum())
        values += int(np.count_nonzero(marks == ord(",")))
        check_limit("max_table_cells", values, f"Values in '{name}'")


def parse_json(name: str, text: str) -> Any:
    """Numbers stay text, so that ids keep their digits. Several documents make a list."""

    def record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        if len(fields) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise BadInput(f"An object in '{name}' has the key {shown(key)} twice. Rename one.")
        return fields

    def as_written(number: str) -> str:
        # Unlike `str`, a Python function lets other threads run where `record` seldom does.
        return number

    number = str if 10_000 * text.count("{") > len(text) else as_written
    decoder = json.JSONDecoder(
        object_pairs_hook=record,
        parse_float=number,
        parse_int=number,
        parse_constant=number,
        strict=False,
    )
    documents, at = [], 0
    try:
        while start := FILLED.search(text, at):
            document, at = decoder.raw_decode(text, start.start())
            documents.append(document)
    except json.JSONDecodeError as error:
        there = text[error.pos : error.pos + 20].partition("\n")[0]
        raise BadInput(
            f"'{name}' is not valid JSON at line {error.lineno}, column {error.colno} "
            f"({shown(there)}): "
            f"{error.msg.removesuffix(' at')}. Correct it, or export the file again."
        ) from None
    return documents[0] if len(documents) == 1 else documents
