"""The recipe that turns weather into features, as `phenology-features` stores it."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from cropline.formats.models import StoredModel
from cropline.methods.model_meta import Meta
from cropline.methods.phenology.cleaning import Temperatures
from cropline.methods.phenology.degree_days import Chilling, Cutoff
from cropline.methods.phenology.features import CHILL, DAY_LENGTH, GDD, Formula, sum_name
from cropline.methods.phenology.kept_weather import KeptWeather
from cropline.methods.phenology.seasons import LEADS, LONGEST_SEASON, Calendar
from cropline.methods.phenology.series import SPAN
from cropline.methods.phenology.units import Unit

RECIPE_KIND = "phenology-recipe"
ROLES = ("weather", "satellite")
SIGNED = "sums from "  # how a recipe's signature begins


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


class Record(Meta):
    """The columns of a table of dated values."""

    site: str | None  # None where one record serves every site
    date: str | None  # None where the year and the day have columns of their own
    variables: list[str]


class Recipe(Meta):
    site: str | None  # the observations' column
    season_start: MonthDay | None  # None where each plot has its own
    start_column: str | None
    doy_start: MonthDay
    lead_days: int = Field(ge=0, le=365)
    season_days: int = Field(ge=1, le=LONGEST_SEASON + 1)  # that a field is followed for
    base_temperature: float
    weather: Record
    tmean: str | None
    tmin: str | None
    tmax: str | None
    satellite: Record | None
    sums: list[str]
    rain: list[str]
    sparse: list[str]  # of the weather; the satellite's variables all are
    max_sparse_gap: int = Field(ge=0, le=LONGEST_SEASON)
    fill_gaps: bool
    upper_temperature: float | None = None
    cutoff: Cutoff = "mean"
    chilling: Chilling | None = None
    day_length: bool = False
    temperature_unit: Unit | None = None  # as the sender stated it

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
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
    def temperatures(self) -> Temperatures:
        """A logger's readings have extremes although no column does."""
        low, high = self.tmin or f"least {self.tmean}", self.tmax or f"greatest {self.tmean}"
        return Temperatures(self.temperature, low, high)

    @property
    def heat_temperatures(self) -> list[str]:
        """The variables that `degree_days` takes."""
        mean, *extremes = self.temperatures.names
        return extremes if self.cutoff == "extremes" else [mean]

    @property
    def heat_variable(self) -> str:
        return " and ".join(self.heat_temperatures)

    @property
    def signature(self) -> str:
        """The settings that decide what a feature's name means, for a column of its table."""
        start = self.season_start or f"{self.start_column} (day 1: {self.doy_start}"
        if self.start_column:
            start += ")" if self.lead_days == LEADS[0] else f" within {self.lead_days} days)"
        text = f"{SIGNED}{start} of {self.heat_variable} above {self.base_temperature:zg}"
        if self.upper_temperature is not None:
            text += f" up to {self.upper_temperature:zg}"
        return f"{text}; chilling in {self.chilling}" if self.chilling else text

    @property
    def formulas(self) -> dict[str, Formula]:
        """The features that come from the records, by name."""
        heat = Formula(self.heat_variable, True, self.base_temperature, self.upper_temperature)
        return {
            GDD: heat,
            **({CHILL: Formula(CHILL, summed=True)} if self.chilling else {}),
            **({DAY_LENGTH: Formula(DAY_LENGTH)} if self.day_length else {}),
            **{name: Formula(name) for name in self.variables},
            **{sum_name(name): Formula(name, summed=True) for name in self.sums},
        }


class KeptRecord(Meta):
    """What the arrays of one table's daily values hold."""

    sites: list[str]
    variables: list[str]
    shared: bool  # the one site serves every rating


class RecipeMeta(Recipe):
    kept: list[KeptRecord] = Field(default=[], max_length=2)  # the weather, then the satellite's

    @property
    def recipe(self) -> Recipe:
        return Recipe(**self.model_dump(exclude={"kept"}))


def store_recipe(recipe: Recipe, kept: Sequence[KeptWeather] = ()) -> StoredModel:
    records = [KeptRecord(sites=k.sites, variables=k.variables, shared=k.shared) for k in kept]
    arrays = {
        f"{role}_{name}": getattr(one, name)
        for role, one in zip(ROLES, kept, strict=False)
        for name in ("firsts", "lengths", "values")
    }
    meta = RecipeMeta(**recipe.model_dump(), kept=records)
    return StoredModel(RECIPE_KIND, meta.model_dump(mode="json"), arrays)


def load_kept_weather(stored: StoredModel) -> list[KeptWeather]:
    """A recipe of release 0.1.0 has none."""
    found = []
    for role, record in zip(ROLES, stored.checked_meta(RECIPE_KIND, RecipeMeta).kept, strict=False):
        firsts = stored.array(f"{role}_firsts", (None,), np.int64, low=0)
        lengths = stored.array(f"{role}_lengths", firsts.shape, np.int64, low=1, high=SPAN)
        stored.require(len(firsts) and (np.diff(firsts) > 0).all(), "its seasons must be in order")
        shape = len(record.variables), int(lengths.sum())
        values = stored.array(f"{role}_values", shape, np.float32)
        found.append(
            KeptWeather(record.sites, record.shared, firsts, lengths, record.variables, values)
        )
    return found
