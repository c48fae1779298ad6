"""The separator of a CSV or TSV file, found from its first lines."""

import csv
import io
from collections import Counter
from itertools import groupby
from typing import NamedTuple

from cropline.formats.tables.header import NUMBER
from cropline.limits import check_limit

SEPARATORS = ("\t", ";", ",", "|")  # on a tie the earlier wins: commas also occur inside cells
TOP_BYTES = 8_000_000
MOST_TOP_LINES = 20_000


class Regularity(NamedTuple):
    """How well a separator splits some rows. The greater of two is the better separator."""

    longest_run: int  # of consecutive rows that it splits
    most_alike: int  # rows that it splits into the same number of cells


def top_lines(content: bytes, count: int) -> list[str]:
    """Any empty lines at the top, and then up to `count` lines from the first filled one on."""
    stream = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    lines: list[str] = []
    size = 0
    while count and size < TOP_BYTES and len(lines) < MOST_TOP_LINES:
        line = stream.readline(TOP_BYTES)
        if not line:
            break
        lines.append(line)
        size += len(line.strip())
        if size:
            count -= 1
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
    scores = {separator: _regularity(_try_split(name, filled, separator)) for separator in present}
    best = max(scores, key=scores.__getitem__, default=None)
    if best and scores[best].longest_run >= min(2, len(filled)):
        return best
    spaced = _try_split(name, [line.strip() for line in filled], " ")
    widths = {len(row) for row in spaced[1:]}
    if len(widths) == 1 and min(widths) > 2 and any(map(NUMBER.fullmatch, spaced[1])):
        # R leaves the column of row numbers out of the header, which is then one cell short.
        header_fits = len(spaced[0]) >= min(widths) - 1
        return " " if header_fits and not present else ","
    for separator in present:
        if separator in filled[0] and '"' not in filled[0]:
            return separator
    return ","


def _try_split(name: str, lines: list[str], separator: str) -> list[list[str]]:
    try:
        return split_lines(name, lines, separator)
    except csv.Error:  # with the wrong separator, a wide table's row is one huge cell
        return []


def _regularity(rows: list[list[str]]) -> Regularity:
    runs = [len(list(run)) for is_split, run in groupby(len(row) > 1 for row in rows) if is_split]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return Regularity(max(runs, default=0), max(widths.values(), default=0))
