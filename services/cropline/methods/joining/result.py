"""The joined table, and what to say about the rows that found no partner."""

import polars as pl

from cropline.limits import check_size
from cropline.methods.joining.matching import RowMatch
from cropline.methods.joining.mismatches import near_misses, sample_keys
from cropline.methods.joining.side import JoinSide
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.column_names import name_key
from cropline.methods.preparation.ids import id_keys


def joined_table(match: RowMatch) -> tuple[pl.DataFrame, dict[str, str]]:
    """The left table's columns followed by the right one's, in the order of the left rows.

    Parameters
    ----------
    match : From `match_rows`.

    Returns
    -------
    The table, and the new names of the right columns whose own were taken. Those end in `_right`.
    With `max_days`, a column `days_apart` gives the right date less the left one.
    """
    join, left, right = match.join, match.left, match.right
    rows = match.partners.to_frame("right").with_row_index("left")
    if join.how in ("inner", "right"):
        rows = rows.drop_nulls()
    if join.how in ("right", "full"):
        rows = pl.concat([rows, (~match.used).arg_true().to_frame("right")], how="diagonal")
    check_size("the joined table", rows.height, len(left.columns) + len(right.columns))
    columns = dict(left.columns) if join.how == "left" else left.gathered(rows["left"])
    added = right.gathered(rows["right"])

    if rows["left"].has_nulls():
        for position, (ours, theirs) in enumerate(join.keys):
            columns[ours] = _key_of_either(match, rows, position, columns[ours], added[theirs])
    # A key of the same name would only be repeated, unless it is the nearest date.
    for ours, theirs in join.keys[:-1] if join.max_days else join.keys:
        if name_key(ours) == name_key(theirs):
            del added[theirs]

    # Parameters name columns in any case, so "Yield" beside "yield" would be a trap.
    ours_taken = set(map(name_key, columns))
    taken = ours_taken | set(map(name_key, added))
    renamed = {name: _free_name(name, taken) for name in added if name_key(name) in ours_taken}
    columns |= {renamed.get(name, name): cells for name, cells in added.items()}
    if join.max_days:
        gap = right.keys[:, -1].gather(rows["right"]) - left.keys[:, -1].gather(rows["left"])
        columns[_free_name("days_apart", taken)] = gap.dt.total_days()
    return pl.DataFrame(columns), renamed


def _key_of_either(
    match: RowMatch, rows: pl.DataFrame, position: int, ours: pl.Series, theirs: pl.Series
) -> pl.Series:
    """One key column, with the right table's key in the rows that have no left row."""
    left_keys, right_keys = match.left.keys[:, position], match.right.keys[:, position]
    if ours.dtype != theirs.dtype and right_keys.dtype == pl.Date:
        ours = ours if ours.dtype == pl.Datetime else left_keys.gather(rows["left"])
        theirs = right_keys.gather(rows["right"]).cast(ours.dtype)
    elif ours.dtype != theirs.dtype:
        ours, theirs = id_keys(ours), id_keys(theirs)
    return ours.zip_with(rows["left"].is_not_null(), theirs)


def _free_name(name: str, taken: set[str]) -> str:
    while name_key(name) in taken:
        name += "_right"
    taken.add(name_key(name))
    return name


def unmatched_keys(match: RowMatch) -> dict[JoinSide, pl.Series]:
    """For each table, the keys of its rows without a partner."""
    left, right = match.left, match.right
    return {left: left.key_texts(match.partners.is_null()), right: right.key_texts(~match.used)}


def join_warnings(
    match: RowMatch, unmatched: dict[JoinSide, pl.Series], renamed: dict[str, str]
) -> list[Note]:
    warnings = list(match.notes)
    for side, keys in unmatched.items():
        if len(keys):
            fate = "kept" if match.join.how in (side.label, "full") else "left out"
            warnings.append(
                f"Rows of the {side.in_words} table without a partner: {len(keys):,}, which were "
                f"{fate}. Their ids include {sample_keys(keys)}."
            )
    if hint := near_misses(*unmatched.values()):
        warnings.append(hint)
    return warnings + [
        f"Both tables have '{old}', so the second one's is called '{new}'."
        for old, new in renamed.items()
        if old not in match.right.key_names
    ]
