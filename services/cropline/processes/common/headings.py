"""The one way to find a column that the sender did not name: by its usual headings."""

import re
from collections.abc import Collection

from cropline.errors import BadInput, about_input
from cropline.formats.tables.schema import ColumnSchema, TableSchema
from cropline.formats.tables.usual_headings import SITES
from cropline.methods.preparation.column_names import name_key
from cropline.phrases import quoted
from cropline.processes.columns import find_column
from cropline.processes.sources import TableInput

# Patterns are for headings in lower case, with only their letters and digits, and no "(°C)".
CELSIUS = re.compile(r"(°|deg\.? ?|[_(\[])c[)\]]?$")
NUMBERED = "(id|no|nr|number)"
PLOTS = ("plot", f"plot{NUMBERED}")
PLANTS = ("plant", f"plant{NUMBERED}")
VARIETIES = ("variety", "genotype", "cultivar")
CROP_VARIETIES = (*VARIETIES, "hybrid|clone|accession|line|cv|sorte|species")
TREATMENTS = ("treatment",)
PLACES = (*SITES, "trial|experiment", *PLOTS)  # a plant is in only one of each
FIELDS = ("field", "fieldid", "parcel", "plot", "id")
DESIGN = ("trial|test|experiment|year|season|block|rep(licate|no)?|row|range|col(umn)?|entry|line",)


def heading_key(name: str) -> str:
    """A heading in the form that the patterns match. A star is kept, since b* is not band b."""
    return re.sub(r"[^\w*]|_", "", CELSIUS.sub("", name_key(name)))


def columns_matching(
    schema: TableSchema, *patterns: str, besides: Collection[str | None] = ()
) -> list[str]:
    """Every column whose heading fits, in the order of the patterns."""
    keys = {c.name: heading_key(c.name) for c in schema.columns if c.name not in besides}
    fitting = (name for each in patterns for name, key in keys.items() if re.fullmatch(each, key))
    return list(dict.fromkeys(fitting))


def one_column_matching(table: TableInput, role: str, *patterns: str) -> str | None:
    """The first match, with the patterns tried in order. Two matches for one pattern are refused.

    `role` is the table's input.
    """
    for pattern in patterns:
        if len(found := columns_matching(table.schema, pattern)) > 1:
            raise BadInput(f"'{role}' has {quoted(found)}. Say which is meant, or keep only one.")
        if found:
            return found[0]
    return None


def first_present_column(
    schema: TableSchema, *names: str | None, numeric: bool = False
) -> str | None:
    """The first of these that the table has, in the table's spelling."""
    present = {name_key(column.name) for column in schema.columns}
    found = next((name for name in names if name and name_key(name) in present), None)
    return found and find_column(schema, found, numeric=numeric)


def require_column(table: TableInput, role: str, *names: str | None, numeric: bool = False) -> str:
    """The first of these that the table has, or else a refusal."""
    with about_input(role):
        return first_present_column(table.schema, *names, numeric=numeric) or find_column(
            table.schema, next(filter(None, names), "")
        )


def is_row_number_heading(name: str, beside: Collection[str]) -> bool:
    """R and pandas write their row numbers first, with no heading unless they read them again."""
    if name == "column_1":
        return "column_2" not in beside  # else the table has no headings at all
    return heading_key(name) in ("unnamed0", "rownames")


def is_id_heading(column: ColumnSchema) -> bool:
    patterns = (*PLOTS, *PLANTS, *VARIETIES, *TREATMENTS, *SITES, *FIELDS, *DESIGN)
    return bool(re.fullmatch("|".join(patterns), heading_key(column.name)))
