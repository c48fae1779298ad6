"""Which columns hold the site, the date, the season's start and the temperatures, if not told."""

from cropline.errors import BadInput, about_input
from cropline.formats.tables.usual_headings import DATES, SITES
from cropline.methods.phenology.weather import headings
from cropline.methods.preparation.column_names import name_key
from cropline.phrases import quoted
from cropline.processes.columns import require_numbers
from cropline.processes.common.headings import (
    first_present_column,
    one_column_matching,
    require_column,
)
from cropline.processes.sources import TableInput

SOWING = "sowing|sown|sow|planting|planted|plant|seeding|seeded|drilling|drilled"
STARTS = (
    "seasonstart",
    f"sown(on)?|(dateof)?(sowing|planting)|planted(on)?|({SOWING})date|date(of)?({SOWING})",
)
MAY_BE_COUNTS = ("planted", "sown")  # whole numbers here are seeds, or an orchard's year


def site_column(table: TableInput, role: str, *names: str | None) -> str | None:
    """None in a table of one site that does not name it."""
    return first_present_column(table.schema, *names) or one_column_matching(
        table, role, *SITES, *headings.STATIONS
    )


def start_column(table: TableInput, role: str, otherwise: str = "") -> str | None:
    name = one_column_matching(table, role, *STARTS)
    if name is None:
        return None
    column = table.column(name)
    if column.type == "integer" and name_key(name) in MAY_BE_COUNTS:
        return None
    if not column.holds_dates:
        raise column.refusal(
            f"'{role}': Column '{name}' seems to be the season's start, but does not hold "
            f"dates. {column.problem or 'Write them like 2024-05-31.'} {otherwise}".strip()
        )
    return name


def date_column(table: TableInput, role: str, *names: str | None) -> str:
    name = require_column(table, role, *names)
    column = table.column(name)
    # Other text may be dates that could have been names, and is checked cell by cell.
    if column.meant_as or column.type in ("number", "boolean"):
        cause = column.problem or "Write them like 2024-05-31."
        raise column.refusal(f"'{role}': Column '{name}' must hold dates. {cause}")
    return name


def date_columns(table: TableInput, role: str, *names: str | None) -> list[str]:
    """One of dates; or else the year with its day, or with the month and day."""
    if found := first_present_column(table.schema, *names) or one_column_matching(
        table, role, *DATES
    ):
        return [date_column(table, role, found)]
    dated = [column.name for column in table.schema.columns if column.holds_dates]
    for parts in headings.DATE_PARTS:
        columns = [one_column_matching(table, role, part) for part in parts]
        if all(columns) and not set(columns) & set(dated):
            return [name for name in columns if name]  # 01 is text, so each cell is checked later
    return [date_column(table, role, "date", *headings.fitting(dated, *headings.DAY_NAMES))]


def clock_column(table: TableInput, dates: list[str]) -> str | None:
    """A logger's column of times, beside its dates."""
    others = [column.name for column in table.schema.columns if column.name not in dates]
    return next(iter(headings.fitting(others, headings.CLOCK)), None)


def variable_column(table: TableInput, name: str | None) -> str | None:
    """The column of a variable, whose heading may end in another unit than it did in training."""
    if name is None:
        return None
    key, columns = name_key(headings.without_unit(name)), table.schema.columns
    alike = (c.name for c in columns if name_key(headings.without_unit(c.name)) == key)
    return first_present_column(table.schema, name) or next(alike, None)


def measured_column(table: TableInput, role: str, name: str) -> str:
    """It may have a typo, which matters only if its day is used."""
    column = table.column(variable_column(table, name) or require_column(table, role, name))
    if column.meant_as != "number" or column.question:
        with about_input(role):
            require_numbers(column)
    return column.name


def temperature_columns(
    weather: TableInput, tmean: str | None = None, tmin: str | None = None, tmax: str | None = None
) -> list[str | None]:
    # Naming the two ends says to use them, even beside a column of means.
    if not (tmin and tmax):
        tmean = tmean or _headed(weather, "tmean", headings.MEAN)
        tmin = tmin or _headed(weather, "tmin", headings.LOWEST)
        tmax = tmax or _headed(weather, "tmax", headings.HIGHEST)
    if not ((tmin and tmax) or (tmean := tmean or _headed(weather, headings.PLAIN_TEMPERATURE))):
        raise BadInput(
            "Degree days need the weather's 'tmean', or its 'tmin' and 'tmax'. Say which columns "
            f"those are; it has {quoted([column.name for column in weather.schema.columns])}."
        )
    return [name and measured_column(weather, "weather", name) for name in (tmean, tmin, tmax)]


def _headed(weather: TableInput, *patterns: str) -> str | None:
    filled = (c.name for c in weather.schema.columns if c.missing < max(weather.schema.rows, 1))
    if len(found := headings.fitting(filled, *patterns)) > 1:
        raise BadInput(f"'weather' has {quoted(found)}. Say which is meant, or keep only one.")
    return next(iter(found), None)
