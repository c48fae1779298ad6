"""What the codes in one table stand for."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from cropline.reports.content import Term


class Glossary:
    def __init__(
        self, terms: Mapping[str, Term], headings: Iterable[str], cells: Iterable[object]
    ) -> None:
        self._terms = terms
        patterns = [key for key in terms if "*" in key or "?" in key]
        keys = [
            heading
            if heading in terms
            else next((p for p in patterns if fnmatchcase(heading, p)), "")
            for heading in headings
        ]
        keys += [cell for cell in cells if isinstance(cell, str)]
        # Each code that is used, in the order of its first use.
        self.entries = {key: terms[key] for key in keys if key in terms}

    def name_of(self, code: str) -> str:
        """A pattern's term names a whole family, so its members keep their own names."""
        return self._terms[code].name if code in self._terms else code

    def cell(self, text: str) -> str:
        """A cell may be a user's own word, so it is added to and never replaced."""
        name = self.name_of(text)
        return (
            text
            if name.lower() == text.replace("_", " ").lower() or name == text
            else f"{text} ({name})"
        )
