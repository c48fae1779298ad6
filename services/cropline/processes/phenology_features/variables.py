"""Which columns of a weather or satellite table are measurements, and which of those are rain."""

import re

from cropline.formats.phenology_models import Record
from cropline.formats.tables.schema import name_key
from cropline.methods.phenology.features import DAYS, DOY, GDD, SITE_SEASON
from cropline.processes.columns import require_numbers
from cropline.processes.common.weather import signatures
from cropline.processes.sources import TableInput

OUR_NAMES = (SITE_SEASON, DOY, DAYS, GDD, signatures.COLUMN)
NOT_WEATHER = {
    *OUR_NAMES,
    *("year", "month", "day", "yday", "week"),
    *("lat", "latitude", "lon", "long", "longitude", "elevation", "altitude"),
}
ID = re.compile(r"(^|[ _.-]|station|site)id$|^(station|site|wmo)([ _.-]?(no|nr|number|code))?$")
RAIN = re.compile(
    r"precip|(?<![a-z])(rain|prec(?![a-z]))|prcp|prectot|pluie|lluvia|niederschlag|^(rr|tp|ppt)$"
)


def record_of(
    table: TableInput, site: str | None, date: list[str], variables: list[str] | None
) -> Record:
    if variables is None:
        columns = [
            column
            for column in table.schema.columns
            if column.name not in (site, *date)
            and name_key(column.name) not in NOT_WEATHER
            and not ID.search(name_key(column.name))
        ]
        for column in columns:
            if column.meant_as == "number":  # one typo must not silently drop a variable
                require_numbers(column)
        rows = table.schema.rows
        variables = [c.name for c in columns if c.holds_numbers and c.missing < rows]
    variables = [name for name in variables if name not in (site, *date)]
    return Record(site=site, date=date[0] if len(date) == 1 else None, variables=variables)


def rain_among(variables: list[str]) -> list[str]:
    return [name for name in variables if RAIN.search(name_key(name))]
