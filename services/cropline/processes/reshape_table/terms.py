"""What the headings and codes in the tables of `reshape-table` mean."""

from cropline.reports.content import Term

TERMS = {
    "date": Term("Date", "The date to which the row's values belong."),
    "day": Term("Day", "The day to which the row's values belong."),
    "trait": Term("Trait", "What was measured."),
    "value": Term("Value", "The measurement, in the trait's own unit."),
}
