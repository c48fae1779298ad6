"""How people write the absence of a value, and how text is kept from becoming a formula."""

from collections.abc import Sequence

import polars as pl

from cropline.formats.tables.cells import blanked
from cropline.methods.preparation.ids import id_keys

# In lower case. They count only among numbers, dates and booleans: a treatment may be called NA.
NO_VALUE = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "<na>", "#n/a", "#na", "#nv", "nan", "-nan", "nat", "null"}
    | {"\\n", "missing", ".", "-", "--", "–", "—", "?"}
)
# What a failed calculation leaves. These are no value either, but the sender is warned.
FAILED_VALUE = frozenset(
    {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "none"}
    | {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")}
)

# A spreadsheet runs text that starts like this, unless an apostrophe comes first. Apostrophes
# already there get one more, so that reading can take exactly one away.
FORMULA_START = r"'*(?:\s*[-=+@＝＋－＠]|[\t\r])"


def without_codes(cells: pl.Series, codes: Sequence[str]) -> pl.Series:
    """Null for each cell that is one of a sender's own missing-value codes."""
    declared = pl.Series(codes, dtype=pl.String).str.strip_chars()
    if cells.dtype.is_numeric():
        numbers = declared.cast(pl.Float64, strict=False)
        return blanked(cells, cells.cast(pl.Float64).is_in(numbers.to_list()))
    return blanked(cells, id_keys(cells).is_in(id_keys(declared).to_list()))
