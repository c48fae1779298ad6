"""The recipe: every setting by which weather becomes features. Its fields are stored as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from cropline.methods.model_meta import Meta
from cropline.methods.phenology.degree_days import Chilling, Cutoff
from cropline.methods.phenology.features import CHILL, DAY_LENGTH, DAYS, DOY, GDD, Formula, sum_name
from cropline.methods.phenology.seasons import LEADS, LONGEST_SEASON, Calendar
from cropline.methods.phenology.units import Unit

SIGNATURE_PREFIX = "sums from "


def month_day(text: str) -> str:
    """`MM-DD`, of a day that every year has."""
    try:
        month, day = map(int, text.split("-"))
        return f"{date(2001, month, day):%m-%d}"
    except (ValueError, OverflowError):
        raise ValueError(
            f"'{text:.40}' is not a month and day that every year has; write 1 July as 07-01"
        ) from None


MonthDay = Annotated[str, AfterValidator(month_day)]


@dataclass(frozen=True)
class TemperatureNames:
    """The names of the daily mean, minimum and maximum, whether or not a table has them all."""

    mean: str
    low: str
    high: str

    @property
    def names(self) -> list[str]:
        return [self.mean, self.low, self.high]


class TableColumns(Meta):
    """The columns of a table of dated values."""

    site: str | None  # None where one record serves every site
    date: str | None  # None where the year and the day have columns of their own
    variables: list[str]


class Recipe(Meta):
    """How daily weather becomes features.

    Attributes
    ----------
    site : The ratings' column of sites, if they have one.
    season_start : The month and day on which all sums begin, as `MM-DD`. None if each plot has
        its own start.
    start_column : The ratings' column of those starts, such as the sowing dates.
    doy_start : The month and day on which `doy` is 1.
    lead_days : A plot counts its days from the last `doy_start` up to this many days after its
        own start. `rating_features` sets it.
    season_days : For how many days a field is followed, usually 366.
    base_temperature, upper_temperature : Degree days count what lies between these, in °C.
    cutoff : Whether the day's `mean` or its `extremes` are held between those two.
    weather, satellite : Each table's `TableColumns`: its site, its date, and the variables that
        become features.
    tmean, tmin, tmax : The variables that are the daily mean, minimum and maximum temperature.
        Either the mean or both extremes are needed.
    sums : The variables that are also summed over the season.
    rain : The variables whose readings add up, and whose gaps are filled with zero.
    sparse : The weather's variables that were measured only now and then, as the satellite's
        always are.
    max_sparse_gap : The most days in a row over which a sparse variable is interpolated.
    fill_gaps : Whether short gaps are filled. Otherwise a gap is an error.
    chilling : The model for the feature `chill`, `hours` or `utah`, if it is wanted.
    day_length : Whether to add the hours from sunrise to sunset.
    temperature_unit : The unit of temperatures whose headings state none, if it is known.
    """

    site: str | None
    season_start: MonthDay | None
    start_column: str | None
    doy_start: MonthDay
    lead_days: int = Field(ge=0, le=365)
    season_days: int = Field(ge=1, le=LONGEST_SEASON + 1)
    base_temperature: float
    weather: TableColumns
    tmean: str | None
    tmin: str | None
    tmax: str | None
    satellite: TableColumns | None
    sums: list[str]
    rain: list[str]
    sparse: list[str]
    max_sparse_gap: int = Field(ge=0, le=LONGEST_SEASON)
    fill_gaps: bool
    upper_temperature: float | None = None
    cutoff: Cutoff = "mean"
    chilling: Chilling | None = None
    day_length: bool = False
    temperature_unit: Unit | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.season_start is None) == (self.start_column is None):
            raise ValueError("it needs either a common season start or a column of them")
        if not (self.tmean or (self.tmin and self.tmax)):
            raise ValueError("it names no temperature")
        if not set(self.sums) <= set(self.variables):
            raise ValueError("it sums a variable that it does not have")
        if self.upper_temperature is not None and self.upper_temperature <= self.base_temperature:
            raise ValueError("its upper temperature is not above its base")
        return self

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.doy_start, self.lead_days)

    @property
    def variables(self) -> list[str]:
        return self.weather.variables + (self.satellite.variables if self.satellite else [])

    @property
    def temperature(self) -> str:
        """The variable that degree days are summed from."""
        return self.tmean or f"({self.tmin} + {self.tmax}) / 2"

    @property
    def temperatures(self) -> TemperatureNames:
        """Extremes with no column get a name too, since a logger's readings give them."""
        low, high = self.tmin or f"least {self.tmean}", self.tmax or f"greatest {self.tmean}"
        return TemperatureNames(self.temperature, low, high)

    @property
    def heat_temperatures(self) -> list[str]:
        """The variables that `degree_days` takes."""
        names = self.temperatures
        return [names.low, names.high] if self.cutoff == "extremes" else [names.mean]

    @property
    def heat_variable(self) -> str:
        return " and ".join(self.heat_temperatures)

    @property
    def signature(self) -> str:
        """The settings that decide what a feature's name means, for a column of its table."""
        start = self.season_start
        if start is None:
            lead = "" if self.lead_days == LEADS[0] else f" within {self.lead_days} days"
            start = f"{self.start_column} (day 1: {self.doy_start}{lead})"
        text = f"{SIGNATURE_PREFIX}{start} of {self.heat_variable} above {self.base_temperature:zg}"
        if self.upper_temperature is not None:
            text += f" up to {self.upper_temperature:zg}"
        return f"{text}; chilling in {self.chilling}" if self.chilling else text

    @property
    def formulas(self) -> dict[str, Formula]:
        """The features that come from the records, by name."""
        heat = Formula(self.heat_variable, True, self.base_temperature, self.upper_temperature)
        formulas = {GDD: heat}
        if self.chilling:
            formulas[CHILL] = Formula(CHILL, summed=True)
        if self.day_length:
            formulas[DAY_LENGTH] = Formula(DAY_LENGTH)
        formulas |= {name: Formula(name) for name in self.variables}
        formulas |= {sum_name(name): Formula(name, summed=True) for name in self.sums}
        return formulas

    @property
    def date_features(self) -> list[str]:
        """The features that come from the date alone."""
        return [DOY, DAYS] if self.start_column else [DOY]

    @property
    def rising_features(self) -> list[str]:
        """The features that grow through a season. Chill does not, since warmth can undo it."""
        sums = [name for name, formula in self.formulas.items() if formula.summed and name != CHILL]
        return [*self.date_features, *sums]

    def fixed_features(self, features: Sequence[str]) -> list[str]:
        """Those of `features` that the recipe does not make, such as latitude."""
        made = {*self.date_features, *self.formulas}
        return [name for name in features if name not in made]
