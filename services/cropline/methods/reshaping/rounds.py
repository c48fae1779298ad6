"""Rounds of scoring that took several days."""

import numpy as np
import polars as pl

ROUND_GAP = 3  # days; scoring may go on after a weekend


def scoring_rounds(days: pl.Series, subjects: np.ndarray, traits: np.ndarray) -> pl.Series:
    """Each observation's day, or the first of a round that took several.

    A day goes on with a trait's round if it follows closely and repeats none of its `subjects`.
    """
    frame = pl.DataFrame({"day": days, "subject": subjects, "trait": traits}).with_row_index()
    by_day = frame.group_by("trait", "day").agg("subject", "index").sort("trait", "day")
    firsts, seen = days.clone(), set[int]()
    last_trait = last_day = start = None
    for trait, day, scored, rows in by_day.iter_rows():
        if trait != last_trait or (day - last_day).days > ROUND_GAP or not seen.isdisjoint(scored):
            start, seen = day, set()
        else:
            firsts = firsts.scatter(rows, start)
        seen.update(scored)
        last_trait, last_day = trait, day
    return firsts
