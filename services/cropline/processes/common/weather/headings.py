"""Which columns hold the site, the date, the season's start and the temperatures, if not told."""

import re

from cropline.errors import BadInput, about_input, quoted
from cropline.formats.tables.schema import TableSchema, name_key
from cropline.processes.columns import find_column
from cropline.processes.sources import TableInput

# Patterns are for headings in lower case, with only their letters and digits, and no "(°C)".
CELSIUS = re.compile(r"(°|deg\.? ?|[_(\[])c[)\]]?$")
SITES = ("site", "siteid", "station", "stationid", "location", "farm", "env(ironment)?")
DATES = (
    "date",
    "(obs|observation|rating|visit|assessment|sampling)date",
    "datum|fecha|datetime|timestamp",
)
DAY_NAMES = ("time", "day")  # taken only if they hold dates
DATE_PARTS = (("year", "month|mo", "day|dy"), ("year", "doy|yday|dayofyear"))
STARTS = (
    "seasonstart",
    "sown(on)?|(dateof)?(sowing|planting)|(sow|sowing|plant|planting|seeding|drilling)date|planted",
)
COUNTED = ("planted", "sown")  # whole numbers here are seeds, or an orchard's year
AIR = "(t|(air)?temp(erature)?)(2m)?"
MEAN, LOWEST, HIGHEST = (f"{AIR}({s})|({s}){AIR}" for s in ("mean|avg", "min", "max"))
PLAIN_TEMPERATURE = "t2m|(air)?temp(erature)?"


def usual_column(schema: TableSchema, *names: str | None, numeric: bool = False) -> str | None:
    """The first of these that the table has."""
    present = {name_key(column.name) for column in schema.columns}
    found = next((name for name in names if name and name_key(name) in present), None)
    return found and find_column(schema, found, numeric=numeric)


def needed_column(table: TableInput, role: str, *names: str | None, numeric: bool = False) -> str:
    """The first of these that the table has. `role` is the table's input, for the message."""
    with about_input(role):
        return usual_column(table.schema, *names, numeric=numeric) or find_column(
            table.schema, next(filter(None, names), "")
        )


def site_column(table: TableInput, role: str, *names: str | None) -> str | None:
    """None in a table of one site that does not name it."""
    return usual_column(table.schema, *names) or _headed(table, role, *SITES)


def start_column(table: TableInput, role: str, otherwise: str = "") -> str | None:
    name = _headed(table, role, *STARTS)
    for column in table.schema.columns:
        if column.name == name and column.type == "integer" and name_key(name) in COUNTED:
            return None
        if column.name == name and column.type not in ("date", "datetime"):
            raise BadInput(
                f"'{role}': Column '{name}' seems to be the season's start, but does not hold "
                f"dates. {column.problem or 'Write them like 2024-05-31.'} {otherwise}".strip()
            )
    return name


def date_column(table: TableInput, role: str, *names: str | None) -> str:
    name = needed_column(table, role, *names)
    column = next(column for column in table.schema.columns if column.name == name)
    if column.type not in ("date", "datetime", "integer"):
        cause = column.problem or "Write them like 2024-05-31."
        raise BadInput(f"'{role}': Column '{name}' must hold dates. {cause}")
    return name


def date_columns(table: TableInput, role: str, *names: str | None) -> list[str]:
    """One of dates; or else the year with its day, or with the month and day."""
    if found := usual_column(table.schema, *names) or _headed(table, role, *DATES):
        return [date_column(table, role, found)]
    for parts in DATE_PARTS:
        columns = [_headed(table, role, part) for part in parts]
        if all(columns):
            return [needed_column(table, role, name, numeric=True) for name in columns]
    dated = [column.name for column in table.schema.columns if column.type in ("date", "datetime")]
    return [date_column(table, role, "date", *(n for n in dated if name_key(n) in DAY_NAMES))]


def temperature_columns(
    weather: TableInput, tmean: str | None, tmin: str | None, tmax: str | None
) -> list[str | None]:
    # Naming the two ends says to use them, even beside a column of means.
    if not (tmin and tmax):
        tmean = tmean or _headed(weather, "weather", "tmean", MEAN)
        tmin = tmin or _headed(weather, "weather", "tmin", LOWEST)
        tmax = tmax or _headed(weather, "weather", "tmax", HIGHEST)
    if not ((tmin and tmax) or (tmean := tmean or _headed(weather, "weather", PLAIN_TEMPERATURE))):
        raise BadInput(
            "Degree days need the weather's 'tmean', or its 'tmin' and 'tmax'. Say which columns "
            f"those are; it has {quoted([column.name for column in weather.schema.columns])}."
        )
    return [n and needed_column(weather, "weather", n, numeric=True) for n in (tmean, tmin, tmax)]


def _headed(table: TableInput, role: str, *patterns: str) -> str | None:
    """The column that fits the first pattern that any does."""
    keys = {
        column.name: re.sub(r"[\W_]", "", CELSIUS.sub("", name_key(column.name)))
        for column in table.schema.columns
    }
    for pattern in patterns:
        found = [name for name, key in keys.items() if re.fullmatch(pattern, key)]
        if len(found) > 1:
            raise BadInput(f"'{role}' has {quoted(found)}. Say which is meant, or keep only one.")
        if found:
            return found[0]
    return None
