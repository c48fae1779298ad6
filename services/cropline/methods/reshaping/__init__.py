"""Turn a long table into a wide one, or back.

`to_wide` makes a column for each trait or date, and `to_long` stacks such columns into rows again.
The date travels in a column's name, as in `cover_2025-07-01`, and `split_date` reads it from there.
"""

ENTRY_POINTS = ("wide.to_wide", "long.to_long", "names.split_date")
