"""The last round of a job, which draws each figure in a task of its own."""

from collections.abc import Callable, Mapping
from functools import partial

from cropline.processes.steps import Context, Round, Step
from cropline.reports.content import Picture

Drawing = Callable[[], Picture]
Finish = Callable[[dict[str, Picture], Context], Step]


def draw_figures(drawings: Mapping[str, Drawing], then: Finish, context: Context) -> Step:
    """Draw the figures that are wanted, alone or for the report, and pass them to `then`."""
    names = [name for name in drawings if context.wants(name, "report")]
    if not names:
        return then({}, context)
    tasks = [partial(_draw, drawings[name]) for name in names]
    return Round(tasks, partial(_named, names, then), "Drawing the figures", until=0.97)


def _draw(drawing: Drawing, context: Context) -> Picture:
    return drawing()


def _named(names: list[str], then: Finish, pictures: list[Picture], context: Context) -> Step:
    return then(dict(zip(names, pictures, strict=True)), context)
