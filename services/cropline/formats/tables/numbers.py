"""Numbers from text, with either decimal mark and any thousands mark."""

import math
import re
from typing import NamedTuple

import polars as pl

from cropline.formats.tables.cells import ColumnReading, RawTable
from cropline.formats.tables.numeric_labels import ID_NAME
from cropline.formats.tables.options import Mark
from cropline.formats.tables.spellings import NO_VALUE
from cropline.phrases import quoted_cell

OTHER_MARK: dict[Mark, Mark] = {".": ",", ",": "."}
SPELLING = {
    mark: rf"^[+-]?(?:[1-9][0-9]{{0,2}}(?:[{other} '][0-9]{{3}})+|[0-9]*)"
    rf"(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]+)?$"
    for mark, other in OTHER_MARK.items()
}
# Typographic signs and spaces, and full-width characters, with their plain forms.
TYPOGRAPHY = {"−": "-", "–": "-", "’": "'", "\u00a0": " ", "\u2009": " ", "\u202f": " "} | {
    chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,+-"
}
PLAIN_START = re.compile(r"[-+.0-9]")
# In 1.234 and 1,234 the mark may be a decimal mark or a thousands mark.
AMBIGUOUS_POINT = r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}"
AMBIGUOUS = {".": f"^{AMBIGUOUS_POINT}$", ",": r"^[+-]?[1-9][0-9]{0,2},[0-9]{3}$"}
WITH_UNIT = (
    r"^[<>~≈$€£]? ?[+-]?[0-9]+(?:[.,][0-9]{3})*(?:[.,][0-9]+)?"
    r"(?: ?[%°€].{0,2}| [^0-9 ]{1,8}|[kmc]?[gm])?$"
)

# A leading zero, or more digits than a float or a spreadsheet keeps.
ID_DIGITS = r"^[+-]?(?:0[0-9]+|[0-9]{16,})$"


def ambiguous_texts(document: pl.Series, before: str, after: str) -> list[str]:
    """The cells like 1.234 that a document holds as text, between `before` and `after`."""
    found = document.str.extract_all(rf"{before} *{AMBIGUOUS_POINT} *{after}")[0]
    return found.unique().str.extract(f"({AMBIGUOUS_POINT})").to_list() if len(found) else []


def as_ids(cells: pl.Series, first: str, table: RawTable) -> ColumnReading | None:
    """The column as text, if it holds ids that would not survive being numbers."""
    name = table.name_of(cells)
    if ID_NAME.fullmatch(name):
        # Plots 1.1 and 1.10 are two plots, and 2E3 is not plot 2000.
        marked = cells.str.contains(rf"{ID_DIGITS}|[0-9][.,][0-9]*[1-9]|[0-9][eE]")
    elif "." in first or "," in first:
        return None
    else:
        marked = cells.str.contains(ID_DIGITS)
        if marked.any() and cells.str.contains(r"[.,][0-9]").any():
            return None
    if not marked.any():
        return None
    return ColumnReading(
        cells,
        problem=f"It has {table.quote_cells(cells, marked, 1)}, so it was kept as ids, digit for "
        f"digit. If these are numbers, send the table with number_columns={quoted_cell(name)}.",
    )


class PlainNumbers(NamedTuple):
    values: pl.Series
    mark: Mark | None  # what was taken for the decimal mark, if any cell has one
    is_proven: bool  # some cell shows that it is no thousands mark
    may_be_ids: bool = True


def plain_numbers(cells: pl.Series, first: str) -> PlainNumbers | None:
    """The fast path, for numbers with one kind of mark and no spaces. None for anything else.

    `first` is the first filled cell. Other cells may be empty, or say that there is no value.
    """
    if not PLAIN_START.match(first) and first.lower() not in NO_VALUE:
        return None
    if first.isdigit() and (whole := cells.cast(pl.Int64, strict=False)).count() == cells.count():
        # In the order of text, signs and zeros come before "1".
        may_be_ids = str(cells.min()) < "1" or (whole >= 10**15).any()
        return PlainNumbers(whole, mark=None, is_proven=False, may_be_ids=may_be_ids)
    mark: Mark = "," if "," in first else "."
    if mark == "," and cells.str.contains(".", literal=True).any():
        return None
    text = cells if mark == "." else cells.str.replace(",", ".", literal=True)
    values = text.cast(pl.Float64, strict=False)
    if not values.count() or not math.isfinite(values.sum()):
        return None
    if values.count() < cells.count():
        rest = cells.filter(values.is_null()).drop_nulls()
        if mark == "." and "," in rest[0]:
            return plain_numbers(cells, rest[0])
        words = rest.unique()
        if len(words) > len(NO_VALUE) or not {word.lower() for word in words} <= NO_VALUE:
            return None
    if mark in first[1:] and first[-1].isdigit() and not re.match(AMBIGUOUS[mark], first):
        return PlainNumbers(values, mark, is_proven=True)
    values = _whole_if_written_so(text, values)
    if values.dtype == pl.Int64:
        return PlainNumbers(values, mark=None, is_proven=False)
    marked = cells.filter(cells.str.contains(mark, literal=True) & values.is_not_null())
    is_proven = not marked.str.contains(AMBIGUOUS[mark]).all()
    return PlainNumbers(values, mark if len(marked) else None, is_proven)


def _whole_if_written_so(text: pl.Series, values: pl.Series) -> pl.Series:
    """The values as integers, if all are written so: 12 is an integer, and 12.0 is not."""
    whole = text.cast(pl.Int64, strict=False)
    return whole if whole.count() == values.count() else values


def read_numbers(
    cells: pl.Series, table: RawTable, declared: Mark | None, conventions: set[str]
) -> ColumnReading | None:
    """The column as numbers, or as text with its problem. None unless half of it is numbers.

    `declared` is the option `decimal`, and `conventions` are what the other columns have proven.
    """
    filled = cells.count()
    text = cells.str.replace_many(TYPOGRAPHY) if cells.str.contains(r"[^ -~]").any() else cells
    text, notes = _without_percent(text, table)
    plain = {mark: as_plain_numbers(text, mark) for mark in OTHER_MARK}
    values = {mark: plain[mark].cast(pl.Float64, strict=False) for mark in OTHER_MARK}
    mark = declared or max(OTHER_MARK, key=lambda mark: values[mark].count())
    stray = cells.is_not_null() & ~values[mark].is_finite().fill_null(False)
    if stray.any():
        number_like = (~stray | text.str.contains(WITH_UNIT)).filter(cells.is_not_null())
        if 2 * number_like.sum() < filled:
            return None
        problem = (
            f"It has {table.quote_cells(cells, stray)}, where a plain number is expected. Correct "
            "the file, or name such text in the option 'missing' to read it as no value."
        )
        # Among numbered genotypes, one called "Check" is no mistake.
        if ID_NAME.fullmatch(table.name_of(cells)):
            return ColumnReading(cells, None, problem)
        return ColumnReading(cells, "number", problem, mostly_numbers=True)

    ambiguous = (values["."] != values[","]).fill_null(False)
    proven = _conventions_of(text.filter(~ambiguous), mark)
    if ambiguous.any() and not declared:
        settled = _settle_mark(text.filter(ambiguous), proven or conventions)
        if settled is None:
            return _ask_for_mark(cells, ambiguous, table)
        mark = settled
    return ColumnReading(
        _whole_if_written_so(plain[mark], values[mark]), warnings=notes, conventions=proven
    )


def _without_percent(text: pl.Series, table: RawTable) -> tuple[pl.Series, list[str]]:
    """The text without percent signs, and a warning about that.

    13.09% becomes 13.09, unless another cell, such as 0.12, may be a share of one.
    """
    signed = text.str.ends_with("%")
    if not signed.any() or text.filter(~signed).str.contains(r"^(?:0?[.,]0*[1-9]|1$)").any():
        return text, []
    note = (
        f"Column '{table.name_of(text)}' holds percentages, such as "
        f"{quoted_cell(text.filter(signed)[0])}. They were read as they stand, without the sign."
    )
    return text.str.strip_suffix("%").str.strip_chars_end(), [note]


def as_plain_numbers(text: pl.Series, mark: Mark) -> pl.Series:
    """Numbers respelt as polars reads them. Null for a cell that is no number with this `mark`."""
    cell = pl.first()
    plain = cell.str.replace_many([OTHER_MARK[mark], " ", "'", mark], ["", "", "", "."])
    return (
        text.to_frame().select(pl.when(cell.str.contains(SPELLING[mark])).then(plain)).to_series()
    )


def _conventions_of(cells: pl.Series, mark: Mark) -> set[str]:
    """The conventions that these cells follow, if `mark` is their decimal mark."""
    roles = {mark: "decimal", OTHER_MARK[mark]: "thousands"}
    return {f"{roles[m]} {m}" for m in OTHER_MARK if cells.str.contains(m, literal=True).any()}


def _settle_mark(ambiguous: pl.Series, conventions: set[str]) -> Mark | None:
    """The one decimal mark with which the ambiguous cells follow the known conventions, if any."""
    fitting = [mark for mark in OTHER_MARK if _conventions_of(ambiguous, mark) <= conventions]
    return fitting[0] if len(fitting) == 1 else None


def _ask_for_mark(cells: pl.Series, ambiguous: pl.Series, table: RawTable) -> ColumnReading:
    problem = (
        f"It has {table.quote_cells(cells, ambiguous, 1)}, whose mark could be a decimal mark or a "
        "thousands mark. Send the table with the option decimal=comma or decimal=point."
    )
    marks = {"comma": "The decimal mark is a comma", "point": "The decimal mark is a point"}
    question = table.question("decimal", marks, cells, ambiguous)
    return ColumnReading(
        cells, "number", problem, is_ambiguous=True, question=question, mostly_numbers=True
    )
