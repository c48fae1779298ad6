"""Labels that look like numbers: plots 1.1 and 1.10, or the rates None, 50 and 100.

As numbers, two plots would be one and a treatment would be gone. As text, a yield typed as 5.5 and
5.50 could not be analysed. So they stay text, and the role that a job gives them decides.
"""

import re

import polars as pl

from cropline.formats.tables.spellings import NO_VALUE
from cropline.methods.preparation.ids import id_keys, unnamed

ID_NAME = re.compile(
    r"(?i:plot|plant|entry|genotype|accession|line|sample|barcode|(.*[\W_])?(id|code))"
    r"|(?i:plot)[\W_]?(?i:id|no|nr|number)|.*[a-z](Id|ID)"
)
# Two whole numbers, joined by a mark or an E. One cell such as 5.05 or -1.2 shows measurements.
DOTTED = re.compile(r"^[0-9]+(?:[.,](?:0|[1-9][0-9]{0,2})|[eE][0-9]+)?$")
FIRST_CELLS = 50
MOST_LEVELS = 30


def are_numeric_labels(cells: pl.Series) -> bool:
    """Whether a column of text that reads as numbers would lose a label by it."""
    first = [cell for cell in cells.head(FIRST_CELLS).to_list() if cell]
    words = {cell for cell in first if not DOTTED.match(cell)}
    if all(word.lower() in NO_VALUE for word in words) and _would_merge(cells):
        return True
    return 2 * len(set(first)) <= len(first) + MOST_LEVELS and _has_level_none(cells)


def is_also_numbers(cells: pl.Series) -> bool:
    """Whether a column is text only for the sake of such labels."""
    if cells.dtype != pl.String or ID_NAME.fullmatch(cells.name):
        return False
    first = cells.first(ignore_nulls=True)
    if not isinstance(first, str) or not (
        first[:1].isdigit() or first.lower() in {*NO_VALUE, "none"}
    ):
        return False
    return are_numeric_labels(unnamed(cells))


def _numbers(spellings: pl.Series) -> pl.Series:
    return spellings.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _spellings(cells: pl.Series) -> pl.Series:
    """The different cells that are filled in."""
    spellings = cells.drop_nulls().unique()
    return spellings.filter(~spellings.str.to_lowercase().is_in(list(NO_VALUE)))


def _would_merge(cells: pl.Series) -> bool:
    """Whether two different labels, such as 1.1 and 1.10, would become the same number."""
    if not cells.str.contains(r"[.,][1-9][0-9]?0$|[0-9][eE][0-9]").any():
        return False
    spellings = _spellings(cells)
    if not spellings.str.contains(DOTTED.pattern).all():
        return False
    labels = id_keys(spellings.str.replace(",", ".", literal=True)).unique()
    # Beside 1.3, a 1.10 is no rounding, and it would be taken for another table's 1.1.
    has_both = labels.str.contains(r"\.[1-9]0$").any() and labels.str.contains(r"\.[1-9]$").any()
    return has_both or _numbers(labels).n_unique() < len(labels)


def _has_level_none(cells: pl.Series) -> bool:
    """Whether None is a treatment among a few numbers that repeat, and not a missing value."""
    if not cells.is_in(["None", "none", "NONE"]).any():
        return False
    spellings = _spellings(cells)
    levels = spellings.filter(spellings.str.to_lowercase() != "none")
    is_few = 0 < len(levels) <= MOST_LEVELS and 2 * len(spellings) <= cells.count()
    # 1,000 may be one or a thousand, which only the whole table can settle.
    return (
        is_few and not _numbers(levels).has_nulls() and not levels.str.contains(",[0-9]{3}$").any()
    )
