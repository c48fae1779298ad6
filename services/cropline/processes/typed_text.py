"""Parameters as forms and command lines give them: pieces of text, each JSON or plain."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json

from cropline.errors import BadInput

JSON_TYPES = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


def choices(schema: dict[str, Any]) -> list[dict[str, Any]]:
    """The forms that a JSON Schema accepts, null apart."""
    forms = schema.get("anyOf") or schema.get("oneOf")
    if not forms:
        return [] if schema.get("type") == "null" else [schema]
    return [choice for form in forms for choice in choices(form)]


def takes_only_lists(schema: dict[str, Any]) -> bool:
    return all(choice.get("type") == "array" for choice in choices(schema))


def from_texts(name: str, texts: Sequence[str], schema: dict[str, Any]) -> Any:
    """The value of one parameter. A list is JSON, repeated pieces, or words between commas."""
    lists = [choice for choice in choices(schema) if choice.get("type") == "array"]
    if not lists:
        if len(texts) > 1:
            raise BadInput(f"'{name}' takes one value, and was given {len(texts)}.")
        return _read(texts[0], schema)
    item = lists[0].get("items", {})
    if len(texts) == 1:
        whole = _read(texts[0], schema)
        if isinstance(whole, list) or whole is None or not takes_only_lists(schema):
            return whole
    # Free text may hold commas of its own.
    is_free_text = any(
        form.get("type") == "string" and "enum" not in form for form in choices(item)
    )
    values: list[Any] = []
    for text in texts:
        value = _read(text, item)
        if isinstance(value, str) and not is_free_text:
            values += [_read(word.strip(), item) for word in value.split(",")]
        else:
            values.append(value)
    return values


def _read(text: str, schema: dict[str, Any]) -> Any:
    """The text as JSON, if the schema takes that type. So a column called 2020 stays text."""
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError:
        return text
    if value is None:
        # A service's descriptions are in the older dialect, which has `nullable`.
        nullable = any(choice.get("nullable") for choice in choices(schema))
        return None if nullable or {"type": "null"} in schema.get("anyOf", ()) else text
    accepted = {
        choice.get("type", "any").replace("integer", "number") for choice in choices(schema)
    }
    if isinstance(value, str) or "any" in accepted or JSON_TYPES[type(value)] in accepted:
        return value
    return text
