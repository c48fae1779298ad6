"""Refuse a misspelt choice, which would otherwise fall through to some other method."""

import inspect
from collections.abc import Callable
from functools import wraps
from types import UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

from cropline.errors import BadInput
from cropline.phrases import with_and

EntryPoint = TypeVar("EntryPoint", bound=Callable[..., Any])


def checks_choices(entry_point: EntryPoint) -> EntryPoint:
    """Make a function or a class refuse a word that its parameter's `Literal` does not list."""
    if inspect.isclass(entry_point):
        setattr(entry_point, "__init__", checks_choices(entry_point.__init__))  # noqa: B010
        return cast(EntryPoint, entry_point)
    signature = inspect.signature(entry_point)
    choices = {name: words_of(each.annotation) for name, each in signature.parameters.items()}

    @wraps(entry_point)
    def checked(*args: Any, **keywords: Any) -> Any:
        for name, value in signature.bind(*args, **keywords).arguments.items():
            if isinstance(value, str) and choices[name] and value not in choices[name]:
                known = with_and([f"'{word}'" for word in choices[name]])
                raise BadInput(f"'{name}' cannot be '{value}'. The choices are {known}.")
        return entry_point(*args, **keywords)

    return cast(EntryPoint, checked)


def words_of(annotation: Any) -> list[str]:
    """The words of a `Literal`, or of those in a union."""
    if get_origin(annotation) in (Union, UnionType):
        return [word for member in get_args(annotation) for word in words_of(member)]
    return list(get_args(annotation)) if get_origin(annotation) is Literal else []
