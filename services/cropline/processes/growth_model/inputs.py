"""The inputs of `growth-model`, and the columns that they stand for by default."""

from typing import Self

from pydantic import Field

from cropline.errors import BadInput
from cropline.methods.growth.names import COORDINATES, MAX_LEVELS, ClassifierName, ReductionName
from cropline.methods.plants.names import DIMENSIONS, RATIOS, SIZES
from cropline.methods.preparation.column_names import name_key
from cropline.methods.preparation.complete_rows import MAX_ROW_LOSS
from cropline.phrases import quoted
from cropline.processes.columns import (
    Column,
    Columns,
    NumberColumn,
    NumberColumns,
)
from cropline.processes.common.answers import LabelCase, MaxRowLoss, SuspectValues
from cropline.processes.common.headings import first_present_column
from cropline.processes.common.units import FOLD_GROUP_HELP, Unit
from cropline.processes.declaration import (
    Model,
    Seed,
)
from cropline.processes.sources import TableInput

PREDICTORS = ("PH_V", "SA", "G_g", "f1", "PC1", "PW")
DIMENSION = "Sandbox"
MOST_COLUMNS = {"predictors": 500, "dimensions": 20, "stage_features": 500}


class GrowthInputs(Model):
    dataset: TableInput = Field(
        title="Table of weighed plants", description="One row per weighed plant, with its traits."
    )
    target: NumberColumn = Field(
        title="What to predict",
        description="The column of measurements, such as fresh weight. All must be above 0.",
    )
    unit: str | None = Field(
        default=None, max_length=20, description="The unit of what is predicted, such as g."
    )
    stage: Column | None = Field(
        default=None,
        title="Column of growth stages",
        description="Each plant's growth stage. Without it, all rows are one stage.",
    )
    predictors: NumberColumns | None = Field(
        default=None,
        min_length=1,
        title="Traits to predict from",
        description=f"By default these columns of `plant-traits`: {', '.join(PREDICTORS)}.",
    )
    dimensions: NumberColumns | None = Field(
        default=None,
        title="Traits that may form levels",
        description="Plants of one stage are sorted into levels by a trait, such as how densely "
        "they fill their outline. Each trait here is tried. By default, those of the fractal "
        f"dimensions {', '.join(DIMENSIONS)} that the table has.",
    )
    dimension: NumberColumn | None = Field(
        default=None,
        title="Trait that forms the levels",
        description=f"The one of `dimensions` that the stored model uses. By default {DIMENSION}, "
        "or without it the one that fits best (the lowest AIC).",
    )
    choose_dimension: bool = Field(
        default=False,
        title="Let the best fit form the levels",
        description="Take the one of `dimensions` that fits best (the lowest AIC), even if the "
        f"table has {DIMENSION}.",
    )
    stage_features: NumberColumns | None = Field(
        default=None,
        min_length=1,
        title="Traits that show the stage",
        description="By default the traits in `predictors` and `dimensions`. If `predictors` is "
        "empty too, they are the plant's sizes, their ratios and the fractal dimensions.",
    )
    unlogged: NumberColumns = Field(
        default=[],
        title="Traits to use without logarithms",
        description="The model takes the logarithm of each trait. Name here those to use as "
        "they are, such as a share that can be 0.",
    )
    classifier: ClassifierName = Field(
        default="net",
        title="How to recognise the stage",
        description="A small neural network (`net`), a support vector machine (`svm`), the "
        "nearest plants (`knn`) or a decision tree (`tree`).",
    )
    reduction: ReductionName = Field(
        default="none",
        title="Condense the fractal dimensions",
        description="Replace the traits in `dimensions` by two summary values before the stage "
        "is recognised: principal components (`pca`) or a locally linear embedding (`lle`).",
    )
    compare_classifiers: bool = Field(
        default=True,
        title="Compare ways to recognise the stage",
        description="Also test every choice of `classifier` on several sets of traits. This "
        "takes most of the job's time.",
    )
    n_levels: int | None = Field(
        default=None,
        ge=1,
        le=MAX_LEVELS,
        title="Levels in each stage",
        description="How many levels each stage is split into. By default, the number that fits "
        "best (by BIC).",
    )
    n_predictors: int | None = Field(
        default=None,
        ge=1,
        le=MOST_COLUMNS["predictors"],
        title="Most traits to predict from",
        description="Keep only this many predictors: those most correlated with the target.",
    )
    fold_group: Unit | None = Field(
        default=None,
        title="Plants to hold out together",
        description=f"{FOLD_GROUP_HELP} By default a column called variety, genotype, cultivar, "
        "plot or plant.",
    )
    n_folds: int = Field(
        default=10,
        ge=2,
        le=50,
        title="Number of validation rounds",
        description="The plants are split into this many parts (folds), and each is predicted "
        "from the others.",
    )
    keep: Columns = Field(
        default=[],
        title="Columns to copy",
        description="Columns, such as the plant's id, to copy into `predictions`.",
    )
    seed: Seed = 0
    max_row_loss: MaxRowLoss = MAX_ROW_LOSS
    label_case: LabelCase = None
    suspect_values: SuspectValues = None

    def checked(self) -> Self:
        reserved = {self.target, self.stage}
        schema = self.dataset.schema

        def usual(names: tuple[str, ...]) -> list[str]:
            found = (first_present_column(schema, name, numeric=True) for name in names)
            return [name for name in found if name and name not in reserved]

        def given(names: list[str]) -> list[str]:
            return [name for name in names if name not in reserved]  # a pattern may match those

        if self.target == self.stage or self.dimension in reserved - {None}:
            raise BadInput("'target', 'stage' and 'dimension' must be different columns.")
        lacking = [name for name in PREDICTORS if not first_present_column(schema, name)]
        if self.predictors is None and lacking:
            raise BadInput(
                f"The table lacks {quoted(lacking)}, which 'plant-traits' would give. Name the "
                "columns to predict from in 'predictors'."
            )
        predictors = usual(PREDICTORS) if self.predictors is None else given(self.predictors)
        dimensions = usual(DIMENSIONS) if self.dimensions is None else given(self.dimensions)
        if self.dimension and self.dimension not in dimensions:
            dimensions.append(self.dimension)
        traits = usual((*SIZES, *RATIOS)) if self.predictors is None else predictors
        features = given(self.stage_features or list(dict.fromkeys(traits + dimensions)))
        settled = {
            "predictors": predictors,
            "dimensions": dimensions,
            "dimension": self._settled_dimension(dimensions),
            "stage_features": features if self.stage else [],
        }
        inputs = self.model_copy(update=settled)
        inputs._refuse_conflicts()
        return inputs

    def _settled_dimension(self, dimensions: list[str]) -> str | None:
        if self.choose_dimension:
            if self.dimension:
                raise BadInput("Give 'dimension' or 'choose_dimension', not both.")
            return None
        usual = (name for name in dimensions if name_key(name) == name_key(DIMENSION))
        return self.dimension or next(usual, None)

    def _refuse_conflicts(self) -> None:
        if not self.predictors or (self.stage and not self.stage_features):
            raise BadInput(
                "'predictors' and 'stage_features' need columns other than the target and stage."
            )
        for name, most in MOST_COLUMNS.items():
            if (count := len(getattr(self, name))) > most:
                raise BadInput(f"'{name}' names {count:,} columns. Choose up to {most}.")
        if self.target in self.unlogged:
            raise BadInput("The target is always logged. Take it out of 'unlogged'.")
        reduced = set(self.dimensions or ()) & set(self.stage_features or ())
        if self.reduction != "none" and len(reduced) <= COORDINATES:
            raise BadInput(
                f"'reduction' needs a 'stage', and more than {COORDINATES} dimensions among the "
                f"'stage_features'; there are {len(reduced)}."
            )
