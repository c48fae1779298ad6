"""The inputs of `phenology-model`."""

from typing import Literal

from pydantic import Field

from cropline.formats.phenology_recipes import RECIPE_KIND, RecipeMeta
from cropline.methods.phenology.ratings import RecordKind
from cropline.methods.phenology.recipe import Recipe
from cropline.processes.columns import Column, NumberColumns
from cropline.processes.common.stage_inputs import StageInputs
from cropline.processes.sources import ModelInput, TableInput


class ModelInputs(StageInputs):
    dataset: TableInput = Field(
        title="Ratings with weather features",
        description="The table that `phenology-features` made.",
    )
    target: Column = Field(
        title="Column of stages",
        description="The stage, as a number such as the BBCH code. With `recipe`, it may be a "
        "name.",
    )
    recipe: ModelInput | None = Field(
        default=None,
        title="Weather recipe",
        description="The recipe that `phenology-features` made along with the table. With it, "
        "the model dates stages from daily weather, and its error is given in days.",
    )
    features: NumberColumns = Field(
        default=[],
        max_length=500,
        title="Features for the forest",
        description="The columns that the forest learns from, such as a group from "
        '`feature-groups`. By default the degree days ("gdd"). Those in `mandatory` are added.',
    )
    method: Literal["auto", "forest", "thermal-time", "mean-date"] = Field(
        default="auto",
        title="How to date the stages",
        description="By degree days (`thermal-time`), by a `forest` of trees, or on the same "
        "day every year (`mean-date`). `auto` takes the one with the least error in days.",
    )
    records: RecordKind | None = Field(
        default=None,
        title="Kind of ratings",
        description="`onsets` are the days on which stages began, and `visits` the stages seen "
        "on routine visits. By default this is judged from the ratings.",
    )
    variety: Column | None = Field(
        default=None,
        title="Column of varieties",
        description="Varieties get dates of their own where the ratings show a difference. By "
        "default a column called variety, genotype, cultivar, hybrid or the like.",
    )

    def checked_recipe(self) -> Recipe | None:
        if self.recipe is None:
            return None
        return self.recipe.described.checked_meta(RECIPE_KIND, RecipeMeta).recipe
