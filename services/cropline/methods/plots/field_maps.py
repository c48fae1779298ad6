"""Read plot ids from a sheet that is laid out like the field."""

import re
from collections import Counter
from itertools import product
from typing import Any

import numpy as np

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.phrases import counted, quoted

NO_PLOT = re.compile(
    r"|[-–.x]|border|guard|fill|filler|buffer|discard|empty|blank|alley|road|na", re.IGNORECASE
)
LABEL = re.compile(
    r"((rep(licate)?|block|range|row|col(umn)?|pass|tier|bed)[\W_]*(\d+|[IVX]+|[A-Z])?)+|[IVX]+",
    re.IGNORECASE,
)
EDGES = (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1])


def readings_of(cells: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
    """The grids of ids that the sheet can mean, by their rows and columns.

    An empty cell is no plot. A title and labels are left out where they can be nothing else.
    Where an outer line may or may not be plots, there is a reading with it and one without.
    """
    if cells.size and {"plot", "row", "column"} <= {text.lower() for text in cells[0]}:
        raise BadInput(
            "'field_map' is a list of plots, and must be laid out like the field, with each "
            "plot's id in its cell. A list belongs in the 'field_book' of 'trial-analysis'."
        )
    counts = Counter(cells.ravel())
    marks = [text for text, n in counts.items() if n > 1 and len(text) == 1 and text.isalpha()]
    if _usual_form(cells[~np.isin(cells, marks)]) != "a":
        cells = np.where(np.isin(cells, marks), "border", cells)  # such as G for each guard plot
    cells = _without_notes(_without_empty_lines(cells))
    usual = _usual_form(cells)
    doubtful = [edge for edge in EDGES if cells.size and _is_unlike(cells[edge], usual)]
    found: dict[tuple[int, int], np.ndarray] = {}
    for dropped in product((False, True), repeat=len(doubtful)):
        some = cells.copy()
        for edge, is_dropped in zip(doubtful, dropped, strict=True):
            if is_dropped:
                some[edge] = ""
        ids = _plots_only(_without_empty_lines(some))
        for reading in (ids, _without_empty_lines(ids), *_without_name_rows(ids)):
            found.setdefault((len(reading), reading.shape[1]), reading)
    return found


def count_on_map(
    sheet: np.ndarray, rows: int | None, columns: int | None, *, has_border: bool
) -> tuple[int, int]:
    """The field's rows and columns: those that are given, or else the sheet's.

    If the sheet can be read in several ways that agree with what is given, the user is asked.
    """
    readings = readings_of(sheet)
    if any(0 in shape for shape in readings):
        raise BadInput("'field_map' holds no plot's id.")
    if has_border:  # then the map's own lines of border are that border, and do not count
        readings = {
            shape: ids
            for shape, ids in readings.items()
            if _without_empty_lines(ids).shape == shape
        }
    fitting = {
        (down, across): ids
        for (down, across), ids in readings.items()
        if rows in (None, down) and columns in (None, across)
    }
    if len(fitting) < 2:
        down, across = next(iter(fitting or readings))
        return rows or down, columns or across
    choices = [
        Choice(
            f"{down} rows of {across}, with {counted(int((ids != '').sum()), 'plot')}",
            {"rows": down, "columns": across},
        )
        for (down, across), ids in fitting.items()
    ]
    raise AmbiguousInput(
        "'field_map' has whole lines that may or may not lie inside the corners, such as a border "
        f"or labels. Give 'rows' and 'columns': {' or '.join(c.label for c in choices)}.",
        Question("rows", choices),
    )


def ids_at(sheet: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> list[str | None]:
    """The id at each of these positions, which count from 1."""
    shape, readings = (int(rows.max()), int(columns.max())), readings_of(sheet)
    cells = readings.get(shape, _plots_only(_without_empty_lines(sheet)))
    if cells.shape != shape:
        down, across = next(iter(readings))
        cure = (
            "It is turned: give the corners so that the first two are the ends of its top row."
            if shape[::-1] in readings
            else "It needs one cell for each plot, with the first corner at its top left."
        )
        raise BadInput(
            f"'field_map' has {down} rows of {across} plots, and the field has {shape[0]} of "
            f"{shape[1]}. {cure}"
        )
    ids = cells[rows - 1, columns - 1].tolist()
    if twice := [text for text, count in Counter(ids).items() if text and count > 1]:
        raise BadInput(
            f"'field_map' must give each plot an id of its own, but has {quoted(twice)} more than "
            "once. Leave a cell empty, or write 'border' in it, where there is no plot."
        )
    if lost := sorted(set(cells.ravel()) - {"", *ids}):
        raise BadInput(f"'field_map' has {quoted(lost)} where no block has a plot.")
    return [text or None for text in ids]


def _without_notes(cells: np.ndarray) -> np.ndarray:
    """The sheet without titles, notes, and the labels of its rows and columns."""
    while min(cells.shape) > 1:
        usual, trimmed = _usual_form(cells), cells.copy()
        for edge in _counting_edges(cells):
            trimmed[edge] = ""
        for edge in EDGES:
            if _is_note(cells[edge], usual):
                trimmed[edge] = ""
        for row, line in enumerate(cells):  # such as a heading above each rep
            filled = line[line != ""]
            if len(filled) == 1 and _is_note(line, usual) and LABEL.fullmatch(filled[0]):
                trimmed[row] = ""
        if (trimmed == cells).all() or (trimmed == "").all():
            break
        cells = _without_empty_lines(trimmed)
    return cells


def _form(text: str) -> str:
    """An id's pattern of letters and digits, which 101 shares with 208, and WW-8 with WW-12."""
    if text.isdigit():
        return "9" * len(text)
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", text))


def _usual_form(cells: np.ndarray) -> str | None:
    """The form that most ids have, if there is one."""
    forms = Counter(_form(text) for text in cells.ravel() if not NO_PLOT.fullmatch(text))
    return next((form for form, n in forms.most_common(1) if n > forms.total() / 2), None)


def _is_unlike(line: np.ndarray, usual: str | None) -> bool:
    """Whether a line's cells look unlike the usual id, so that they may not be plots."""
    filled = [text for text in line if not NO_PLOT.fullmatch(text)]
    if not filled or not usual or usual in map(_form, filled):
        return False
    # Numbers grow by a digit from 9 to 10, or from range 9 to range 10.
    lengths = [len(text) for text in filled if text.isdigit()]
    return len(filled) == 1 or not (usual.isdigit() and len(lengths) == len(filled))


def _is_note(line: np.ndarray, usual: str | None) -> bool:
    """Labels such as `Rep 1`, or words such as a title or an arrow to the north."""
    filled = [text for text in line if text]
    if not filled or usual in [*map(_form, filled)] or any(map(NO_PLOT.fullmatch, filled)):
        return False
    if all(map(LABEL.fullmatch, filled)):
        return True
    is_prose = any(re.search(r"[:\s←-⇿]", text) for text in filled) or len(filled) == 1
    return is_prose and not filled[0].isdigit() and (len(filled) < len(line) or ":" in filled[0])


def _counting_edges(cells: np.ndarray) -> list[Any]:
    """The outer lines that number the rows or the columns."""
    for row, column in product((0, -1), repeat=2):
        across, down = np.delete(cells[row], column), np.delete(cells[:, column], row)
        are_labels = all(
            len(n) > 1 or n == [1] for n in (_label_numbers(across), _label_numbers(down))
        )
        if are_labels and not re.search(r"\d", cells[row, column]):
            return [np.s_[row], np.s_[:, column]]
    edges: list[Any] = []
    for edge in EDGES:
        rest = cells.copy()
        rest[edge] = ""
        numbers = [int(text) for text in rest.ravel() if text.isdecimal() and len(text) < 19]
        # If the line held ids, the next line's would follow on closely from them.
        labels = _label_numbers(cells[edge])
        counts_from_one = len(labels) > 1 and 1 in labels and cells[edge][0].isdigit()
        if counts_from_one and min(numbers, default=np.inf) > max(labels) + 50:
            edges.append(edge)
    return edges


def _label_numbers(cells: np.ndarray) -> list[int]:
    """The numbers of labels such as 1, 2, 3 or `Range 3`, `Range 2` or A, B, C; else nothing."""
    found = [re.fullmatch(r"\D*(\d{1,4})|([A-Z])", text) for text in cells]
    numbers = [int(one[1]) if one[1] else ord(one[2]) - ord("A") + 1 for one in found if one]
    in_order = len(numbers) == len(cells) and set(np.diff(numbers)) in ({1}, {-1}, set())
    return numbers if in_order else []


def _without_name_rows(ids: np.ndarray) -> list[np.ndarray]:
    """Some maps have each plot's variety in the cell under its number."""
    numeric = [all(text.isdigit() for text in row if text) for row in ids]
    return [ids[::2]] if len(ids) > 1 and numeric == [True, False] * (len(ids) // 2) else []


def _plots_only(cells: np.ndarray) -> np.ndarray:
    no_plot = np.vectorize(lambda text: bool(NO_PLOT.fullmatch(text)), otypes=[bool])
    return np.where(no_plot(cells), "", cells)


def _without_empty_lines(cells: np.ndarray) -> np.ndarray:
    filled = cells != ""
    return cells[filled.any(axis=1)][:, filled.any(axis=0)]
