"""What the headings and codes in the tables of `table-indices` mean."""

from cropline.processes.common.terms.indices import INDEX_TERMS
from cropline.reports.content import Term

TERMS = {
    "column": Term("New column", "The index that was added to the table."),
    "formula": Term(
        "Formula",
        "How it was computed from the bands: R, G and B are red, green and blue, RE red edge, NIR "
        "near infrared, and S3 is R + G + B.",
    ),
    "n": Term("Rows with a value", "The number of rows in which the index could be computed."),
    "min": Term("Lowest", "The lowest value in the table."),
    "median": Term("Median", "Half of the rows have a higher value than this."),
    "max": Term("Highest", "The highest value in the table."),
    **INDEX_TERMS,
}
