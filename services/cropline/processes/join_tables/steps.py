import polars as pl

from cropline.errors import quoted
from cropline.formats.tables.cells import check_size
from cropline.formats.tables.schema import name_key
from cropline.methods.joining import partner_rows
from cropline.methods.preparation.ids import id_keys
from cropline.processes.common.joining.mismatches import (
    near_misses,
    no_match,
    refuse_repeats,
    refuse_unseen_only,
    sample_keys,
)
from cropline.processes.common.joining.side import Side
from cropline.processes.join_tables.declaration import JoinInputs, holds_dates
from cropline.processes.steps import Context, Result
from cropline.reports.content import Report

SUMMARY_KEYS = 1000


def start(inputs: JoinInputs, context: Context) -> Result:
    pairs = inputs.keys
    both_timed = all(column.type == "datetime" for column in pairs[-1])
    by_day = bool(inputs.max_days) or (holds_dates(pairs[-1]) and not both_timed)
    left = Side("left", inputs.left, [pair[0] for pair in pairs], by_day)
    right = Side("right", inputs.right, [pair[1] for pair in pairs], by_day)

    partners = partner_rows(left.keys, right.keys, inputs.max_days)
    used = pl.repeat(False, right.keys.height, eager=True).scatter(partners.drop_nulls(), True)
    if not used.any():
        raise no_match(left, right, holds_dates(pairs[-1]))
    refuse_unseen_only(left, right, partners.is_not_null(), used)
    refuse_repeats(right, used)
    cleared, warnings = _clear_codes(inputs, left, right)
    table, renamed = _joined(inputs, left, right, partners, used)

    lonely = {left: left.key_texts(partners.is_null()), right: right.key_texts(~used)}
    unmatched = {side: _counted(side, keys) for side, keys in lonely.items()}
    for side, keys in unmatched.items():
        if keys.height:
            fate = "kept" if inputs.how in (side.label, "full") else "left out"
            warnings.append(
                f"Rows of the {side.label} table without a partner: {len(lonely[side]):,}, which "
                f"were {fate}. Their keys include {sample_keys(keys['key'])}."
            )
    if hint := near_misses(lonely[left], lonely[right]):
        warnings.append(hint)
    warnings += [
        f"Both tables have '{old}', so the right one's is called '{new}'."
        for old, new in renamed.items()
        if old not in right.key_names
    ]
    within = f", taking the nearest date within {inputs.max_days} days" if inputs.max_days else ""
    return Result(
        summary={
            "rows": table.height,
            "matched_rows": partners.count(),
            "left_on": left.key_names,
            "right_on": right.key_names,
            **{f"unmatched_{s.label}_rows": len(keys) for s, keys in lonely.items()},
            **{
                f"unmatched_{side.label}": keys["key"].head(SUMMARY_KEYS).to_list()
                for side, keys in unmatched.items()
            },
            "missing_values": cleared,
            "renamed": renamed,
        },
        table=table,
        outputs={"unmatched": pl.concat(unmatched.values())},
        warnings=warnings,
        report=Report(
            findings=[
                f"{partners.count():,} of the {len(partners):,} rows of '{inputs.left.name}' found "
                f"a partner in '{inputs.right.name}' by {quoted(left.key_names)}{within}.",
                f"{used.sum():,} of the {len(used):,} rows of '{inputs.right.name}' were matched, "
                f"and the joined table has {table.height:,} rows.",
            ],
            show=["unmatched", "table"] if any(map(len, lonely.values())) else ["table"],
        ),
    )


def _joined(
    inputs: JoinInputs, left: Side, right: Side, partners: pl.Series, used: pl.Series
) -> tuple[pl.DataFrame, dict[str, str]]:
    """The table, and the new names of right columns whose own were taken."""
    rows = partners.to_frame("right").with_row_index("left")
    if inputs.how in ("inner", "right"):
        rows = rows.drop_nulls()
    if inputs.how in ("right", "full"):
        rows = pl.concat([rows, (~used).arg_true().to_frame("right")], how="diagonal")
    check_size("the joined table", rows.height, len(left.columns) + len(right.columns))
    columns = dict(left.columns) if inputs.how == "left" else left.gathered(rows["left"])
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
    for ours, theirs in key_pairs[: -1 if inputs.max_days else None]:
        if name_key(ours) == name_key(theirs):
            del added[theirs]

    # Parameters name columns in any case, so "Yield" beside "yield" would be a trap.
    ours_taken = set(map(name_key, columns))
    taken = ours_taken | set(map(name_key, added))
    renamed = {name: _free_name(name, taken) for name in added if name_key(name) in ours_taken}
    columns |= {renamed.get(name, name): cells for name, cells in added.items()}
    if inputs.max_days:
        gap = right.keys[:, -1].gather(rows["right"]) - left.keys[:, -1].gather(rows["left"])
        columns[_free_name("days_apart", taken)] = gap.dt.total_days()
    return pl.DataFrame(columns), renamed


def _free_name(name: str, taken: set[str]) -> str:
    while name_key(name) in taken:
        name += "_right"
    taken.add(name_key(name))
    return name


def _clear_codes(
    inputs: JoinInputs, left: Side, right: Side
) -> tuple[dict[str, dict[str, int]], list[str]]:
    # One table's code may be a real value in the other: an index can well be -5.
    codes = [str(code) for code in inputs.missing_values]
    cleared, warnings = {}, []
    for side in (left, right):
        uses_codes = inputs.missing_in in (side.label, "both")
        found = side.find_codes(codes, remove=uses_codes)
        if uses_codes:
            cleared[side.label] = found
        elif found:
            warnings.append(
                f"The {side.label} table has 'missing_values' too, in {quoted(list(found))}. They "
                "were kept as values; missing_in=both would clear them."
            )
    return cleared, warnings


def _counted(side: Side, keys: pl.Series) -> pl.DataFrame:
    counts = keys.to_frame().group_by("key", maintain_order=True).len("rows")
    return counts.select(pl.lit(side.label).alias("table"), "key", pl.col("rows").cast(pl.Int64))
