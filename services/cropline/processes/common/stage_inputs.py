"""What `feature-groups` and `phenology-model` share: the target, the folds and the forest."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from cropline.errors import BadInput
from cropline.methods.feature_groups.costs import TREES
from cropline.methods.feature_groups.samples import Samples, complete_samples
from cropline.methods.phenology.features import DOY, SITE_SEASON
from cropline.methods.phenology.stages import Encoding
from cropline.methods.preparation.ids import id_keys
from cropline.methods.preparation.no_data import without_likely_codes
from cropline.processes.columns import Column, NumberColumns
from cropline.processes.common.weather.headings import usual_column
from cropline.processes.declaration import Model, Seed
from cropline.processes.sources import TableInput


class StageInputs(Model):
    target_encoding: Encoding = Field(
        default="raw",
        description="`raw` fits the target as it is. `ordinal` fits each code's position among the "
        "table's codes, so that errors are in steps.",
    )
    mandatory: NumberColumns | None = Field(
        default=None,
        description=f"Features that are in every model. By default `{DOY}`, if the table has it; "
        "an empty list means none.",
    )
    fold_group: Column | None = Field(
        default=None,
        description="Rows with the same value share a validation fold. By default "
        f"`{SITE_SEASON}`, if the table has it.",
    )
    folds: Literal["grouped", "random"] = Field(
        default="grouped",
        description="`random` shuffles single rows, as the paper does. Ratings of one visit then "
        "predict each other, and the error looks much smaller than it will be at a new site.",
    )
    n_trees: int = Field(default=TREES, ge=1, le=1000, description="Trees in each forest.")
    seed: Seed = 0

    def settled(self, dataset: TableInput, target: str) -> dict[str, Any]:
        """`mandatory` and `fold_group`, with the table's defaults filled in."""
        if self.folds == "random":
            if self.fold_group:
                raise BadInput("Give 'fold_group' or folds='random', not both.")
            group = None
        elif not (group := self.fold_group or usual_column(dataset.schema, SITE_SEASON)):
            raise BadInput(
                "Give 'fold_group': the column, such as the site or the season, whose rows must be "
                "held out together. Shuffled rows let ratings of one visit predict each other, "
                "which hides the real error. If the rows are independent, give folds='random'."
            )
        mandatory = self.mandatory
        if mandatory is None:
            day = usual_column(dataset.schema, DOY, numeric=True)
            mandatory = [day] if day and day != target else []
        if target in (group, *mandatory):
            raise BadInput(
                f"'{target}' is the target, so it cannot be 'mandatory' or 'fold_group'."
            )
        return {"mandatory": mandatory, "fold_group": group}

    def samples(
        self, dataset: TableInput, features: Sequence[str], target: str
    ) -> tuple[Samples, list[str]]:
        table = dataset.load([*features, target, *filter(None, [self.fold_group])])
        table, coded = without_likely_codes(table, [*features, target])
        groups = id_keys(table.get_column(self.fold_group)) if self.fold_group else None
        samples, warnings = complete_samples(table, features, target, groups, self.target_encoding)
        if groups is None:
            warnings.append(
                "The folds are shuffled rows. If rows share a site or a visit, the error at a new "
                "site will be larger than stated here."
            )
        return samples, coded + warnings

    @property
    def held_out(self) -> str:
        """For sentences: "The error is 3.7 ..."."""
        return (
            f"with each '{self.fold_group}' held out whole"
            if self.fold_group
            else "on shuffled rows"
        )
