"""The Python reference, made from the docstrings of the entry points of `cropline.methods`."""

import ast
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

from pydantic import BaseModel

import cropline.methods
from cropline.reports.markdown import markdown_table

# A heading that is underlined, as in NumPy's docstrings.
_SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_WIDEST_LINE = 96
_BETWEEN_PARAMETERS = re.compile(r", (?=\*|\w+: )")  # not the commas inside a type
_TABLE_SECTIONS = ("Parameters", "Attributes")


def documented_packages() -> list[ModuleType]:
    """The packages of `cropline.methods` that list `ENTRY_POINTS`."""
    found = pkgutil.iter_modules(cropline.methods.__path__, prefix="cropline.methods.")
    packages = [import_module(module.name) for module in found if module.ispkg]
    return [package for package in packages if hasattr(package, "ENTRY_POINTS")]


def entry_points(package: ModuleType) -> Iterator[Any]:
    """Each function or class that a package lists, as `module.name`."""
    for entry in package.ENTRY_POINTS:
        module, _, name = entry.rpartition(".")
        yield getattr(import_module(f"{package.__name__}.{module}"), name)


def sections_of(entry_point: Any) -> dict[str, str]:
    """A docstring's sections by their headings. The opening has the heading ""."""
    opening, *rest = _SECTION.split(inspect.getdoc(entry_point) or "")
    sections = {"": opening, **dict(zip(rest[::2], rest[1::2], strict=True))}
    return {heading: text.strip() for heading, text in sections.items()}


def described_names(section: str) -> list[tuple[str, str]]:
    """The pairs of a section whose entries are `names : meaning`, with later lines indented."""
    entries = re.split(r"\n(?=\S)", section)
    pairs = [entry.partition(" : ") for entry in entries]
    return [(names, " ".join(meaning.split())) for names, _, meaning in pairs]


def package_page(package: ModuleType) -> list[str]:
    """The page's blocks of Markdown, below its title."""
    blocks = [inspect.getdoc(package) or ""]
    for entry_point in entry_points(package):
        name = entry_point.__name__
        usage = f"from {entry_point.__module__} import {name}\n\n{_call_of(entry_point)}"
        blocks += [f"## `{name}`", f"```python\n{usage.strip()}\n```"]
        for heading, text in sections_of(entry_point).items():
            blocks.append(_section_as_markdown(heading, text))
    return blocks


def _call_of(entry_point: Any) -> str:
    """A function's signature as its source spells it, where types have their short names."""
    if inspect.isclass(entry_point):
        return _laid_out(entry_point.__name__, list(_fields_of(entry_point)))
    source = textwrap.dedent(inspect.getsource(inspect.unwrap(entry_point)))
    definition = ast.parse(source).body[0]
    assert isinstance(definition, ast.FunctionDef)
    returns = f" -> {ast.unparse(definition.returns)}" if definition.returns else ""
    parameters = _BETWEEN_PARAMETERS.split(ast.unparse(definition.args))
    return _laid_out(definition.name, parameters, returns)


def _laid_out(name: str, parameters: list[str], returns: str = "") -> str:
    """A signature on one line, or with a line for each parameter if it would be too wide."""
    one_line = f"{name}({', '.join(parameters)}){returns}"
    if len(one_line) <= _WIDEST_LINE:
        return one_line
    lines = "".join(f"    {parameter},\n" for parameter in parameters)
    return f"{name}(\n{lines}){returns}"


def _fields_of(entry_point: type) -> Iterator[str]:
    """A class's parameters. A default that is too long to read is shown as `...`."""
    if issubclass(entry_point, BaseModel):
        entry_point.model_rebuild()  # until its first use, a model has no signature
    for name, parameter in inspect.signature(entry_point).parameters.items():
        default = repr(parameter.default)
        if parameter.default is parameter.empty:
            yield name
        else:
            yield f"{name}={default if len(default) < 30 and '<' not in default else '...'}"


def _section_as_markdown(heading: str, text: str) -> str:
    if heading in _TABLE_SECTIONS:
        rows = [(f"`{names}`", meaning) for names, meaning in described_names(text)]
        return markdown_table((heading.removesuffix("s"), "Meaning"), rows)
    return f"**{heading}.** {text}" if heading else text
