"""Which columns of a weather or satellite table are measurements."""

import re
from collections.abc import Collection

from cropline.formats.tables.schema import ColumnSchema
from cropline.methods.phenology import signatures
from cropline.methods.phenology.features import DAYS, DOY, GDD, SITE_SEASON
from cropline.methods.phenology.recipe import TableColumns
from cropline.methods.phenology.weather import headings
from cropline.methods.preparation.column_names import name_key
from cropline.processes.common.weather.headings import clock_column, measured_column
from cropline.processes.sources import TableInput

OUR_NAMES = (SITE_SEASON, DOY, DAYS, GDD, signatures.COLUMN)
NOT_WEATHER = {
    *OUR_NAMES,
    *("year", "month", "day", "yday", "week", "hour", "record", "#"),
    *("lat", "latitude", "lon", "long", "longitude", "elevation", "altitude"),
}
ID = re.compile(r"(^|[ _.-]|station|site)id$|^(station|site|wmo)([ _.-]?(no|nr|number|code))?$")


def table_columns(
    table: TableInput,
    site: str | None,
    date: list[str],
    variables: list[str] | None,
    temperatures: Collection[str | None] = (),
) -> TableColumns:
    keys = (site, *date, clock_column(table, date))
    if variables is None:
        every = {name_key(column.name) for column in table.schema.columns}
        variables = [
            measured_column(table, "weather", column.name)
            for column in table.schema.columns
            if column.name not in keys
            and column.missing < table.schema.rows
            and _is_measured(column, every)
        ]
    names = [metric_name(name, name in temperatures) for name in variables if name not in keys]
    return TableColumns(site=site, date=date[0] if len(date) == 1 else None, variables=names)


def _is_measured(column: ColumnSchema, every: Collection[str]) -> bool:
    """A column of numbers with a typo counts too, so that it is not silently left out."""
    key = name_key(column.name)
    # Météo-France heads the quality of TN as QTN.
    is_quality = headings.QUALITY.search(key) or (key.startswith("q") and key[1:] in every)
    if key.partition(" (")[0] in NOT_WEATHER or ID.search(key) or is_quality:
        return False
    return column.holds_numbers or column.meant_as == "number"


def metric_name(heading: str, is_temperature: bool = False) -> str:
    """A variable's name, without a unit that its values are converted from."""
    converted = headings.temperature_unit(heading) not in (None, "celsius")
    if (converted and (is_temperature or "°" in heading)) or headings.is_in_inches(heading):
        return headings.without_unit(heading)
    return heading
