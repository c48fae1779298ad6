"""The separator of a CSV or TSV file, found from its first lines."""

import csv
import io
from collections import Counter
from itertools import groupby

from cropline.formats.tables.header import NUMBER
from cropline.limits import check_limit

SEPARATORS = ("\t", ";", ",", "|")  # on a tie the earlier wins: commas also occur inside cells
TOP_BYTES = 8_000_000


def top_lines(content: bytes, count: int) -> list[str]:
    """Up to `count` lines from the first filled one on, after the empty ones above it."""
    stream = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    lines: list[str] = []
    size = 0
    while (
        count and size < TOP_BYTES and len(lines) < 20_000 and (line := stream.readline(TOP_BYTES))
    ):
        lines.append(line)
        size += len(line.strip())
        count -= bool(size)
    return lines


def split_lines(name: str, lines: list[str], separator: str) -> list[list[str]]:
    longest = max(lines, key=len, default="")
    if '"' not in longest and separator != " ":  # then counting spares us the cells
        check_limit("max_table_columns", longest.count(separator) + 1, f"Columns in '{name}'")
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    check_limit("max_table_columns", max(map(len, rows), default=0), f"Columns in '{name}'")
    return rows


def find_separator(name: str, lines: list[str]) -> str:
    text = "".join(lines)
    present = [separator for separator in SEPARATORS if separator in text]
    filled = [line for line in lines if line.strip()]
    if len(filled) > 1 and not set(filled[0]) & set(SEPARATORS):
        if all(NUMBER.fullmatch(line.strip()) for line in filled[1:]) and present == [","]:
            return ";"  # one column of numbers with decimal commas
    elif len(present) == 1 and '"' not in text:
        return present[0]
    scores = {separator: _regularity(_tried(name, filled, separator)) for separator in present}
    best = max(scores, key=scores.__getitem__, default=None)
    if best and scores[best][0] >= min(2, len(filled)):
        return best
    spaced = _tried(name, [line.strip() for line in filled], " ")
    widths = {len(row) for row in spaced[1:]}
    if len(widths) == 1 and min(widths) > 2 and any(map(NUMBER.fullmatch, spaced[1])):
        return " " if len(spaced[0]) >= min(widths) - 1 and not present else ","
    return next((s for s in present if s in filled[0] and '"' not in filled[0]), ",")


def _tried(name: str, lines: list[str], separator: str) -> list[list[str]]:
    try:
        return split_lines(name, lines, separator)
    except csv.Error:  # with the wrong separator, a wide table's row is one huge cell
        return []


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """The longest run of rows that the separator splits, and the most that it splits alike."""
    runs = [len(list(run)) for splits, run in groupby(len(r) > 1 for r in rows) if splits]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(runs, default=0), max(widths.values(), default=0)
