"""A table of weather or of satellite values, and which of its columns holds what."""

from dataclasses import dataclass

import polars as pl

from cropline.methods.phenology.features import Formula


@dataclass(frozen=True)
class WeatherTable:
    """The rows of one table of dated values, as days or as a logger's readings.

    Attributes
    ----------
    role : `weather` or `satellite`. All of a satellite's variables are sparse.
    frame : The rows. A column headed like `latitude` is used for the day length.
    date : The column of dates; or those of the year and its day; or of the year, month and day.
    columns : The heading of each variable, by the recipe's name for it. A unit in a heading,
        such as `(°F)`, is believed.
    formulas : Those of `Recipe.formulas` that this table supplies.
    site : The column of sites. None if one record serves every site.
    clock : The column of times of day, if the dates do not hold them.
    file : In a table that was stacked from several files, the column of their names.
    celsius_rows : In such a table, the column that marks the rows known to be in °C.
    name : The name of the table's own file, which may say whose weather it is.
    is_celsius : Whether the file's format says that all temperatures are in °C.
    from_service : Whether a weather service wrote the file.
    from_noaa : Whether that was NOAA, whose rain is in the unit that goes with its temperatures.
    """

    role: str
    frame: pl.DataFrame
    date: list[str]
    columns: dict[str, str]
    formulas: dict[str, Formula]
    site: str | None = None
    clock: str | None = None
    file: str | None = None
    celsius_rows: str | None = None
    name: str = ""
    is_celsius: bool = False
    from_service: bool = False
    from_noaa: bool = False

    @property
    def variables(self) -> list[str]:
        """The daily variables that its formulas read."""
        return list(dict.fromkeys(formula.variable for formula in self.formulas.values()))
