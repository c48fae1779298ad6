"""The entry points of `cropline.methods` describe every parameter and attribute that they have."""

import inspect

import pytest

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
