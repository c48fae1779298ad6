from typing import Self

from cropline.methods.phenology.rating_features import RatingFeatures
from cropline.methods.preparation.table import PreparedTable
from cropline.processes.common.citations import PHENOLOGY_PAPER
from cropline.processes.declaration import ModelOutput, Process, TableOutput
from cropline.processes.phenology_features.inputs import WeatherFeatureInputs
from cropline.processes.phenology_features.rated_weather import read_rated_weather
from cropline.processes.phenology_features.recipes import rating_dates, recipe_of
from cropline.processes.phenology_features.terms import TERMS


class PhenologyFeaturesInputs(WeatherFeatureInputs):
    def checked(self) -> Self:
        rating_dates(self)
        recipe_of(self)
        return self

    def prepare(self) -> tuple[PreparedTable, RatingFeatures]:
        return read_rated_weather(self)


PHENOLOGY_FEATURES = Process(
    id="phenology-features",
    title="Degree days and weather features for stage ratings",
    description="How much warmth and rain had the crop had by each stage rating? Adds the day "
    "of the year, degree days, the day's weather and sums since the season began, from daily "
    "weather and satellite series. This is the step before `phenology-model`.",
    inputs=PhenologyFeaturesInputs,
    outputs={
        "table": TableOutput(
            "Features", "Each rating with its features, for `feature-groups` and `phenology-model`."
        ),
        "recipe": ModelOutput(
            "Weather recipe",
            "How the features were made, and the daily weather of the rated seasons. "
            "`phenology-model` needs it to date stages.",
        ),
        "filled": TableOutput(
            "Filled days", "Each missing value of the weather that was filled in."
        ),
    },
    steps="cropline.processes.phenology_features.steps",
    terms=TERMS,
    citation=PHENOLOGY_PAPER,
    example={
        "observations": "DATASET_ID",
        "weather": "DATASET_ID",
        "base_temperature": 0,
        "fill_gaps": False,
    },
)
