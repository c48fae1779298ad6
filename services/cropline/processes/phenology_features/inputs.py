"""The inputs of `phenology-features`."""

from typing import Annotated

from pydantic import Field

from cropline.methods.phenology.degree_days import Chilling, Cutoff
from cropline.methods.phenology.recipe import MonthDay
from cropline.methods.phenology.seasons import LONGEST_SEASON
from cropline.methods.phenology.series import LONGEST_FILLED, LONGEST_HELD
from cropline.processes.columns import ColumnOf
from cropline.processes.common.answers import LabelCase, SuspectValues
from cropline.processes.common.weather.unit_input import TemperatureUnit
from cropline.processes.declaration import Model
from cropline.processes.sources import TableInput, WeatherInput

Observed = Annotated[str, ColumnOf("observations")]
WeatherColumn = Annotated[str, ColumnOf("weather")]
WeatherNumbers = Annotated[str, ColumnOf("weather", numeric=True)]
WeatherVariables = Annotated[list[str], ColumnOf("weather", numeric=True)]


class WeatherFeatureInputs(Model):
    observations: TableInput = Field(
        title="Stage ratings",
        description="One row per rating: site, date, stage and any other columns, which are kept.",
    )
    weather: WeatherInput = Field(
        description="Days or hours, as a table or as a weather service writes them. Several files "
        "may be given, each named after its site."
    )
    satellite: TableInput | None = Field(
        default=None,
        title="Satellite series",
        description="One row per site and image date. Its values are interpolated to days.",
    )
    site: Observed | None = Field(
        default=None,
        title="Site column of the ratings",
        description="Where each rating was made. By default a column called site, station or "
        "location; a single site needs none.",
    )
    date: Observed | None = Field(
        default=None,
        title="Date column of the ratings",
        description="When each rating was made. By default a column called date, or else year "
        "with doy (day of the year) or with month and day.",
    )
    weather_site: WeatherColumn | None = Field(
        default=None,
        title="Site column of the weather",
        description="The weather's column of sites, if it has another name.",
    )
    weather_date: WeatherColumn | None = Field(
        default=None,
        title="Date column of the weather",
        description="The weather's column of dates, if it has another name.",
    )
    satellite_site: Observed | None = Field(
        default=None,
        title="Site column of the satellite series",
        description="The column that pairs `satellite` with the ratings, such as the parcel. "
        "Both tables must have it. By default the site.",
    )
    season_start: str | None = Field(
        default=None,
        title="Start of the season",
        description="The first day of every sum: a month and day (07-01 in the south), or the "
        "column of `observations` that holds each plot's own date. By default a column such as "
        '"Season start" or "Sowing date", or else 01-01 if that lies between the seasons.',
    )
    doy_start: MonthDay | None = Field(
        default=None,
        title="First day of the year",
        description="If each plot has its own start: the month and day that counts as day 1 for "
        "all plots. By default 01-01.",
    )
    base_temperature: float = Field(
        default=0, ge=-20, le=30, description="Degree days count what lies above it, in °C."
    )
    upper_temperature: float | None = Field(
        default=None,
        ge=0,
        le=50,
        description="Degree days count nothing above it, in °C. With a base of 10, 30 gives the "
        "86/50 method for maize.",
    )
    cutoff: Cutoff | None = Field(
        default=None,
        title="Temperatures to cap",
        description="What is held between the base and the upper temperature: the day's `extremes` "
        "or its `mean`. By default the extremes, with an upper temperature and weather that has "
        "them.",
    )
    chilling: Chilling | None = Field(
        default=None,
        title="Winter chill",
        description="Add the chill since the season's start, which should then lie in autumn: "
        "as `hours` from 0 to 7.2 °C, or as `utah` units.",
    )
    day_length: bool = Field(
        default=False,
        title="Add day length",
        description="Add the hours from sunrise to sunset. The ratings or the weather must have "
        "a column called latitude.",
    )
    temperature_unit: TemperatureUnit = None
    tmean: WeatherNumbers | None = Field(
        default=None,
        title="Mean temperature column",
        description='The daily mean. By default a column with a heading like "tmean" or "tavg".',
    )
    tmin: WeatherNumbers | None = Field(
        default=None,
        title="Minimum temperature column",
        description="The daily minimum, used where there is no mean. By default a column with a "
        'heading like "tmin".',
    )
    tmax: WeatherNumbers | None = Field(
        default=None,
        title="Maximum temperature column",
        description="The daily maximum, used where there is no mean. By default a column with a "
        'heading like "tmax".',
    )
    variables: WeatherVariables | None = Field(
        default=None,
        title="Weather columns to use",
        description="Weather columns to give as features. By default all that hold numbers, but "
        "for ids, calendar fields, coordinates and quality flags.",
    )
    satellite_variables: Annotated[list[str], ColumnOf("satellite", numeric=True)] | None = Field(
        default=None,
        title="Satellite columns to use",
        description="Columns of `satellite` to give as features. By default all that hold "
        "numbers, but for ids, calendar fields, coordinates and quality flags.",
    )
    sums: list[str] | None = Field(
        default=None,
        title="Columns to sum over the season",
        description='Each gets a further column, whose name ends in "_cum". By default all but '
        "the temperatures.",
    )
    rain: WeatherVariables | None = Field(
        default=None,
        title="Rain columns",
        description="Variables whose readings add up, and whose gaps are filled with zero. By "
        "default those that are headed or distributed like rain.",
    )
    sparse: WeatherVariables = Field(
        default=[],
        title="Columns not measured daily",
        description="Columns of `weather` that were measured only now and then. The days "
        "between are filled along a straight line.",
    )
    max_sparse_gap: int = Field(
        default=120,
        ge=1,
        le=LONGEST_SEASON,
        title="Longest gap between readings",
        description="The most days in a row that are filled between satellite images, or "
        "between the readings of `sparse`.",
    )
    fill_gaps: bool = Field(
        default=False,
        title="Fill short gaps in the weather",
        description=f"Interpolate up to {LONGEST_FILLED} missing days in a row (rain: zero), and "
        f"extend a sparse series by up to {LONGEST_HELD} days. Otherwise a gap is an error.",
    )
    label_case: LabelCase = None
    suspect_values: SuspectValues = None
