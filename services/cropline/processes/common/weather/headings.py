"""Which columns hold the site, the date, the season's start and the temperatures, if not told."""

from cropline.errors import BadInput
from cropline.formats.tables.schema import name_key
from cropline.phrases import quoted
from cropline.processes.common.headings import (
    DATES,
    SITES,
    headed_column,
    named_column,
    needed_column,
)
from cropline.processes.sources import TableInput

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


def site_column(table: TableInput, role: str, *names: str | None) -> str | None:
    """None in a table of one site that does not name it."""
    return named_column(table.schema, *names) or headed_column(table, role, *SITES)


def start_column(table: TableInput, role: str, otherwise: str = "") -> str | None:
    name = headed_column(table, role, *STARTS)
    if name is None:
        return None
    column = table.column(name)
    if column.type == "integer" and name_key(name) in COUNTED:
        return None
    if not column.holds_dates:
        raise column.refusal(
            f"'{role}': Column '{name}' seems to be the season's start, but does not hold "
            f"dates. {column.problem or 'Write them like 2024-05-31.'} {otherwise}".strip()
        )
    return name


def date_column(table: TableInput, role: str, *names: str | None) -> str:
    name = needed_column(table, role, *names)
    column = table.column(name)
    # Other text may be dates that could have been names, and is checked cell by cell.
    if column.meant_as or column.type in ("number", "boolean"):
        cause = column.problem or "Write them like 2024-05-31."
        raise column.refusal(f"'{role}': Column '{name}' must hold dates. {cause}")
    return name


def date_columns(table: TableInput, role: str, *names: str | None) -> list[str]:
    """One of dates; or else the year with its day, or with the month and day."""
    if found := named_column(table.schema, *names) or headed_column(table, role, *DATES):
        return [date_column(table, role, found)]
    for parts in DATE_PARTS:
        columns = [headed_column(table, role, part) for part in parts]
        if all(columns):
            return [needed_column(table, role, name, numeric=True) for name in columns]
    dated = [column.name for column in table.schema.columns if column.holds_dates]
    return [date_column(table, role, "date", *(n for n in dated if name_key(n) in DAY_NAMES))]


def temperature_columns(
    weather: TableInput, tmean: str | None, tmin: str | None, tmax: str | None
) -> list[str | None]:
    # Naming the two ends says to use them, even beside a column of means.
    if not (tmin and tmax):
        tmean = tmean or headed_column(weather, "weather", "tmean", MEAN)
        tmin = tmin or headed_column(weather, "weather", "tmin", LOWEST)
        tmax = tmax or headed_column(weather, "weather", "tmax", HIGHEST)
    if not (
        (tmin and tmax) or (tmean := tmean or headed_column(weather, "weather", PLAIN_TEMPERATURE))
    ):
        raise BadInput(
            "Degree days need the weather's 'tmean', or its 'tmin' and 'tmax'. Say which columns "
            f"those are; it has {quoted([column.name for column in weather.schema.columns])}."
        )
    return [n and needed_column(weather, "weather", n, numeric=True) for n in (tmean, tmin, tmax)]
