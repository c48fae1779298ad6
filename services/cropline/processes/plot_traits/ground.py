"""The field table's columns for each flight and plot, matched as `join-tables` matches them."""

import polars as pl

from cropline.errors import BadInput
from cropline.files import MemoryFile
from cropline.formats.tables.schema import describe
from cropline.formats.tables.writing import write_table
from cropline.processes.join_tables import steps as joining
from cropline.processes.join_tables.declaration import JoinInputs
from cropline.processes.plot_traits.inputs import PlotTraitsInputs
from cropline.processes.sources import Source, TableInput
from cropline.processes.steps import Context


def ground_columns(
    inputs: PlotTraitsInputs, keys: pl.DataFrame, context: Context
) -> tuple[pl.DataFrame, list[str]]:
    """A row for each row of `keys`, and warnings."""
    if not inputs.field_table or not inputs.field_plot:
        return pl.DataFrame(), []
    keys = keys.select("date", "plot")
    file = MemoryFile("plots", write_table(keys, "parquet"))
    left = TableInput(Source(file.name, file.sha256, [file], describe(keys).model_dump()))
    join = JoinInputs(
        left=left, right=inputs.field_table, left_on=["plot"], right_on=[inputs.field_plot]
    )
    where = "In joining the plots (left) to 'field_table' (right):"
    try:
        joined = joining.start(join.checked(), context)
    except BadInput as error:
        raise BadInput(f"{where} {error} The process 'join-tables' has more options.") from None
    columns = joined.table.get_columns()[keys.width :]
    added = pl.DataFrame([column for column in columns if column.name != inputs.field_plot])
    return added, [f"{where} {warning}" for warning in joined.warnings]
