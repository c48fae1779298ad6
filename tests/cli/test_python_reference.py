"""The entry points of `cropline.methods` describe their parameters, and check their choices."""

import inspect

import pytest

from cropline.errors import BadInput
from cropline.methods.choices import words_of
from cropline_cli.python_reference import (
    described_names,
    documented_packages,
    entry_points,
    sections_of,
)

ENTRY_POINTS = [entry for package in documented_packages() for entry in entry_points(package)]


@pytest.mark.parametrize("entry_point", ENTRY_POINTS, ids=lambda e: f"{e.__module__}.{e.__name__}")
def test_an_entry_point_describes_exactly_its_parameters(entry_point):
    sections = sections_of(entry_point)
    section = sections.get("Parameters") or sections["Attributes"]
    described = [
        name for names, meaning in described_names(section) if meaning for name in names.split(", ")
    ]
    assert sorted(described) == sorted(inspect.signature(entry_point).parameters)
    if inspect.isfunction(entry_point):
        assert sections["Returns"]


CHOICES = [
    pytest.param(entry_point, name, id=f"{entry_point.__name__}.{name}")
    for entry_point in ENTRY_POINTS
    if not hasattr(entry_point, "model_fields")  # pydantic checks those
    for name, parameter in inspect.signature(entry_point).parameters.items()
    if words_of(parameter.annotation)
]


@pytest.mark.parametrize(("entry_point", "name"), CHOICES)
def test_a_misspelt_choice_is_refused_with_the_right_ones(entry_point, name):
    parameters = inspect.signature(entry_point).parameters
    required = {key: None for key, each in parameters.items() if each.default is each.empty}
    first = words_of(parameters[name].annotation)[0]
    with pytest.raises(BadInput, match=f"'{name}' cannot be '{first}x'. The choices are '{first}'"):
        entry_point(**required | {name: f"{first}x"})
