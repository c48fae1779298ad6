"""What the sender has settled about cells that can be read in two ways, and how to ask."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from cropline.errors import MOST_CELLS_SHOWN, AmbiguousInput, Cell, Choice, Question
from cropline.methods.choices import checks_choices
from cropline.phrases import quoted

CaseAnswer = Literal["ignore", "keep"]
SuspectAnswer = Literal["missing", "real"]


@checks_choices
@dataclass(frozen=True)
class Answers:
    """How to read cells that have two readings.

    Each answer is one word for every column, or a mapping from a column's name to its word.

    Attributes
    ----------
    label_case : `ignore` makes one label of those that differ only in case, and `keep` does not.
    suspect_values : Whether a value such as a lone 999 is a code for a `missing` one, or `real`.
    """

    label_case: CaseAnswer | Mapping[str, CaseAnswer] | None = None
    suspect_values: SuspectAnswer | Mapping[str, SuspectAnswer] | None = None

    def about(self, name: str, column: str) -> str | None:
        """The answer that the input `name` gives for one column."""
        given: str | Mapping[str, str] | None = getattr(self, name)
        if not isinstance(given, Mapping):
            return given
        alike = (word for key, word in given.items() if key.casefold() == column.casefold())
        return given.get(column) or next(alike, None)

    def ask(
        self, name: str, table: str, doubt: str, cells: Sequence[Cell], meanings: Mapping[str, str]
    ) -> AmbiguousInput:
        """A question about the first cell's column. `meanings` says what each answer means.

        A choice settles only columns that the question names, and keeps the earlier answers.
        """
        columns = list(dict.fromkeys(cell.column for cell in cells))
        earlier = dict(getattr(self, name) or {})
        scopes = {"": columns}
        cure = " or ".join(f"{name}={word} if {meaning}" for word, meaning in meanings.items())
        message = f"'{table}': {doubt} Give {cure}."
        if len(columns) > 1:
            scopes = {
                f" in '{columns[0]}'": columns[:1],
                f" in all {len(columns)} columns": columns,
            }
            example = json.dumps({columns[0]: next(iter(meanings))}, ensure_ascii=False)
            message += (
                f" The same doubt arises in {quoted(columns[1:])}; to answer for one column at a "
                f"time, give {name}={example}."
            )
        choices = [
            Choice(
                meaning[0].upper() + meaning[1:] + where,
                {name: earlier | dict.fromkeys(settled, word)},
            )
            for where, settled in scopes.items()
            for word, meaning in meanings.items()
        ]
        return AmbiguousInput(
            message, Question(name, choices, list(cells[:MOST_CELLS_SHOWN]), table)
        )
