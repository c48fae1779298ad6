from typing import Self

from cropline.errors import BadInput, about_input
from cropline.limits import check_limit
from cropline.methods.phenology.features import DOY, GDD, SITE_SEASON
from cropline.methods.phenology.rated_rows import RatedRows
from cropline.processes.columns import require_numbers
from cropline.processes.common.citations import PHENOLOGY_PAPER
from cropline.processes.common.headings import first_present_column
from cropline.processes.declaration import FigureOutput, ModelOutput, Process, TableOutput
from cropline.processes.phenology_model.inputs import ModelInputs
from cropline.processes.phenology_model.ratings import can_date, read_ratings
from cropline.processes.phenology_model.terms import TERMS

BYTES_PER_ROW_AND_TREE = 56  # a fully grown tree has up to two nodes for each row


class PhenologyModelInputs(ModelInputs):
    def checked(self) -> Self:
        settled, target = self.settled(self.dataset, self.target), self.dataset.column(self.target)
        if target.meant_as or target.type != "text" or not can_date(self):
            with about_input("target"):
                require_numbers(target)
        if self.method not in ("auto", "forest") and not can_date(self):
            raise BadInput(
                f"The method '{self.method}' needs 'recipe', and a table that has kept the columns "
                f"'{SITE_SEASON}', '{DOY}' and '{GDD}' of 'phenology-features'."
            )
        named = self.features or [
            first_present_column(self.dataset.schema, GDD, numeric=True) or ""
        ]
        others = [name for name in named if name and name != self.target]  # a pattern may match it
        features = list(dict.fromkeys(settled["mandatory"] + others))
        if not features:
            raise BadInput("Name at least one feature other than the target.")
        size = BYTES_PER_ROW_AND_TREE * self.dataset.schema.rows * self.n_trees
        check_limit(
            "max_dataset_bytes", size, f"Bytes in a model of {self.n_trees} trees ('n_trees')"
        )
        return self.model_copy(update=settled | {"features": features})

    def prepare(self) -> RatedRows:
        return read_ratings(self)


PHENOLOGY_MODEL = Process(
    id="phenology-model",
    title="Dates of crop stages from weather",
    description="On which day will a crop reach each stage, such as heading or flowering? "
    "Learns this from your stage ratings by degree days, by a forest of trees and by the mean "
    "date. Gives each method's error in days, in a new season and at a new site, and stores the "
    "best for `predict`.",
    inputs=PhenologyModelInputs,
    outputs={
        "table": TableOutput(
            "Validation",
            "The stored method's error in each part of the ratings that was held out, on the "
            "scale of the stage codes.",
        ),
        "model": ModelOutput(
            "Model", "Use it in `predict`, with daily weather or a table of features."
        ),
        "stage_errors": TableOutput(
            "Error in days for each stage",
            "Of the stored method, in a new season and at a new site.",
        ),
        "comparison": TableOutput(
            "The three methods", "All were tested on the same held-out ratings, over all stages."
        ),
        "thermal_sums": TableOutput(
            "Thermal time of each stage",
            "Made if thermal time is stored. A stage begins when the degree days above the base "
            "temperature, summed from the start, reach the sum that is shown.",
        ),
        "predictions": TableOutput(
            "Predictions", "Each rating's, made while its fold was held out."
        ),
        "errors_in_days": FigureOutput(
            "Error in days", "The mean absolute error of each stage's date, for each method."
        ),
        "fit": FigureOutput("Predicted against observed", "Each fold was predicted by the others."),
    },
    steps="cropline.processes.phenology_model.steps",
    terms=TERMS,
    citation=PHENOLOGY_PAPER,
    libraries=("numba", "scikit-learn"),
    example={
        "dataset": {"href": "/jobs/ID/results/table"},
        "recipe": {"href": "/jobs/ID/results/recipe"},
        "target": "bbch",
    },
)
