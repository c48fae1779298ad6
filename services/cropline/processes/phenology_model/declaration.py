from typing import Self

from pydantic import Field

from cropline.errors import BadInput
from cropline.formats.phenology_models import RECIPE_KIND, Recipe
from cropline.limits import check_limit
from cropline.methods.feature_groups.samples import Samples
from cropline.methods.preparation.adjustments import Note
from cropline.processes.columns import NumberColumn, NumberColumns
from cropline.processes.common.citations import PHENOLOGY_PAPER
from cropline.processes.common.stage_inputs import StageInputs
from cropline.processes.declaration import FigureOutput, ModelOutput, Process, TableOutput
from cropline.processes.sources import ModelInput, TableInput

BYTES_PER_ROW_AND_TREE = 56  # a fully grown tree has up to two nodes for each row


class PhenologyModelInputs(StageInputs):
    dataset: TableInput = Field(description="Ratings with features, as from `phenology-features`.")
    target: NumberColumn = Field(description="The stage, as a number such as the BBCH code.")
    features: NumberColumns = Field(
        max_length=500,
        description="Such as a group from `feature-groups`. The mandatory ones are added.",
    )
    recipe: ModelInput | None = Field(
        default=None,
        description="The `recipe` of the job that made `dataset`. With it, the model can predict "
        "straight from daily weather.",
    )

    def checked(self) -> Self:
        settled = self.settled(self.dataset, self.target)
        named = [name for name in self.features if name != self.target]  # a pattern may match it
        features = list(dict.fromkeys(settled["mandatory"] + named))
        if not features:
            raise BadInput("Name at least one feature other than the target.")
        size = BYTES_PER_ROW_AND_TREE * self.dataset.schema.rows * self.n_trees
        check_limit(
            "max_dataset_bytes", size, f"Bytes in a model of {self.n_trees} trees ('n_trees')"
        )
        self.checked_recipe()
        return self.model_copy(update=settled | {"features": features})

    def prepare(self) -> tuple[Samples, list[Note]]:
        return self.samples(self.dataset, self.features, self.target)

    def checked_recipe(self) -> Recipe | None:
        return self.recipe.described.checked_meta(RECIPE_KIND, Recipe) if self.recipe else None


PHENOLOGY_MODEL = Process(
    id="phenology-model",
    title="Train a growth-stage model",
    description="Fits extremely randomised trees to stage ratings, measures their error at sites "
    "that are held out, and stores a model for `predict`.",
    inputs=PhenologyModelInputs,
    outputs={
        "table": TableOutput(
            "Validation",
            "The error in each fold. 'baseline_rmse' is that of the mandatory features alone, and "
            "'plain_mean_rmse' that of the other folds' mean.",
        ),
        "model": ModelOutput("Model", "For `predict`, from a feature table or from daily weather."),
        "predictions": TableOutput(
            "Predictions", "Each rating's, made while its fold was held out."
        ),
        "fit": FigureOutput("Predicted against observed", "Each fold was predicted by the others."),
    },
    steps="cropline.processes.phenology_model.steps",
    citation=PHENOLOGY_PAPER,
    libraries=("numba", "scikit-learn"),
    example={
        "dataset": {"href": "/jobs/ID/results/table"},
        "recipe": {"href": "/jobs/ID/results/recipe"},
        "target": "bbch",
        "features": ["gdd", "precip_cum"],
    },
)
