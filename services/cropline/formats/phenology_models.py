"""The recipe that turns weather into features, and the model that turns features into stages."""

from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from cropline.formats.models import Meta, StoredModel, damaged
from cropline.methods.phenology.features import GDD, Formula, sum_name
from cropline.methods.phenology.seasons import LEADS, LONGEST_SEASON, Calendar
from cropline.methods.phenology.stages import Encoding

if TYPE_CHECKING:
    from cropline.methods.trees import Trees

RECIPE_KIND = "phenology-recipe"
KIND = "phenology"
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

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.season_start is None) == (self.start_column is None):
            raise ValueError("it needs either a common season start or a column of them")
        if not (self.tmean or (self.tmin and self.tmax)):
            raise ValueError("it names no temperature")
        if not set(self.sums) <= set(self.variables):
            raise ValueError("it sums a variable that it does not have")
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
    def signature(self) -> str:
        """The settings that decide what a feature's name means, for a column of its table."""
        start = self.season_start or f"{self.start_column} (day 1: {self.doy_start}"
        if self.start_column:
            start += ")" if self.lead_days == LEADS[0] else f" within {self.lead_days} days)"
        return f"{SIGNED}{start} of {self.temperature} above {self.base_temperature:zg}"

    @property
    def formulas(self) -> dict[str, Formula]:
        """The features that come from the records, by name."""
        return {
            GDD: Formula(self.temperature, summed=True, base=self.base_temperature),
            **{name: Formula(name) for name in self.variables},
            **{sum_name(name): Formula(name, summed=True) for name in self.sums},
        }


class PhenologyMeta(Meta):
    target: str
    encoding: Encoding
    n_codes: int = Field(ge=2)
    features: list[str] = Field(min_length=1)
    ranges: list[tuple[float, float]]  # each feature's least and greatest training value
    recipe: Recipe | None
    signatures: list[str] = []  # of the recipes that made the training table, where it named them
    rows: int
    validation: dict[str, Any]
    margin: float | None = Field(default=None, ge=0)  # of the 95% interval, as encoded

    @model_validator(mode="after")
    def _one_range_each(self) -> Self:
        if len(self.ranges) != len(set(self.features)) or len(self.ranges) != len(self.features):
            raise ValueError("each feature needs one name and one range")
        return self


def store_recipe(recipe: Recipe) -> StoredModel:
    return StoredModel(RECIPE_KIND, recipe.model_dump(mode="json"))


def store_phenology(meta: PhenologyMeta, trees: "Trees", codes: np.ndarray) -> StoredModel:
    return StoredModel(KIND, meta.model_dump(mode="json"), {**trees.to_arrays(), "codes": codes})


def load_phenology(stored: StoredModel) -> tuple[PhenologyMeta, "Trees", np.ndarray]:
    """The meta, the forest and the known stage codes."""
    from cropline.methods.trees import Trees  # numba, which the API process never loads

    meta = stored.checked_meta(KIND, PhenologyMeta)
    codes = stored.array("codes", (meta.n_codes,))
    stored.require((codes[1:] > codes[:-1]).all(), "its stage codes must rise")
    try:
        trees = Trees.from_arrays(stored.arrays, len(meta.features))
    except ValueError as error:
        raise damaged(stored.name, str(error)) from error
    stored.require(len(trees.base) == 1, "its forest must predict one value")
    return meta, trees, codes
