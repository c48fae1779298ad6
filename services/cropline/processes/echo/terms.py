"""What the headings and codes in the tables of `echo` mean."""

from cropline.reports.content import Term

TERMS = {
    "message": Term("Message", "The text that was given."),
}
