"""What the headings and codes in the tables of `join-tables` mean."""

from cropline.reports.content import Term

TERMS = {
    "table": Term("Table", "The table that has this id: left is the first, and right the second."),
    "key": Term("Id", "The id that found no partner in the other table."),
    "rows": Term("Rows", "The number of rows with this id."),
    "days_apart": Term(
        "Days apart", "The second table's date less the first's, in days; 0 is the same day."
    ),
    "*_right": Term(
        "From the second table", "A column of the second table whose name the first table also has."
    ),
}
