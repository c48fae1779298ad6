"""Writes the reference pages from declarations and docstrings: `make docs`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ByteSize
from pydantic_settings import BaseSettings

from cropline.limits import Limits
from cropline.processes.declaration import Process
from cropline.processes.registry import processes
from cropline.processes.typed_text import choices
from cropline.reports.index_reference import reference_page
from cropline.reports.markdown import markdown_table
from cropline.settings import Settings
from cropline_cli.client import file_kind
from cropline_cli.python_reference import documented_packages, package_page

MADE = "<!-- Made by `make docs`; edit the source instead. -->"
TYPE_WORDS = {"string": "text", "boolean": "true or false", "object": "JSON object"}


def pages() -> Iterator[tuple[str, str]]:
    yield "indices.md", reference_page()
    yield "settings.md", _page("Settings", _variables(Settings), OTHER_VARIABLES)
    yield "limits.md", _page("Limits", ABOUT_LIMITS, _variables(Limits))
    links = [
        (f"[`{p.id}`]({p.id}.md)", p.title)
        for p in sorted(processes().values(), key=lambda p: p.id)
    ]
    yield (
        "processes/README.md",
        _page("Processes", markdown_table(("Process", "What it does"), links)),
    )
    for process in processes().values():
        yield f"processes/{process.id}.md", _process_page(process)
    yield from _python_pages()


def _python_pages() -> Iterator[tuple[str, str]]:
    links = []
    for package in documented_packages():
        name = package.__name__.removeprefix("cropline.methods.")
        summary = (package.__doc__ or "").partition("\n")[0]
        links.append((f"[`{name}`]({name}.md)", summary))
        yield f"python/{name}.md", _page(f"`{package.__name__}`", *package_page(package))
    contents = markdown_table(("Package", "What it does"), links)
    yield "python/README.md", _page("The methods in Python", ABOUT_PYTHON, contents)


def _page(title: str, *blocks: str) -> str:
    return "\n\n".join([MADE, f"# {title}", *filter(None, blocks)]) + "\n"


def _variables(model: type[BaseSettings]) -> str:
    def shown(default: Any) -> str:
        if isinstance(default, ByteSize):
            return default.human_readable(decimal=True, separator=" ").replace(".0", "")
        return f"{default:,}" if isinstance(default, int | float) else str(default or "")

    rows = [
        (f"`CROPLINE_{name.upper()}`", shown(field.default), field.description or "")
        for name, field in model.model_fields.items()
    ]
    return markdown_table(("Variable", "Default", "Meaning"), rows)


def _process_page(process: Process) -> str:
    required = process.schema.get("required", ())
    inputs = [
        (
            f"`{name}`",
            _type(schema),
            "required" if name in required else _default(schema),
            schema.get("description", ""),
        )
        for name, schema in process.schema["properties"].items()
    ]
    outputs = [
        (f"`{name}`", output.kind, f"{output.title}. {output.description}".strip())
        for name, output in process.all_outputs.items()
    ]
    return _page(
        f"`{process.id}`: {process.title}",
        process.description,
        "## Inputs",
        markdown_table(("Name", "Type", "Default", "Meaning"), inputs),
        "## Outputs",
        markdown_table(("Name", "Kind", "Content"), outputs),
        process.citation,
    )


def _default(schema: dict[str, Any]) -> str:
    default = schema.get("default")
    return "" if default in (None, [], {}, "") else f"`{json.dumps(default, ensure_ascii=False)}`"


def _type(schema: dict[str, Any]) -> str:
    if kind := file_kind(schema):
        return f"file: {kind}"
    return " or ".join(_form(form) for form in choices(schema))


def _form(form: dict[str, Any]) -> str:
    kind = form.get("type", "any")
    if "enum" in form or "const" in form:
        return ", ".join(f"`{word}`" for word in form.get("enum") or [form["const"]])
    if "x-cropline-column-of" in form:
        return "columns" if kind == "array" else "column"
    if kind == "array":
        return f"list of {_type(form['items'])}" if "items" in form else "list"
    signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    bounds = ", ".join(f"{sign} {form[key]:,}" for key, sign in signs.items() if key in form)
    return f"{TYPE_WORDS.get(kind, kind)} {bounds}".strip()


ABOUT_PYTHON = (
    "These functions and classes of `cropline.methods` take NumPy arrays and polars frames, "
    "for notebooks and scripts. To run a whole analysis on files, with its checks and its report, "
    "use [`cropline.run`](../../client.md)."
)
ABOUT_LIMITS = (
    "Input past a limit gets a 413 (a 429 for queued jobs and request rate, a 400 for headers) "
    "that names the variable. A job past its time or memory is stopped, and fails with such a "
    "message. Sizes take units, as in `50GB`. Give the API and the workers the same values."
)
OTHER_VARIABLES = """\
`cropline serve` drains for 1 second and logs at `warning`, unless told otherwise.

| Other variables | Meaning |
|---|---|
| `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`, `AWS_REGION`, `AWS_ENDPOINT_URL` | The S3 store. |
| `CROPLINE_CACHE_DIR` | Where compiled code is kept; else beside the installed package. |
| `CROPLINE_CPU` | A processor to compile for, such as `x86-64-v3`, so that a cache can move. |
| `CROPLINE_EXTRA_PROCESSES` | Your own processes, as `package.module:NAME`, separated by commas. |
| `CROPLINE_URL` | The service that the command line and the Python client talk to. |"""

if __name__ == "__main__":
    for relative, text in pages():
        path = Path(sys.argv[1], relative)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
