"""What `feature-groups` and `phenology-model` share: the target, the folds and the forest."""

from collections.abc import Collection, Sequence
from typing import Any, Literal

from pydantic import Field

from cropline.errors import BadInput
from cropline.formats.tables.schema import TableSchema
from cropline.methods.feature_groups.costs import TREES
from cropline.methods.feature_groups.encoding import Encoding
from cropline.methods.feature_groups.samples import SearchSamples, training_samples
from cropline.methods.phenology.features import DOY, SITE_SEASON
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.complete_rows import MAX_ROW_LOSS
from cropline.methods.preparation.table import PreparedTable
from cropline.methods.preparation.validation_units import (
    UnitColumns,
)
from cropline.processes.columns import NumberColumns
from cropline.processes.common.answers import LabelCase, MaxRowLoss, SuspectValues, open_table
from cropline.processes.common.headings import first_present_column
from cropline.processes.common.units import FOLD_GROUP_HELP, Unit, kept_together, unit_columns
from cropline.processes.declaration import Model, Seed
from cropline.processes.sources import TableInput


class StageInputs(Model):
    target_encoding: Encoding = Field(
        default="raw",
        title="Scale of the stage codes",
        description="`raw` takes the codes as the numbers that they are. `ordinal` takes only "
        "their order, so that errors are counted in steps from one code to the next.",
    )
    mandatory: NumberColumns | None = Field(
        default=None,
        title="Features in every model",
        description='By default the day of the year ("doy"), if the table has it. An empty list '
        "means none.",
    )
    fold_group: Unit | None = Field(
        default=None,
        title="Rows to hold out together",
        description=f"{FOLD_GROUP_HELP} By default `{SITE_SEASON}`, if the table has it.",
    )
    folds: Literal["grouped", "random"] = Field(
        default="grouped",
        title="How rows are held out",
        description="`random` shuffles single rows, as the paper does, and keeps together only "
        "copies of one measurement. Ratings of one visit then predict each other, and the error "
        "looks much smaller than it will be at a new site.",
    )
    n_trees: int = Field(
        default=TREES,
        ge=1,
        le=1000,
        title="Number of trees",
        description="The trees in each forest. More give steadier results, and take longer.",
    )
    seed: Seed = 0
    max_row_loss: MaxRowLoss = MAX_ROW_LOSS
    label_case: LabelCase = None
    suspect_values: SuspectValues = None

    def settled(self, dataset: TableInput, target: str) -> dict[str, Any]:
        """`mandatory`, with the table's default filled in."""
        if self.folds == "random" and self.fold_group:
            raise BadInput("Give 'fold_group' or set folds=random, not both.")
        mandatory = self.mandatory
        if mandatory is None:
            day = first_present_column(dataset.schema, DOY, numeric=True)
            mandatory = [day] if day and day != target else []
        if target in (*(self.fold_group or ()), *mandatory):
            raise BadInput(
                f"'{target}' is the target, so it cannot be 'mandatory' or 'fold_group'."
            )
        return {"mandatory": mandatory}

    def samples(
        self,
        dataset: TableInput,
        features: Sequence[str],
        target: str,
        optional: Collection[str] = (),
    ) -> tuple[SearchSamples, list[Note]]:
        """Of the `optional` features, those that never vary are left out."""
        columns = self._unit_columns(dataset.schema, features, target)
        table = open_table(self, "dataset", [*features, target, *columns.names])
        return self.samples_of(table, dataset.schema, features, target, optional), table.notes

    def samples_of(
        self,
        table: PreparedTable,
        schema: TableSchema,
        features: Sequence[str],
        target: str,
        optional: Collection[str] = (),
        one_stage: bool = False,
    ) -> SearchSamples:
        """With `one_stage`, the target may be constant, as in a list of bloom dates."""
        return training_samples(
            table,
            features,
            target,
            self._unit_columns(schema, features, target),
            units_by_default=not self.fold_group,
            shuffled=self.folds == "random",
            encoding=self.target_encoding,
            optional=optional,
            max_row_loss=self.max_row_loss,
            one_stage=one_stage,
        )

    def _unit_columns(
        self, schema: TableSchema, features: Sequence[str], target: str
    ) -> UnitColumns:
        season = first_present_column(schema, SITE_SEASON)
        named = self.fold_group or ([season] if season and self.folds == "grouped" else None)
        return unit_columns(schema, named, features, [target])


def held_out(samples: SearchSamples) -> str:
    """For sentences: "Validated ..., the model is off by 3.7"."""
    if samples.units is None:
        return "on shuffled rows"
    if rows := kept_together(samples.units.column):
        return f"with {rows} held out together"
    return f"with each '{samples.units.column}' held out whole"
