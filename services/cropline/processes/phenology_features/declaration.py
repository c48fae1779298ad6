import re
from collections import Counter
from typing import Annotated, Self

from pydantic import Field

from cropline.errors import BadInput
from cropline.formats.phenology_models import MonthDay, Recipe, month_day
from cropline.formats.tables.schema import name_key
from cropline.methods.phenology.features import sum_name
from cropline.methods.phenology.seasons import LONGEST_SEASON, NEW_YEAR
from cropline.methods.phenology.series import LONGEST_FILLED, LONGEST_HELD
from cropline.phrases import quoted
from cropline.processes.columns import ColumnOf, find_columns
from cropline.processes.common.answers import LabelCase, SuspectValues, answers_of
from cropline.processes.common.citations import PHENOLOGY_PAPER
from cropline.processes.common.headings import needed_column
from cropline.processes.common.weather.headings import (
    date_column,
    date_columns,
    site_column,
    start_column,
    temperature_columns,
)
from cropline.processes.common.weather.records import Records, find_sources, read_records
from cropline.processes.declaration import Model, ModelOutput, Process, TableOutput
from cropline.processes.phenology_features.variables import OUR_NAMES, rain_among, record_of
from cropline.processes.sources import TableInput

Observed = Annotated[str, ColumnOf("observations")]
WeatherColumn = Annotated[str, ColumnOf("weather")]
WeatherNumbers = Annotated[str, ColumnOf("weather", numeric=True)]
WeatherVariables = Annotated[list[str], ColumnOf("weather", numeric=True)]


class PhenologyFeaturesInputs(Model):
    observations: TableInput = Field(
        description="One row per rating: site, date, stage and any other columns, which are kept."
    )
    weather: TableInput = Field(description="One row per site and day. Temperatures are in °C.")
    satellite: TableInput | None = Field(
        default=None,
        description="One row per site and image date. Its values are interpolated to days.",
    )
    site: Observed | None = Field(
        default=None,
        description="Where each rating was made. By default `site`, `station` or `location`; a "
        "single site needs none.",
    )
    date: Observed | None = Field(
        default=None,
        description="When each rating was made. By default `date`, or else `year` with `doy` or "
        "with `month` and `day`.",
    )
    weather_site: WeatherColumn | None = Field(
        default=None, description="The weather's column of sites, if it has another name."
    )
    weather_date: WeatherColumn | None = Field(
        default=None, description="The weather's column of dates, if it has another name."
    )
    satellite_site: Observed | None = Field(
        default=None,
        description="The column that pairs `satellite` with the ratings, such as the parcel. Both "
        "tables have it. By default `site`.",
    )
    season_start: str | None = Field(
        default=None,
        description="The first day of every sum: `MM-DD` (07-01 in the south), or the column of "
        "`observations` that holds each plot's own date. By default a column such as "
        "`season_start` or `sowing_date`, or else 01-01 if that lies between the seasons.",
    )
    doy_start: MonthDay | None = Field(
        default=None,
        description="With a column of starts: the `MM-DD` that is day 1 for all plots. By default "
        "01-01.",
    )
    base_temperature: float = Field(
        default=0, ge=-20, le=30, description="Degree days count what lies above it, in °C."
    )
    tmean: WeatherNumbers | None = Field(
        default=None,
        description="Daily mean temperature. By default one headed like `tmean` or `tavg`.",
    )
    tmin: WeatherNumbers | None = Field(
        default=None, description="Daily minimum, used where there is no mean. Likewise `tmin`."
    )
    tmax: WeatherNumbers | None = Field(
        default=None, description="Daily maximum, used where there is no mean. Likewise `tmax`."
    )
    variables: WeatherVariables | None = Field(
        default=None,
        description="Weather columns to give as features. By default all that hold numbers, but "
        "for ids, calendar fields and coordinates.",
    )
    satellite_variables: Annotated[list[str], ColumnOf("satellite", numeric=True)] | None = Field(
        default=None, description="Likewise for `satellite`."
    )
    sums: list[str] | None = Field(
        default=None,
        description="Variables to sum over the season too, as `<name>_cum`. By default all but "
        "the temperatures.",
    )
    rain: WeatherVariables | None = Field(
        default=None,
        description="Variables whose gaps are filled with zero. By default those named like "
        "precip, rain or prcp.",
    )
    sparse: WeatherVariables = Field(
        default=[], description="Columns of `weather` to interpolate like those of `satellite`."
    )
    max_sparse_gap: int = Field(
        default=120,
        ge=1,
        le=LONGEST_SEASON,
        description="The most days in a row that a sparse series is interpolated over.",
    )
    fill_gaps: bool = Field(
        default=False,
        description=f"Interpolate up to {LONGEST_FILLED} missing days in a row (rain: zero), and "
        f"extend a sparse series by up to {LONGEST_HELD} days. Otherwise a gap is an error.",
    )
    label_case: LabelCase = None
    suspect_values: SuspectValues = None

    def checked(self) -> Self:
        self.date_columns()
        recipe = self.recipe()
        names = [*OUR_NAMES, *recipe.variables, *map(sum_name, recipe.sums)]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise BadInput(
                f"Two features would be called {quoted(twice)}. Rename the column, or leave it out "
                "of 'variables' or 'satellite_variables'."
            )
        return self

    def prepare(self) -> object:
        return self.records(self.recipe())

    def records(self, recipe: Recipe) -> list[Records]:
        sources = find_sources(recipe, self.weather, self.satellite, recipe.formulas)
        return [read_records(source, recipe, answers_of(self)) for source in sources]

    def date_columns(self) -> list[str]:
        return date_columns(self.observations, "observations", self.date)

    def recipe(self) -> Recipe:
        """With a column of starts, its rows have yet to settle `lead_days` and `season_days`."""
        common, column = self._start()
        temperatures = temperature_columns(self.weather, self.tmean, self.tmin, self.tmax)
        tmean, tmin, tmax = temperatures
        station = site_column(self.weather, "weather", self.weather_site, self.site, "site")
        site = site_column(self.observations, "observations", self.site, "site", station)
        days = date_columns(self.weather, "weather", self.weather_date, self.date)
        weather, satellite = record_of(self.weather, station, days, self.variables), None
        if self.satellite:
            if pixel := self.satellite_site:
                pixel = needed_column(self.satellite, "satellite", pixel)
            satellite = record_of(
                self.satellite,
                pixel or site_column(self.satellite, "satellite", site),
                date_columns(self.satellite, "satellite", self.date, self.weather_date),
                self.satellite_variables,
            )
        variables = weather.variables + (satellite.variables if satellite else [])
        return Recipe(
            site=site,
            season_start=common,
            start_column=column,
            doy_start=common or self.doy_start or NEW_YEAR,
            lead_days=0,
            season_days=366,
            base_temperature=self.base_temperature,
            weather=weather,
            tmean=tmean,
            tmin=tmin,
            tmax=tmax,
            satellite=satellite,
            sums=self._sums(variables, temperatures),
            rain=rain_among(weather.variables) if self.rain is None else self.rain,
            sparse=self.sparse,
            max_sparse_gap=self.max_sparse_gap,
            fill_gaps=self.fill_gaps,
        )

    def _start(self) -> tuple[str | None, str | None]:
        """The common month and day, or else the column."""
        cure = "Or give 'season_start', such as 01-01."
        start = (
            self.season_start or start_column(self.observations, "observations", cure) or NEW_YEAR
        )
        if not re.fullmatch(r"[\d\s./-]+", start):
            return None, date_column(self.observations, "season_start", start)
        try:
            common = month_day(start)
        except ValueError as error:
            raise BadInput(f"'season_start': {error}, or name a column of dates.") from None
        if self.doy_start not in (None, common):
            raise BadInput(
                "'doy_start' goes with a column of starts. Here 'season_start' is day 1."
            )
        return common, None

    def _sums(self, variables: list[str], temperatures: list[str | None]) -> list[str]:
        if self.sums is None:
            keys = {"tmean", *(name_key(name) for name in temperatures if name)}
            return [name for name in variables if name_key(name) not in keys]
        tables = filter(None, (self.weather, self.satellite))
        columns = {c.name: c for table in tables for c in table.schema.columns}
        chosen = self.weather.schema.model_copy(update={"columns": [columns[v] for v in variables]})
        try:
            return find_columns(chosen, self.sums)
        except BadInput as error:
            raise BadInput(f"'sums' must be among the variables. {error}") from None


PHENOLOGY_FEATURES = Process(
    id="phenology-features",
    title="Degree days and weather features for stage ratings",
    description="Gives each growth-stage rating its day of year, degree days, the day's weather "
    "and running sums since the season began, from daily weather and satellite series.",
    inputs=PhenologyFeaturesInputs,
    outputs={
        "table": TableOutput(
            "Features", "Each rating with its features, for 'feature-groups' and 'phenology-model'."
        ),
        "recipe": ModelOutput(
            "Recipe", "How the features were made. With it, a model predicts from daily weather."
        ),
        "filled": TableOutput("Filled days", "Each value that 'fill_gaps' supplied."),
    },
    steps="cropline.processes.phenology_features.steps",
    citation=PHENOLOGY_PAPER,
    example={
        "observations": "DATASET_ID",
        "weather": "DATASET_ID",
        "base_temperature": 0,
        "fill_gaps": False,
    },
)
