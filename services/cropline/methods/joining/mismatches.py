"""Joins that must not be made, and what to tell the sender about keys without a partner."""

import polars as pl

from cropline.errors import BadInput
from cropline.methods.joining.partners import partner_rows
from cropline.methods.joining.side import JoinSide
from cropline.phrases import quoted, quoted_cell

SAMPLE_KEYS = 5


def sample_keys(keys: pl.Series) -> str:
    return (
        ", ".join(map(quoted_cell, keys.unique(maintain_order=True).head(SAMPLE_KEYS))) or "no rows"
    )


def no_match(left: JoinSide, right: JoinSide, dated: bool) -> BadInput:
    ours, theirs = (side.key_texts() for side in (left, right))
    cure = near_misses(ours, theirs) or "Check that both are from the same trial."
    if (
        dated
        and left.keys.width > 1
        and partner_rows(left.keys[:, :-1], right.keys[:, :-1]).count()
    ):
        cure = (
            "The ids match, but the dates do not. Raise 'max_days' to take the nearest date, or "
            "join by id alone with match_dates=false."
        )
    return BadInput(
        f"No row matches. The {left.in_words} table's {quoted(left.key_names)} has "
        f"{sample_keys(ours)}; the {right.in_words} table's {quoted(right.key_names)} has "
        f"{sample_keys(theirs)}. {cure}"
    )


def refuse_lost_zeros(left: JoinSide, right: JoinSide) -> None:
    """Where one table has the keys 1.1 and 1.10, the other's number 1.1 may be either."""
    for one, other in ((left, right), (right, left)):
        for own, name in zip(one.key_names, other.key_names, strict=True):
            labels, numbers = one.columns[own], other.columns[name]
            if labels.dtype != pl.String or not numbers.dtype.is_float():
                continue
            ending = labels.filter(labels.str.contains(r"^[0-9]+\.[0-9]*[1-9]0+$"))
            if len(lost := ending.filter(ending.cast(numbers.dtype).is_in(numbers.implode()))):
                raise BadInput(
                    f"'{one.label}' has the key {quoted_cell(lost[0])}, but '{name}' of "
                    f"'{other.label}' was read as numbers, in which that equals {float(lost[0])}. "
                    "Upload that table again with the column kept as text "
                    f"(text_columns={quoted_cell(name)})."
                )


def refuse_unimaged_only(
    left: JoinSide, right: JoinSide, matched: pl.Series, used: pl.Series
) -> None:
    """Boundaries may reach past a mosaic, and so share ids with the notes of the next trial."""
    for side, other, marked in ((left, right, matched), (right, left, used)):
        pixels = side.columns.get("n_valid")
        if pixels is not None and pixels.dtype.is_numeric():
            seen = (pixels > 0).fill_null(False)
            if seen.any() and not (seen & marked).any():
                raise BadInput(
                    "No row matches, except for plots that no image shows (their 'n_valid' is 0). "
                    f"The {side.in_words} table's imaged plots are "
                    f"{sample_keys(side.key_texts(seen))}; the {other.in_words} table has "
                    f"{sample_keys(other.key_texts())}. Check that both are from the same trial."
                )


def near_misses(ours: pl.Series, theirs: pl.Series) -> str:
    """A sentence on two keys that differ only in case or leading zeros; empty if none do."""
    if not len(ours) or not len(theirs):
        return ""
    loose = pl.col("key").str.to_lowercase().str.replace_all(r"(^|[^0-9])0+([0-9])", "$1$2")
    left, right = (
        keys.to_frame().with_columns(loose=loose).unique("loose", maintain_order=True)
        for keys in (ours, theirs)
    )
    alike = left.join(right, on="loose", maintain_order="left")
    alike = alike.filter(pl.col("key") != pl.col("key_right"))
    if not alike.height:
        return ""
    return (
        f"{quoted_cell(alike['key'][0])} and {quoted_cell(alike['key_right'][0])} differ only in "
        "case or leading zeros, and were not matched. If they are the same, spell them alike."
    )


def refuse_repeats(right: JoinSide, used: pl.Series) -> None:
    repeated = right.keys.is_duplicated() & used
    if repeated.any():
        firsts = partner_rows(right.keys, right.keys)
        rows = (firsts == repeated.arg_true()[0]).arg_true() + 1
        swap = ", or swap 'left' and 'right'" if right.label == "right" else ""
        raise BadInput(
            f"The {right.in_words} table repeats keys, which would multiply rows: "
            f"{quoted(right.key_names)} has {sample_keys(right.key_texts(repeated))} more than "
            f"once (the first in rows {rows[0]} and {rows[1]}). Add a key that tells them apart, "
            f"or remove the repeats{swap}."
        )
