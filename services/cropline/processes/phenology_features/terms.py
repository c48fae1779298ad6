"""What the headings and codes in the tables of `phenology-features` mean."""

from cropline.processes.common.terms.weather import WEATHER_TERMS
from cropline.reports.content import Term

TERMS = {
    "recipe": Term(
        "Recipe",
        "The start, temperatures and limits of the sums, by which a model checks that new features "
        "were made alike.",
    ),
    "site": Term("Site", "Where the rating was made or the weather recorded."),
    "date": Term("Date", "The day of the rating or of the weather."),
    "variable": Term("Variable", "The weather or satellite column that had a gap."),
    "value": Term(
        "Value filled in", "The value that was put in the gap, in the variable's own unit."
    ),
    **WEATHER_TERMS,
}
