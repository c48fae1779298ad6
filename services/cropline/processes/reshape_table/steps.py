from cropline.errors import BadInput
from cropline.formats.tables.values import read_again
from cropline.methods.reshaping.long import to_long
from cropline.methods.reshaping.wide import to_wide
from cropline.phrases import counted, quoted
from cropline.processes.common.answers import open_table
from cropline.processes.reshape_table.declaration import ReshapeInputs
from cropline.processes.reshape_table.roles import stacked_columns, wide_roles
from cropline.processes.steps import Context, Result
from cropline.reports.content import Report


def start(inputs: ReshapeInputs, context: Context) -> Result:
    table = open_table(inputs, "dataset")
    if inputs.to == "wide":
        roles = wide_roles(inputs, table)
        reshaped, values = to_wide(
            table,
            roles.names,
            roles.ids,
            roles.values,
            repeats=inputs.repeats,
            timestamp=roles.timestamp,
            ignored=roles.ignored,
            retype=read_again,
            progress=context.progress,
        )
        resolved = {"names": roles.names, "ids": roles.ids, "values": values}
        how = (
            f"Each row is one {quoted(roles.ids)}, and {quoted(roles.names)} named the new columns."
        )
    else:
        if given := [name for name in ("names", "ids", "repeats") if getattr(inputs, name)]:
            raise BadInput(f"{quoted(given)} is only for to=wide. Name what to stack in 'values'.")
        values = stacked_columns(inputs)
        reshaped, resolved = to_long(table.frame, values), {"values": values}
        how = f"The columns {quoted(values)} were stacked."
    before, after = (
        f"{counted(frame.height, 'row')} and {counted(frame.width, 'column')}"
        for frame in (table.frame, reshaped)
    )
    return Result(
        summary={"rows": reshaped.height, "columns": reshaped.width},
        table=reshaped,
        report=Report([f"The table of {before} now has {after}.", how], show=["table"]),
        warnings=table.notes,
        resolved=resolved,
        retyped=values if inputs.to == "wide" else (),
    )
