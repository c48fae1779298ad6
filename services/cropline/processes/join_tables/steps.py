import polars as pl

from cropline.formats.tables.schema import TableSchema
from cropline.formats.tables.spellings import without_codes
from cropline.formats.tables.values import read_again
from cropline.methods.joining.result import join_warnings, joined_table, unmatched_keys
from cropline.methods.joining.side import JoinSide
from cropline.phrases import quoted
from cropline.processes.join_tables.declaration import JoinInputs
from cropline.processes.steps import Context, Result
from cropline.reports.content import Report

SUMMARY_KEYS = 1000


def start(inputs: JoinInputs, context: Context) -> Result:
    match = inputs.prepare()
    left, right, partners, used = match.left, match.right, match.partners, match.used
    cleared, kept_codes = _clear_codes(inputs, left, right)
    table, renamed = joined_table(match)
    unmatched = unmatched_keys(match)
    counts = {side: _counted(side, keys) for side, keys in unmatched.items()}
    warnings = [*kept_codes, *join_warnings(match, unmatched, renamed)]
    within = f", taking the nearest date within {inputs.max_days} days" if inputs.max_days else ""
    return Result(
        summary={
            "rows": table.height,
            "matched_rows": partners.count(),
            "left_on": left.key_names,
            "right_on": right.key_names,
            **{f"unmatched_{s.label}_rows": len(keys) for s, keys in unmatched.items()},
            **{
                f"unmatched_{side.label}": keys["key"].head(SUMMARY_KEYS).to_list()
                for side, keys in counts.items()
            },
            "missing_values": cleared,
            "renamed": renamed,
        },
        table=table,
        outputs={"unmatched": pl.concat(counts.values())},
        warnings=warnings,
        report=Report(
            findings=[
                f"{partners.count():,} of the {len(partners):,} rows of '{inputs.left.name}' found "
                f"a partner in '{inputs.right.name}' by {quoted(left.key_names)}{within}.",
                f"{used.sum():,} of the {len(used):,} rows of '{inputs.right.name}' were matched, "
                f"and the joined table has {table.height:,} rows.",
            ],
            show=["unmatched", "table"] if any(map(len, unmatched.values())) else ["table"],
        ),
    )


def _clear_codes(
    inputs: JoinInputs, left: JoinSide, right: JoinSide
) -> tuple[dict[str, dict[str, int]], list[str]]:
    # One table's code may be a real value in the other: an index can well be -5.
    codes = [str(code) for code in inputs.missing_values]
    cleared, warnings = {}, []
    for side, table in ((left, inputs.left), (right, inputs.right)):
        uses_codes = inputs.missing_in in (side.label, "both")
        found = _find_codes(side, table.schema, codes, remove=uses_codes)
        if uses_codes:
            cleared[side.label] = found
        elif found:
            warnings.append(
                f"The codes in 'missing_values' occur in the {side.in_words} table too, in "
                f"{quoted(list(found))}. They were kept as values; set missing_in=both to clear "
                "them."
            )
    return cleared, warnings


def _find_codes(
    side: JoinSide, schema: TableSchema, codes: list[str], *, remove: bool
) -> dict[str, int]:
    """How many cells of each column, keys apart, are missing-value codes."""
    counts = {}
    for column in schema.columns:
        if not codes or column.name in side.key_names:
            continue
        cells = side.columns[column.name]
        cleared = without_codes(cells, codes)
        if found := cleared.null_count() - cells.null_count():
            counts[column.name] = found
            if remove:
                # A code such as "dead" may be all that kept a column from being numbers.
                side.columns[column.name] = (
                    read_again(column.name, cleared) if column.meant_as else cleared
                )
    return counts


def _counted(side: JoinSide, keys: pl.Series) -> pl.DataFrame:
    counts = keys.to_frame().group_by("key", maintain_order=True).len("rows")
    return counts.select(pl.lit(side.label).alias("table"), "key", pl.col("rows").cast(pl.Int64))
