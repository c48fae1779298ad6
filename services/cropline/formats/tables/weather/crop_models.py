"""The weather files of two crop models: APSIM's `.met` and DSSAT's `.WTH`."""

import re
from datetime import date, timedelta

from cropline.errors import BadInput
from cropline.formats.tables.options import DateOrder
from cropline.formats.tables.weather.service_file import NUMBER, ServiceFile, as_csv, place_in
from cropline.phrases import quoted_cell

DATE_ORDERS: dict[str, DateOrder] = {"d": "dmy", "m": "mdy", "y": "ymd"}
LAST_SHORT_YEAR = 35  # DSSAT's two-digit years run from 1936 to 2035
FLAGGED = re.compile(rf"{NUMBER}[A-Za-z]")  # a letter after a value says how it was estimated


def read_apsim(name: str, text: str) -> ServiceFile:
    """Constants, then a line of names, a line of units in brackets, and the days."""
    lines = [line.partition("!")[0].strip() for line in text.splitlines()]
    filled = [n for n, line in enumerate(lines) if line and "=" not in line and line[0] != "["]
    if len(filled) < 2 or not lines[filled[1]].startswith("("):
        raise BadInput(
            f"'{name}' seems to be an APSIM weather file, but has no line of column names with a "
            "line of units in brackets below it."
        )
    header, units = filled[:2]
    kept = {header, *filled[2:]}
    rows = [line.split() if number in kept else [] for number, line in enumerate(lines)]
    for number in filled[2:]:
        if len(rows[number]) != len(rows[header]):
            raise BadInput(
                f"Line {number + 1} of '{name}' has {len(rows[number])} values for "
                f"{len(rows[header])} columns. Give each column a value."
            )
    layout = re.search(r"\(([dmy])[dmy]*[-/.][dmy]+[-/.][dmy]+\)", lines[units].lower())
    return ServiceFile(
        "APSIM",
        as_csv(rows),
        constants=place_in("\n".join(lines[:header])),
        in_celsius="(of)" not in lines[units].lower(),
        date_order=layout and DATE_ORDERS[layout[1]],
    )


def read_dssat(name: str, text: str) -> ServiceFile:
    """Sections that each begin with `@` and their column names: the station, then the days."""
    found = ServiceFile("DSSAT", table="", missing=["-99"])
    rows: list[list[str]] = []
    heading, names, first_names = "", [], None
    for number, line in enumerate(text.splitlines(), 1):
        line = line.partition("!")[0].rstrip("\x1a \t")
        rows.append([])
        if line.startswith("@"):
            heading, names = line, line[1:].upper().split()
            if names[:1] == ["DATE"] and first_names is None:
                rows[-1] = first_names = names
        elif names and line and line[0] not in "*$":
            cells = _cells(heading, names, line)
            if names != first_names and names[0] == "DATE":
                raise BadInput(f"The columns of '{name}' change above line {number}. Split it.")
            if names[0] == "DATE":
                day, *values = cells
                rows[-1] = [_day(name, number, day), *map(_without_flag, values)]
            else:
                found.constants |= _station(dict(zip(names, cells, strict=True)))
    found.table = as_csv(rows)
    return found


def _cells(heading: str, names: list[str], line: str) -> list[str]:
    """A line's cells: split at spaces, or else by where each name ends in the heading.

    The second is for lines in which a value is blank or touches the one before.
    """
    if len(cells := line.split()) == len(names):
        return cells
    ends = [word.end() for word in re.finditer(r"[^@\s]+", heading)]
    spans = zip([0, *ends], ends, strict=False)
    return [re.sub(r"^[A-Za-z]\s+", "", line[start:end].strip()) for start, end in spans]


def _without_flag(cell: str) -> str:
    flagged = FLAGGED.fullmatch(cell)
    return flagged[1] if flagged else cell


def _day(name: str, line: int, cell: str) -> str:
    if re.fullmatch("[0-9]{4,5}|[12][0-9]{6}", cell):
        year, day = divmod(int(cell), 1000)
        if year < 100:
            year += 2000 if year <= LAST_SHORT_YEAR else 1900
        if (found := date(year, 1, 1) + timedelta(day - 1)).year == year:
            return found.isoformat()
    raise BadInput(
        f"Line {line} of '{name}' begins with {quoted_cell(cell)}, where DSSAT has the year and "
        "its day, as in 24001 or 2024001."
    )


def _station(cells: dict[str, str]) -> dict[str, float | str]:
    found: dict[str, float | str] = {"INSI": cells["INSI"]} if cells.get("INSI") else {}
    for name, key in (("latitude", "LAT"), ("longitude", "LONG")):
        cell = cells.get(key) or cells.get(f"WTH{key}", "")
        if re.fullmatch(NUMBER, cell) and float(cell) != -99:
            found[name] = float(cell)
    return found
