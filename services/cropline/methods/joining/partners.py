"""Pair the rows of two tables by their keys, and by the nearest day."""

import numpy as np
import polars as pl

DAYS_PER_ID = 2**33  # more than any two dates are apart


def partner_rows(left: pl.DataFrame, right: pl.DataFrame, max_days: int = 0) -> pl.Series:
    """For each left row, the first right row with exactly the same keys. Nothing is checked.

    Parameters
    ----------
    left, right : Only the keys, in the same order and types. A key with a null matches nothing.
    max_days : If above 0, the last key is a date, and the nearest within this many days is taken:
        the earlier one on a tie.

    Returns
    -------
    The right row's index for each left row, or null where there is none.
    """
    names = [f"key_{n}" for n in range(left.width)]
    wanted, offered = (
        pl.DataFrame(dict(zip(names, keys.get_columns(), strict=True))) for keys in (left, right)
    )
    if max_days:
        return _nearest(wanted, offered, max_days)
    offered = offered.with_row_index("partner").drop_nulls().unique(names, keep="first")
    return wanted.join(offered, on=names, how="left", maintain_order="left")["partner"]


def _nearest(wanted: pl.DataFrame, offered: pl.DataFrame, max_days: int) -> pl.Series:
    """Each id gets its own stretch of one time line, so that a single search finds all."""
    both = pl.concat([wanted, offered])
    ids = partner_rows(both[:, :-1], offered[:, :-1]).cast(pl.Int64) if both.width > 1 else 0
    line = both.to_series(-1).cast(pl.Int64) + ids * DAYS_PER_ID
    asked, given = line[: wanted.height], line[wanted.height :]
    partners = pl.Series("partner", dtype=pl.UInt32).clear(wanted.height)
    if not given.count():
        return partners
    points, firsts = np.unique(given.drop_nulls().to_numpy(), return_index=True)
    at = asked.drop_nulls().to_numpy()
    later = np.searchsorted(points, at).clip(max=len(points) - 1)
    earlier = (later - 1).clip(min=0)
    nearest = np.where(abs(points[later] - at) < abs(points[earlier] - at), later, earlier)
    near = abs(points[nearest] - at) <= max_days
    rows = given.is_not_null().arg_true().gather(firsts[nearest[near]])
    return partners.scatter(asked.is_not_null().arg_true().filter(near), rows)
