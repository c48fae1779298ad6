"""The grid that a form would give, at once and with no job, for drawing it on a map."""

from collections.abc import Mapping
from typing import Any

from cropline.errors import BadInput
from cropline.jobs.backend import Backend
from cropline.jobs.references import References
from cropline.processes import steps
from cropline.processes.binding import bind
from cropline.processes.plot_grid.declaration import PLOT_GRID
from cropline.processes.plot_grid.inputs import PlotGridInputs
from cropline.progress import silent

MOST_PLOTS = 50_000
READS_THE_IMAGE = ("images", "image", "bands")


def preview_grid(backend: Backend, tenant_id: str, given: Mapping[str, Any]) -> bytes:
    """As GeoJSON."""
    given = {name: value for name, value in given.items() if name not in READS_THE_IMAGE}
    inputs = bind(PLOT_GRID, given, References(backend, tenant_id))
    assert isinstance(inputs, PlotGridInputs)
    count = sum((block.rows or 1) * (block.columns or 1) for block in inputs.given_blocks)
    if count > MOST_PLOTS:
        raise BadInput(
            f"That is {count:,} plots, and the map draws up to {MOST_PLOTS:,}. For more, use the "
            f"form of “{PLOT_GRID.title}”."
        )
    result = steps.start(PLOT_GRID, inputs, steps.Context(silent, steps.keep_locally, ["plots"]))
    assert isinstance(result, steps.Result)
    return bytes(result.outputs["plots"])
