"""The rows of data in a grid of text: without empty rows, repeated headers, totals and notes."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.cells import RawTable, ReadAs
from cropline.formats.tables.header import (
    NUMBER,
    SPACES,
    TOP_ROWS,
    Heading,
    Row,
    filled_rows,
    find_header,
    heads_values,
    is_value,
    is_words,
    read_heading,
)
from cropline.formats.tables.numbers import OTHER, plainly

FENCE = "```"
SENTENCE = re.compile(r"\S \S+ \S|: |^[*#]")
TOTAL = re.compile(
    r"(?i)(?:grand |overall )?(?:totals?|totaa?le?|sum|summe|somme|suma|gesamt|mean|average"
    r"|mittelwert|moyenne)\s*:?"
)
# What trial reports print beside their means. Unlike "Max" or "N", a spread is never a treatment.
SPREAD = r"l\.?s\.?d|hsd|gd|c\.?v|s\.?[de][dm]?|st(?:d|andard)?\.? ?(?:dev|err)\w*"
SUMMARY = re.compile(
    rf"{TOTAL.pattern}|(?:{SPREAD}"
    r"|min(?:imum)?|max(?:imum)?|median|range|count|n|[pf](?:[- ]?values?)?)"
    r"\.?(?:[ _]?[(\[]?(?:p ?[=<≤] ?)?(?:0?[.,]\d+|\d* ?%)[)\]]?)?\s*:?"
)
SUMMARY_ROWS, SUMMED_COLUMNS = 10, 20  # the most that are looked at


def table_in_grid(
    name: str, grid: pl.DataFrame, header_row: int | None, read_as: ReadAs, empty_rows: int = 0
) -> RawTable:
    """The grid holds the whole file, row for row, and is known to start with `empty_rows`."""
    top = filled_rows(grid.head(empty_rows + TOP_ROWS + (header_row or 0)).rows())
    heading = read_heading(top, find_header(name, top, header_row), grid.width)
    return cut_table(name, grid, heading, read_as)


def cut_table(name: str, grid: pl.DataFrame, heading: Heading, read_as: ReadAs) -> RawTable:
    warnings = [*heading.warnings]
    body = grid.slice(heading.start)
    file_rows = heading.file_rows(body.height)
    first = body.to_series().str.strip_chars(SPACES).fill_null("")
    unwanted = _rows_like(body, first, [""] * grid.width)
    # In a table of words alone, a row may well equal its header.
    has_values = any(is_value(cell) for row in heading.first_rows[:3] for cell in row.cells)
    if heading.header_row and has_values and len(repeats := _rows_like(body, first, heading.names)):
        warnings.append(f"Row {file_rows[repeats[0]]} repeats the header; such rows were left out.")
        unwanted = pl.concat([unwanted, repeats])
    if len(unwanted):
        wanted = pl.repeat(True, body.height, eager=True).scatter(unwanted, False)
        body, file_rows = body.filter(wanted), file_rows.filter(wanted)
        _refuse_second_table(name, body, file_rows)
    end = _end_of_data(body, file_rows, sum(map(bool, heading.names)), warnings)
    return replace(heading, warnings=warnings).table(body.head(end), file_rows, read_as)


def is_all_data(first: pl.Series, heading: Heading) -> bool:
    """Whether the first column proves that no row is empty, a header, a note or a total."""
    if len(heading.names[0]) > 200:  # too long for a pattern
        return False
    suspect = f"^[{SPACES}]*(?:{pl.escape_regex(heading.names[0])}[{SPACES}]*)?$"
    if first.has_nulls() or first.str.contains(suspect).any():
        return False
    last = (cell.strip(SPACES) for cell in first.tail(TOP_ROWS).to_list())
    return not any(cell == FENCE or TOTAL.fullmatch(cell) for cell in last)


def _rows_like(body: pl.DataFrame, first: pl.Series, cells: Sequence[str]) -> pl.Series:
    """The indices of rows that equal `cells`. Nearly always the first column rules out all."""
    found = (first == cells[0]).arg_true()
    for index in range(1, body.width):
        if not len(found):
            break
        column = body.to_series(index)
        if cells[index] or column.count():
            text = column.gather(found).str.strip_chars(SPACES).fill_null("")
            found = found.filter(text == cells[index])
    return found


def _row(body: pl.DataFrame, file_rows: pl.Series, index: int) -> Row:
    return Row(file_rows[index] - 1, [(cell or "").strip(SPACES) for cell in body.row(index)])


def _refuse_second_table(name: str, body: pl.DataFrame, file_rows: pl.Series) -> None:
    """An empty row, and then what looks like another header."""
    for index in (file_rows.diff() > 1).arg_true().head(TOP_ROWS):
        if index + 1 < body.height:
            row, next_row = (_row(body, file_rows, i) for i in (index, index + 1))
            if len(row.filled) > 1 and is_words(row) and heads_values(row, next_row):
                raise BadInput(
                    f"Row {row} of '{name}' looks like the header of a second table. Give each "
                    "table a file or a sheet of its own. If it is data, delete the empty row "
                    "above it."
                )


def _end_of_data(body: pl.DataFrame, file_rows: pl.Series, width: int, warnings: list[str]) -> int:
    """How many rows are left once notes and totals are taken off the bottom."""
    end = body.height
    row = partial(_row, body, file_rows)
    # Notes: lone sentences to the end of the file, set apart by an empty row.
    for index in range(end - 1, max(end - TOP_ROWS, 0), -1):
        last = row(index)
        if width < 2 or len(last.filled) > 1 or is_value(last.filled[0]):
            break
        apart = file_rows[index] > file_rows[index - 1] + 1
        if last.filled[0] == FENCE or (apart and SENTENCE.search(last.filled[0])):
            warnings.append(f"Row {last} and any below it are notes, and were left out.")
            end = index

    first = end
    while first > max(end - SUMMARY_ROWS, 1) and SUMMARY.fullmatch(row(first - 1).filled[0]):
        first -= 1
    totals = [index for index in range(first, end) if TOTAL.fullmatch(row(index).filled[0])]
    if not totals:
        return end
    # "N" just above "Mean" is a treatment, unless the mean is of the rows above it.
    starts = range(totals[0], first - 1, -1)
    start = next((n for n in starts if all(_sums_up(row(t), body.head(n)) for t in totals)), None)
    rest = [row(index) for index in range(totals[0], end)]
    if start is None and _stand_apart(rest, body.head(totals[0]), file_rows):
        start = totals[0]
    if start is None:
        warnings.extend(
            f"Row {row(total)} is labelled like a total, but is not the sum or mean of the rows "
            "above, so it was kept. Delete it if it is no observation."
            for total in totals
        )
        return end
    warnings.extend(
        f"Row {row(n)} sums up the others, and was left out." for n in range(start, end)
    )
    return start


def _stand_apart(rows: list[Row], above: pl.DataFrame, file_rows: pl.Series) -> bool:
    """Whether these are plainly no observations, though a model may have adjusted the means."""
    total, (label, *below) = rows[0], (row.filled[0].lower() for row in rows)
    labels = above.to_series(total.cells.index(total.filled[0]))
    if labels.str.strip_chars(SPACES).str.to_lowercase().eq(label).any():
        return False  # a class, as in leaf, stem, total
    if any(re.match(SPREAD, other) and not TOTAL.fullmatch(other) for other in below):
        return True
    return bool(total.index > file_rows[above.height - 1]) and label not in below


def _sums_up(total: Row, above: pl.DataFrame) -> bool:
    numbers = [(n, cell) for n, cell in enumerate(total.cells) if NUMBER.fullmatch(cell)]
    for (n, cell), mark in product(numbers[:SUMMED_COLUMNS], OTHER):
        claim = plainly(pl.Series([cell]), mark).cast(pl.Float64, strict=False)[0]
        values = plainly(above.to_series(n).str.strip_chars(), mark).cast(pl.Float64, strict=False)
        # Any row of a table of one year holds the mean year.
        if claim is not None and values.count() > 1 and not (values == claim).all():
            # Totals are often rounded, to the last digit that they show.
            slack = 0.51 * 10.0 ** -len(cell.partition(mark)[2])
            amounts = (float(values.sum()), float(values.sum()) / values.count())
            if any(math.isclose(claim, each, rel_tol=1e-6, abs_tol=slack) for each in amounts):
                return True
    return False
