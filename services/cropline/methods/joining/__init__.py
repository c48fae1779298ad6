"""Join two tables by their ids, and by the same or the nearest date.

Wrap each table in a `JoinSide`, say how to match them in a `Join`, call `match_rows`, and give its
result to `joined_table`. A join that matches nothing, would multiply rows, or pairs rows of
different sites is refused with the cause. `partner_rows` is the bare lookup, with no checks.
"""

ENTRY_POINTS = (
    "side.JoinSide",
    "keys.Join",
    "matching.match_rows",
    "result.joined_table",
    "partners.partner_rows",
)
