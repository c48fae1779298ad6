"""Dates and times from text."""

import re

import numpy as np
import polars as pl

from cropline.errors import Question
from cropline.formats.tables.cells import ColumnReading, RawTable
from cropline.formats.tables.numeric_labels import ID_NAME
from cropline.formats.tables.options import DateOrder

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = rf"({'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
DAY = r"([0-9]{1,2})"
YEAR = r"([0-9]{4}|[0-9]{2})"
REST = r"([t ,].*)?$"

NAMED_DAY_FIRST = rf"^{DAY}(?:st|nd|rd|th)?[-./ ]*{MONTH}[-./, ]*{YEAR}{REST}"
NAMED_MONTH_FIRST = rf"^{MONTH}[-./ ]+{DAY}(?:st|nd|rd|th)?[-./, ]+{YEAR}{REST}"
# 1-2-10 and 1.2.10 are more often ids than dates, so a short year needs slashes or padding.
YEAR_LAST = (
    r"^(?:[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{4}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}"
    rf"|[0-9]{{2}}[-.][0-9]{{2}}[-.][0-9]{{2}}){REST}"
)
SHORT_YEAR = r"^(?:[0-9]{1,2}[-/.]){2}[0-9]{2}(?:$|[^0-9])"
YEAR_FIRST = (
    rf"^(?P<year>[12][0-9]{{3}})[-/.](?P<month>[0-9]{{1,2}}|{'|'.join(MONTHS)})"
    r"[-/.](?P<day>[0-9]{1,2})(?:(?:t|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2}(?:\.[0-9]+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|[+-]00:?(?:00)?|(?P<offset>[+-][0-9]{2}:?(?:[0-9]{2})?))?)?$"
)
DATE_LIKE = re.compile(
    "|".join((YEAR_FIRST, YEAR_LAST, NAMED_DAY_FIRST, NAMED_MONTH_FIRST)), re.IGNORECASE
)
# Programs write 2019-03-12. Breeders write 2019-3-12, for a year, a cross and a plant.
UNPADDED = r"^[0-9]{4}[-.](?:[0-9][-.][0-9]{1,2}|[0-9]{2}[-.][0-9])$"
LINE_NAME = re.compile(r"(?i)variety|cultivar|family|cross|pedigree|clone|hybrid|(.*[\W_])?name")
DATE_NAME = re.compile(r"(?i)dat[aeu]|day|time|fecha|sow|start|planted|planting|harvest")

# Replacements that put three numbers in the order year, month, day.
FIELD_ORDER = {"dmy": "${3}-${2}-${1}", "mdy": "${3}-${1}-${2}", "ymd": "${1}-${2}-${3}"}
FIRST_FIELD = {"dmy": "day", "mdy": "month", "ymd": "year"}
PLAIN_FORMATS = {
    re.compile(r"\d\d\.\d\d\.\d{4}"): (pl.Date(), "%d.%m.%Y"),
    re.compile(r"[12]\d{3}-\d\d-\d\d"): (pl.Date(), "%Y-%m-%d"),
    re.compile(r"[-\d]{10}T[:\d]{8}(\.\d+)?"): (pl.Datetime("us"), "%Y-%m-%dT%H:%M:%S%.f"),
    re.compile(r"[-\d]{10} [:\d]{8}(\.\d+)?"): (pl.Datetime("us"), "%Y-%m-%d %H:%M:%S%.f"),
}


def read_dates(
    cells: pl.Series, table: RawTable, declared: DateOrder | None, conventions: set[str]
) -> ColumnReading | None:
    """The column as dates, or as text with its problem. None unless half of the cells are dates.

    `declared` is the option `date_order`, and `conventions` are what the other columns have proven.
    """
    # Dates repeat, so each spelling is read once.
    spellings = cells.drop_nulls().unique(maintain_order=True)
    positions = cells.cast(pl.Enum(spellings)).to_physical()
    text = spellings.str.to_lowercase()
    year_last = text.filter(text.str.contains(YEAR_LAST))
    orders: list[DateOrder] = [declared or "dmy"]
    # No country writes the month first with points.
    if not declared and year_last.str.contains(r"^[0-9]+[-/]").any():
        orders.append("mdy")
    parsed = {order: _parse(text, order).select(pl.all().gather(positions)) for order in orders}
    dates = {order: parsed[order]["moment"].alias(cells.name) for order in orders}
    most = max(values.count() for values in dates.values())
    best = [order for order in orders if dates[order].count() == most]
    if 2 * most < cells.count():
        return None
    if most < cells.count():
        stray = cells.is_not_null() & dates[best[0]].is_null()
        problem = (
            f"It has {table.quote_cells(cells, stray)}, where a date is expected. Correct the "
            "file, or name such text in the option 'missing' to read it as no value."
        )
        return ColumnReading(cells, "date", problem)

    proven: set[str] = set(best) if len(best) < len(orders) else set()
    if len(best) > 1 and (ambiguous := dates["dmy"] != dates["mdy"]).any():
        best = [order for order in best if order in conventions]
        if len(best) != 1:
            problem = (
                f"It has {table.quote_cells(cells, ambiguous, 1)}, which could have the day or the "
                "month first. Send the table with the option date_order=dmy or date_order=mdy."
            )
            question = _which_order(["dmy", "mdy"], table, cells, ambiguous)
            return ColumnReading(cells, "date", problem, is_ambiguous=True, question=question)
    parts, values = parsed[best[0]], dates[best[0]]
    reading = ColumnReading(
        values if parts["timed"].any() else values.dt.date(), conventions=proven
    )
    name = table.name_of(cells)
    if parts["offset"].any():
        reading.warnings.append(
            f"Column '{name}' has times with a UTC offset. They keep their local clock "
            "time and day, without the offset."
        )
    if not declared and (short := cells.str.contains(SHORT_YEAR)).any():
        year_first = _parse(text, "ymd")["moment"]
        # A leap day alone makes monthly dates span a little more one way than the other.
        if not year_first.has_nulls() and 2 * _span(year_first) < _span(values):
            problem = (
                f"It has {table.quote_cells(cells, short, 1)}, which could have the year first or "
                f"last. Send the table with the option date_order=ymd or date_order={best[0]}."
            )
            question = _which_order(["ymd", best[0]], table, cells, short)
            return ColumnReading(cells, "date", problem, question=question)
        reading.warnings.append(
            f"Column '{name}' has two-digit years: {table.quote_cells(cells, short, 1)}; "
            f"the first is read as {values.filter(short)[0]:%Y-%m-%d}. If that is wrong, set "
            "the option 'date_order', or name the column in 'text_columns'."
        )
    return reading


def may_be_names(
    cells: pl.Series, table: RawTable, declared: DateOrder | None
) -> ColumnReading | None:
    """The column as text, if its cells look like dates but may be names of breeding lines."""
    name, marked = table.name_of(cells), cells.is_not_null()
    if not (ID_NAME.fullmatch(name) or LINE_NAME.fullmatch(name)):
        marked = cells.str.contains(UNPADDED)
        if declared or DATE_NAME.search(name) or not marked.any():
            return None
    problem = (
        f"It has {table.quote_cells(cells, marked, 1)}, which may be a name, so it was kept as "
        "text. If these are dates, write them like 2024-05-31 under a heading such as 'date'."
    )
    return ColumnReading(cells, problem=problem)


def _which_order(
    orders: list[DateOrder], table: RawTable, cells: pl.Series, marked: pl.Series
) -> Question:
    meanings = {str(order): f"The {FIRST_FIELD[order]} comes first" for order in orders}
    return table.question("date_order", meanings, cells, marked)


def _span(moments: pl.Series) -> float:
    return float(np.ptp(moments.drop_nulls().to_physical().to_numpy()))


def plain_dates(cells: pl.Series, first: str) -> pl.Series | None:
    """Dates that are all spelt in the same unambiguous way. None for anything else."""
    if len(first) < 10:
        return None
    for spelling, (dtype, layout) in PLAIN_FORMATS.items():
        if spelling.fullmatch(first):
            values = cells.str.strptime(dtype, layout, strict=False)
            # strptime would take 01-02-24 for a day in the year 1.
            if values.count() == cells.count() and values.dt.year().is_between(1000, 2999).all():
                return values
    return None


def _parse(text: pl.Series, order: DateOrder) -> pl.DataFrame:
    """For each lower-case spelling: `moment`, and whether it is `timed` and has an `offset`."""
    cell = pl.first()
    three_fields = r"^([0-9]+)[-/.] ?([0-9]+)[-/.] ?([0-9]+)"
    # Rewrite each spelling to year-month-day with a full year, so that one pattern reads them all.
    year_first = (
        pl.when(cell.str.contains(YEAR_LAST))
        .then(cell.str.replace(three_fields, FIELD_ORDER[order]))
        .when(cell.str.contains("[a-z]{3}"))
        .then(
            cell.str.replace(NAMED_DAY_FIRST, "${3}-${2}-${1}${4}").str.replace(
                NAMED_MONTH_FIRST, "${3}-${1}-${2}${4}"
            )
        )
        .otherwise(cell)
    )
    was_rewritten = cell.str.contains(f"{YEAR_LAST}|[a-z]{{3}}")
    full_year = year_first.str.replace(r"^(69|[7-9][0-9])-", "19${1}-").str.replace(
        r"^([0-9]{2})-", "20${1}-"
    )
    fields = pl.when(was_rewritten).then(full_year).otherwise(cell).str.extract_groups(YEAR_FIRST)
    hour, half = pl.col("hour").cast(pl.Int32), pl.col("half")
    iso = pl.format(
        "{}-{}-{} {}:{}:{}",
        "year",
        pl.col("month").replace({name: str(n) for n, name in enumerate(MONTHS, 1)}),
        "day",
        (hour % 12 + 12 * (half == "pm")).fill_null(hour).fill_null(0),
        pl.col("minute").fill_null("00"),
        pl.col("second").fill_null("00"),
    )
    return (
        text.to_frame("text")
        .select(fields)
        .unnest("text")
        .select(
            moment=iso.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False),
            timed=hour.is_not_null(),
            offset=pl.col("offset").is_not_null(),
        )
    )
