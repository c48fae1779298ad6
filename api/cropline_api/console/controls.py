"""A form control for each input of a JSON Schema, and the way from its entry back to a value.

Entries are the texts that `typed_text` reads. A control left as it began gives none, so that the
process's own default applies.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from cropline.errors import BadInput
from cropline.jobs.references import OUTPUT_LINK, UPLOAD_LINK
from cropline.processes.declaration import Process
from cropline.processes.display_names import label
from cropline.processes.typed_text import choices, from_texts, takes_only_lists
from cropline_api.console import wording
from cropline_api.console.typed_numbers import one_number, several_numbers
from cropline_api.table_options import OPTIONS

Entries = Mapping[str, Sequence[str]]
# A pick-list, a list to tick, a single tick, one value on each line, or one line.
Widget = Literal["pick", "ticks", "switch", "lines", "text"]

# For asking for no value, where leaving a control alone gives some.
NO_VALUE, NO_VALUES = "null", "[]"


@dataclass
class Control:
    name: str
    label: str
    schema: dict[str, Any]
    required: bool = False
    example: Any = None
    widget: Widget = field(init=False)
    options: dict[str, str] = field(init=False)  # entry to label

    def __post_init__(self) -> None:
        forms = choices(self.schema)
        self._many = takes_only_lists(self.schema)
        self._item = forms[0].get("items", {}) if self._many else self.schema
        listed = _listed(choices(self._item))
        self.options = {as_entry(value): wording.value(value) for value in listed}
        self._of_lists = self._many and {c.get("type") for c in choices(self._item)} == {"array"}
        if self.schema.get("type") == "boolean":
            self.widget = "switch"
        elif listed or any("x-cropline-column-of" in form for form in (self.schema, *forms)):
            self.widget = "ticks" if self._many else "pick"
        elif self._many and {c.get("type") for c in choices(self._item)} & {"string", "array"}:
            self.widget = "lines"
        else:
            self.widget = "text"

    @property
    def default(self) -> Any:
        return self.schema.get("default")

    @property
    def default_label(self) -> str:
        return self.options.get(as_entry(self.default)) or wording.value(self.default)

    @property
    def placeholder(self) -> str:
        if self.default not in (None, "", [], {}):
            return "\n".join(self.entries_for(self.default))
        return "" if self.example is None else "e.g. " + "\n".join(self.entries_for(self.example))

    @property
    def hint(self) -> str:
        hints = {
            "lines": "One on each line.",
            "text": "Put commas between the values, or paste cells.",
        }
        return hints.get(self.widget, "") if self._many else ""

    def shown(self, entries: Entries) -> Sequence[str]:
        ticked = self.widget in ("ticks", "switch")
        given = entries.get(self.name, self.entries_for(self.default) if ticked else [])
        return [text for text in given if text]

    def listing(self, shown: Sequence[str]) -> dict[str, str]:
        """The options, and any entry that is not among them, such as a column pattern."""
        options = dict(self.options)
        nullable = {"type": "null"} in self.schema.get("anyOf", ())
        if options and nullable and self.widget == "pick" and self.default is not None:
            options[NO_VALUE] = _spelt(NO_VALUE)
        if options and nullable and self._many and not choices(self.schema)[0].get("minItems"):
            options[NO_VALUES] = _spelt(NO_VALUES)
        chosen = {text: options.get(text) or _spelt(text) for text in shown}
        # The order of ticks can matter, so those made come first.
        return chosen | options if self.widget == "ticks" else options | chosen

    def entries_for(self, value: Any) -> list[str]:
        """What a person would have entered to give this value."""
        if value and any(
            "x-cropline-input" in f for f in (self.schema, *self.schema.get("anyOf", ()))
        ):
            several = isinstance(value, list)
            return [json.dumps(list(map(canonical, value))) if several else canonical(value)]
        if value is None:
            return [] if self.default is None else [NO_VALUE]
        if value == [] and self.default != []:
            return [NO_VALUES]
        many = value if self._many and isinstance(value, list | tuple) else [value]
        if self.widget == "lines":
            return ["\n".join(_typed(item).strip("[]" * self._of_lists) for item in many)]
        if self.widget == "text":
            return [", ".join(map(_typed, many))]
        return [as_entry(item) for item in many]

    def texts(self, entries: Entries) -> list[str]:
        """The parts that the API's own form would have for this input."""
        given = [text for text in entries.get(self.name, ()) if text.strip()]
        if self.widget in ("ticks", "switch"):
            if self.name not in entries:
                return []
            if len(given) > 1 and NO_VALUES in given:
                given.remove(NO_VALUES)
            given = given or (["false"] if self.widget == "switch" else [])
            unchanged = given == self.entries_for(self.default)
            return [] if unchanged and not (self.required and given) else given or [NO_VALUES]
        if self.widget == "pick":
            return [text.strip() for text in given]
        if self.widget == "text":
            return [self._with_points(text.strip()) for text in given]
        lines = [line.strip() for text in given for line in text.splitlines() if line.strip()]
        if self._of_lists and lines:
            if re.match(r"\[\s*[][]", " ".join(lines)):  # pasted JSON
                return [" ".join(lines)]
            rows = [several_numbers(self.name, line) for line in lines]
            return [json.dumps([from_texts(self.name, [row], self._item) for row in rows])]
        # A row of cells from a spreadsheet has tabs between them.
        return [cell.strip() for line in lines for cell in line.split("\t") if cell.strip()]

    def is_set(self, entries: Entries) -> bool:
        try:
            return bool(self.texts(entries))
        except BadInput:
            return True

    def _with_points(self, text: str) -> str:
        types = {
            form.get("type")
            for form in choices(self._item)
            if "enum" not in form and "const" not in form
        }
        if not types & {"number", "integer"} or "string" in types:
            return text
        if self._many:
            return several_numbers(self.name, text)
        return one_number(self.name, text, is_whole="number" not in types)


def controls_for(
    schema: Mapping[str, Any], titles: Mapping[str, str | None], example: Mapping[str, Any]
) -> dict[str, Control]:
    required = schema.get("required", ())
    return {
        name: Control(
            name, titles.get(name) or label(name), part, name in required, example.get(name)
        )
        for name, part in schema["properties"].items()
    }


def process_controls(process: Process) -> dict[str, Control]:
    titles = {name: info.title for name, info in process.inputs.model_fields.items()}
    controls = controls_for(process.schema, titles, process.example)
    for control in controls.values():
        for entry, code in control.options.items():
            if code in process.terms:
                control.options[entry] = process.terms[code].name
    return controls


def reading_controls(sheets: Sequence[str] = ()) -> dict[str, Control]:
    """For the table options. A workbook's `sheets` are offered as a list."""
    listed = (
        {"sheet": {"enum": list(sheets), "type": "string", "description": ""}} if sheets else {}
    )
    return controls_for({"properties": OPTIONS | listed}, {}, {})


def canonical(value: object) -> str:
    """A request's reference to a file, as forms spell it."""
    link = str(value.get("href") if isinstance(value, dict) else value)
    if output := OUTPUT_LINK.search(link):
        return f"/jobs/{output[1]}/results/{output[2]}"
    upload = UPLOAD_LINK.search(link)
    return upload[1] if upload else link


def entries_for(controls: Mapping[str, Control], values: Mapping[str, Any]) -> dict[str, list[str]]:
    return {name: controls[name].entries_for(v) for name, v in values.items() if name in controls}


def texts_of(controls: Iterable[Control], entries: Entries) -> dict[str, list[str]]:
    return {control.name: texts for control in controls if (texts := control.texts(entries))}


def as_entry(value: Any) -> str:
    """JSON, so that a column called `null` or with a line break in its name arrives as it is."""
    return json.dumps(value, ensure_ascii=False)


def _listed(forms: list[dict[str, Any]]) -> list[Any]:
    """Every value that is allowed, if they can be listed."""
    values = [
        [True, False]
        if form.get("type") == "boolean"
        else form.get("enum", [form["const"]] if "const" in form else [])
        for form in forms
    ]
    return [value for some in values for value in some] if all(values) else []


def _typed(value: Any) -> str:
    return value if isinstance(value, str) else as_entry(value)


def _spelt(entry: str) -> str:
    if entry in (NO_VALUE, NO_VALUES):
        return "(none at all)"
    return str(from_texts("", [entry], {"type": "string"}))
