"""The report: one self-contained HTML page."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from markupsafe import Markup

from cropline.reports.content import Picture, Term
from cropline.reports.glossary import Glossary
from cropline.reports.templating import templates_of

SHOWN_ROWS = 40
SHOWN_COLUMNS = 24


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    caption: str
    content: Picture | pl.DataFrame


@dataclass(frozen=True)
class Page:
    title: str
    inputs: Mapping[str, str]  # what each file is for, and its name
    findings: Sequence[str]
    warnings: Sequence[str]
    sections: Sequence[Section]
    method: Sequence[str]
    terms: Mapping[str, Term]
    citation: str
    provenance: dict[str, Any]


def render_page(page: Page) -> str:
    provenance = json.dumps(page.provenance, indent=2, ensure_ascii=False)
    return _TEMPLATE.render(vars(page), provenance=provenance)


def render_index(title: str, note: str, chapters: Mapping[str, Sequence[Mapping[str, str]]]) -> str:
    """A page of links to reports, each with its `title`, `href` and `finding`."""
    return _environment.get_template("index.html").render(title=title, note=note, chapters=chapters)


def _image_source(content: Picture) -> Markup:
    """Base64 has nothing to escape, and searching megabytes of it takes time."""
    if not content.png_is_legible:  # the reader's own fonts will draw it
        return Markup("data:image/svg+xml;base64," + base64.b64encode(content.svg).decode())
    return Markup("data:image/png;base64," + base64.b64encode(content.png).decode())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)


def _excerpt(frame: pl.DataFrame, terms: Mapping[str, Term]) -> dict[str, Any]:
    # An empty column would only push others out of view.
    filled = [column for column in frame if column.null_count() < max(frame.height, 1)]
    shown = filled[:SHOWN_COLUMNS]
    numeric = [column.dtype.is_numeric() for column in shown]
    cells = [list(map(_cell, column.head(SHOWN_ROWS).to_list())) for column in shown]
    headings, rows = [column.name for column in shown], list(zip(*cells, strict=True))
    return {
        "glossary": Glossary(terms, headings, rows),
        "names": zip(numeric, headings, strict=True),
        "rows": [zip(numeric, headings, row, strict=True) for row in rows],
        "cut": frame.height > SHOWN_ROWS or len(filled) > SHOWN_COLUMNS,
    }


_environment = templates_of("cropline.reports")
_environment.filters.update(image_source=_image_source, excerpt=_excerpt)
_environment.tests.update(picture=lambda content: isinstance(content, Picture))
_TEMPLATE = _environment.get_template("report.html")
