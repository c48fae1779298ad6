"""The joined table, and what to say about the rows that found no partner."""

import polars as pl

from cropline.limits import check_size
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.column_names import name_key
from cropline.methods.preparation.ids import id_keys
from cropline.processes.common.joining.matching import RowMatch
from cropline.processes.common.joining.mismatches import near_misses, sample_keys
from cropline.processes.common.joining.side import Side


def joined_table(match: RowMatch) -> tuple[pl.DataFrame, dict[str, str]]:
    """The table, and the new names of right columns whose own were taken."""
    join, left, right, partners, used = (
        match.join,
        match.left,
        match.right,
        match.partners,
        match.used,
    )
    rows = partners.to_frame("right").with_row_index("left")
    if join.how in ("inner", "right"):
        rows = rows.drop_nulls()
    if join.how in ("right", "full"):
        rows = pl.concat([rows, (~used).arg_true().to_frame("right")], how="diagonal")
    check_size("the joined table", rows.height, len(left.columns) + len(right.columns))
    columns = dict(left.columns) if join.how == "left" else left.gathered(rows["left"])
    added = right.gathered(rows["right"])

    key_pairs = list(zip(left.key_names, right.key_names, strict=True))
    if rows["left"].has_nulls():
        for n, (ours, theirs) in enumerate(key_pairs):
            own, other = columns[ours], added[theirs]
            if own.dtype != other.dtype and right.keys.dtypes[n] == pl.Date:
                own = own if own.dtype == pl.Datetime else left.keys[:, n].gather(rows["left"])
                other = right.keys[:, n].gather(rows["right"]).cast(own.dtype)
            elif own.dtype != other.dtype:
                own, other = id_keys(own), id_keys(other)
            columns[ours] = own.zip_with(rows["left"].is_not_null(), other)
    # A key of the same name would only be repeated, unless it is the nearest date.
    for ours, theirs in key_pairs[: -1 if join.max_days else None]:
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


def _free_name(name: str, taken: set[str]) -> str:
    while name_key(name) in taken:
        name += "_right"
    taken.add(name_key(name))
    return name


def lonely_keys(match: RowMatch) -> dict[Side, pl.Series]:
    """For each table, the keys of its rows without a partner."""
    left, right = match.left, match.right
    return {left: left.key_texts(match.partners.is_null()), right: right.key_texts(~match.used)}


def join_warnings(
    match: RowMatch, lonely: dict[Side, pl.Series], renamed: dict[str, str]
) -> list[Note]:
    warnings = list(match.notes)
    for side, keys in lonely.items():
        if len(keys):
            fate = "kept" if match.join.how in (side.label, "full") else "left out"
            warnings.append(
                f"Rows of the {side.in_words} table without a partner: {len(keys):,}, which were "
                f"{fate}. Their ids include {sample_keys(keys)}."
            )
    if hint := near_misses(*lonely.values()):
        warnings.append(hint)
    return warnings + [
        f"Both tables have '{old}', so the second one's is called '{new}'."
        for old, new in renamed.items()
        if old not in match.right.key_names
    ]
