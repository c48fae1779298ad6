"""What the codes in one table stand for."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from cropline.reports.content import Term

# Columns whose cells are the headings of other tables, and are known by those in forms and figures.
_COLUMNS_OF_HEADINGS = frozenset(
    {"trait", "trait_1", "trait_2", "dimension", "index", "indicator"}
    | {"feature", "feature_a", "feature_b", "antecedent", "consequent", "source", "other"}
)
# The cells of other columns are users' own words: a variety called "MP" is not an index.
_COLUMNS_OF_CODES = _COLUMNS_OF_HEADINGS | {
    *("model", "method", "held_out", "term", "setting", "grouped_setting", "features"),
    *("subsets", "group", "flag", "flags", "shift_status", "change"),
}


class Glossary:
    def __init__(
        self,
        terms: Mapping[str, Term],
        headings: Sequence[str],
        rows: Iterable[Sequence[object]],
    ) -> None:
        self._terms = terms
        codes = [self._code_of_heading(heading) for heading in headings]
        for row in rows:
            for heading, cell in zip(headings, row, strict=False):
                if heading in _COLUMNS_OF_CODES and isinstance(cell, str):
                    codes.append(cell)
        # Each code that is used, in the order of its first use.
        self.entries = {code: terms[code] for code in codes if code in terms}

    def _code_of_heading(self, heading: str) -> str:
        """The heading itself, or a pattern such as `*_median` that explains it."""
        if heading in self._terms:
            return heading
        patterns = (code for code in self._terms if "*" in code or "?" in code)
        return next((pattern for pattern in patterns if fnmatchcase(heading, pattern)), heading)

    def name_of(self, code: str) -> str:
        """A pattern's term names a whole family, so its members keep their own names."""
        return self._terms[code].name if code in self._terms else code

    def cell(self, heading: str, text: str) -> str:
        """A code's name in its place, or after it where the code is a column's heading."""
        if heading not in _COLUMNS_OF_CODES:
            return text
        name = self.name_of(text)
        if heading not in _COLUMNS_OF_HEADINGS:
            return name
        if name.lower() in (text.lower(), text.replace("_", " ").lower()):
            return text
        return f"{text} ({name})"
