"""The `features` or `exclude` pair, for every process that works on many number columns."""

from collections.abc import Iterable
from typing import Self

from pydantic import Field, model_validator

from cropline.processes.columns import Columns, NumberColumns, refuse_typos
from cropline.processes.common.headings import is_row_number_heading
from cropline.processes.declaration import Model
from cropline.processes.sources import TableInput


class FeatureInputs(Model):
    dataset: TableInput = Field(description="The table, with one row per sample.")
    features: NumberColumns | None = Field(
        default=None,
        title="Columns to analyse",
        description="Their names, a pattern (`*_median`) or a range of columns (`dT..NDLuv`).",
    )
    exclude: Columns | None = Field(
        default=None,
        title="Columns to leave out",
        description="Such as plot and block numbers. If `features` is empty, all other number "
        "columns are analysed.",
    )

    @model_validator(mode="after")
    def _one_is_given(self) -> Self:
        # Trial tables hold numeric ids, so "every number" is never assumed.
        if self.features is None and self.exclude is None:
            raise ValueError(
                "Give 'features' (the columns to analyse) or 'exclude' (the number columns to "
                "leave out, such as plot and block numbers)."
            )
        return self

    def feature_names(self, reserved: Iterable[str | None] = ()) -> list[str]:
        """The chosen features, less the `reserved` columns that have another role."""
        left_out = {*(self.exclude or ()), *reserved}
        if self.features is not None:
            return [name for name in self.features if name not in left_out]
        schema = self.dataset.schema
        names = {column.name for column in schema.columns}
        left_out |= {name for name in names if is_row_number_heading(name, names)}
        columns = [column for column in schema.columns if column.name not in left_out]
        refuse_typos(columns)
        return [c.name for c in columns if c.holds_numbers and c.missing < schema.rows]
