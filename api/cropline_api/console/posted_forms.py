"""A posted form that holds no file."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import Request

from cropline.processes.typed_text import from_texts
from cropline_api import bodies
from cropline_api.schemas import LONGEST_TITLE

TITLE, ANSWER = "own-title", "chosen-answer"  # no input can have a hyphen in its name


async def read_entries(request: Request) -> dict[str, list[str]]:
    async with bodies.read_form(request, lambda _: None) as form:
        return form.texts


def title_in(entries: Mapping[str, Sequence[str]]) -> str | None:
    return " ".join("".join(entries.get(TITLE, ())).split())[:LONGEST_TITLE] or None


def answer_in(entries: dict[str, list[str]]) -> dict[str, Any]:
    """Takes out what the button of a question holds, if one was pressed."""
    answer = from_texts(ANSWER, entries.pop(ANSWER, ["{}"])[:1], {"type": "object"})
    return answer if isinstance(answer, dict) else {}
