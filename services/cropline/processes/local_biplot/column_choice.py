"""Which columns are features, and which identify a row, as far as their headings say."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from cropline.formats.tables.schema import TableSchema
from cropline.formats.tables.usual_headings import DATES
from cropline.methods.preparation.column_names import name_key
from cropline.processes.columns import refuse_typos
from cropline.processes.common import trial_headings as usual
from cropline.processes.common.headings import NUMBERED, columns_matching, heading_key

# The headings that say which sample a row is, the most telling first.
ROW_IDS = (
    *usual.PLOT_IDS,
    *usual.PLANT_IDS,
    f"id|(sample|field){NUMBERED}?|image",
    *usual.GENOTYPES,
    *usual.FLIGHTS,
    *DATES,
    *usual.DAYS,
    *usual.ENVIRONMENTS,
    *usual.TREATMENT_NAMES,
    *usual.REPS,
    *usual.BLOCKS,
    *usual.ROWS,
    *usual.COLUMNS,
    *usual.RANGES,
)
_NO_FEATURES = re.compile(
    "|".join(ROW_IDS)
    + r"|(utm)?(easting|northing)m?|(utm|centroid|cent(re|er))[xy]|[xy]coord(inate)?"
    + r"|(input|file)row|objectid|fold|.*texturepairs"
)
_ENDS_IN_ID = re.compile(r".*([_ .](id|Id|ID)|[a-z](Id|ID))")
_JOINED = re.compile(r"_(right|input)$")  # added to a heading that two tables share


class FeatureChoice(NamedTuple):
    features: list[str]
    no_traits: list[str]  # ids, counts and coordinates that were passed over


def named_one_by_one(typed: Sequence[str]) -> frozenset[str]:
    """The keys of the names in `features` as it was sent, with the two ends of each range."""
    parts = (part for text in typed for part in (text, *re.split(r",|\.\.", text)))
    return frozenset(map(name_key, parts))


def choose_features(
    schema: TableSchema,
    matched: Sequence[str] | None,
    named: Collection[str],
    left_out: Collection[str],
) -> FeatureChoice:
    """From the columns that `features` has `matched`, or else from all that hold numbers.

    A column whose key is among the `named` is taken whatever its heading.
    """
    headings = [column.name for column in schema.columns]
    # Only these bear on what another heading means, and a wide table has very many others.
    beside = {n for n in headings if n.lower() in ("x", "y", "column_2") or n.endswith("n_valid")}
    if matched is None:
        columns = [column for column in schema.columns if column.name not in left_out]
        refuse_typos([column for column in columns if _is_trait(column.name, beside)])
        matched = [column.name for column in columns if column.holds_numbers]
    choice = FeatureChoice([], [])
    for name in matched:
        if name in left_out:
            continue
        if name_key(name) in named or _is_trait(name, beside):
            choice.features.append(name)
        else:
            choice.no_traits.append(name)
    return choice


def row_ids(schema: TableSchema) -> list[str]:
    """The columns that say which sample a row is."""
    empty = {column.name for column in schema.columns if column.missing == schema.rows}
    return columns_matching(schema, *ROW_IDS, besides=empty)


def whole_plot_columns(schema: TableSchema, features: Sequence[str]) -> list[str]:
    """For features measured on vegetation, their counterparts for all of a plot's pixels."""
    wanted = {name.replace("_vegetation_", "_all_") for name in features}.difference(features)
    return [c.name for c in schema.columns if c.name in wanted and c.holds_numbers]


def _is_trait(name: str, beside: Collection[str]) -> bool:
    name = _JOINED.sub("", name)
    if _NO_FEATURES.fullmatch(heading_key(name)) or _ENDS_IN_ID.fullmatch(name):
        return False
    return usual.is_trait_heading(name, beside)
