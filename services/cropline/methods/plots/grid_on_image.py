"""Lay a grid out on a mosaic: count its plots where need be, and fit them to the crop.

Make a `TrialOnImage`, read each of its `parts` with `grid_overviews.read_part`, and give the strips
to `lay_out`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.methods.plots import grid_overviews
from cropline.methods.plots.coordinates import PIXELS
from cropline.methods.plots.grid_counting import PlotCount, count_plots
from cropline.methods.plots.grid_fitting import fit_block
from cropline.methods.plots.grid_layouts import Block, GridLayout, check_plot_count, lengths_in
from cropline.methods.plots.grid_overviews import Overview, OverviewStrip
from cropline.methods.plots.grid_placing import corners_on, window_around
from cropline.methods.plots.grid_results import LaidOutGrid
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.previews import View
from cropline.methods.plots.rasters import PixelGrid, Window
from cropline.progress import Progress, each

AXIS_NAMES = ("columns", "rows")
MOST_CHOICES = 6
SLENDER = 5  # a stripe that is so many times as long as it is wide may be one row of the crop


@dataclass(frozen=True)
class TrialOnImage:
    """A trial's blocks on a mosaic, and the part of it that must be read."""

    plan: FlightPlan
    grid: PixelGrid
    layout: GridLayout  # in the image's coordinates; a count that was not given is 0
    names_blocks: bool  # whether messages say which block they are about
    window: Window
    step: int

    @classmethod
    def of(cls, plan: FlightPlan, layout: GridLayout, *, names_blocks: bool) -> Self:
        """`plan` has the mosaic as its one sensor. `layout` may be in any coordinate system."""
        grid = plan.sensors[0].grid.in_pixels_unless_located()
        blocks = [
            block._replace(corners=corners_on(grid, block.corners, layout.crs, plan.flight.name))
            for block in layout.blocks
        ]
        # Far enough around the trial to see what lies beyond its outermost plots.
        fewest = min(count or 8 for block in blocks for count in (block.rows, block.columns))
        corners = np.vstack([block.corners for block in blocks])
        window = window_around(grid, corners, min(1.2 / fewest, 0.3))
        plots = sum((block.rows or 1) * (block.columns or 1) for block in blocks)
        layout = replace(layout, blocks=blocks, crs=grid.crs or PIXELS)
        return cls(plan, grid, layout, names_blocks, window, grid_overviews.step_for(window, plots))

    @property
    def image(self) -> str:
        return self.plan.flight.name

    def parts(self) -> list[Window]:
        return grid_overviews.parts_of(self.window, self.step)

    def lay_out(
        self, strips: Sequence[OverviewStrip], progress: Progress, *, fit: bool
    ) -> LaidOutGrid:
        """Count the plots that were not given and, with `fit`, move them onto the crop."""
        corners = np.array([self.grid.to_pixels(block.corners) for block in self.layout.blocks])
        overview = grid_overviews.overview_of(self.plan, strips, self.window, self.step, corners)
        blocks = [self._counted(overview, number) for number in range(len(corners))]
        check_plot_count([(block.rows, block.columns) for block in blocks], self.layout.border)
        layout = replace(self.layout, blocks=blocks)
        if not fit:
            return LaidOutGrid.unfitted(layout, self.image)
        fits, doubts = [], []
        for (number, block), _ in each(list(enumerate(blocks)), progress):
            fitted = fit_block(overview, self.grid, block, layout)
            if doubt := self._contradiction(overview, number):
                fitted = fitted._replace(flags=np.full(fitted.flags.shape, "doubtful"))
                doubts.append(doubt)
            fits.append(fitted)
        return LaidOutGrid(layout, [fitted.outlines for fitted in fits], self.image, fits, doubts)

    def view(self, strips: Sequence[OverviewStrip], shapes: np.ndarray) -> View:
        """The trial as a photograph, with these shapes on it."""
        return grid_overviews.view_with(
            self.plan, strips, self.window, self.step, self.grid, shapes
        )

    def _count_along(self, overview: Overview, block: Block, axis: int) -> PlotCount:
        """A block's columns (axis 0) or rows as the image shows them, without any border."""
        corners, crs = block.corners, self.layout.crs
        side = corners[3 if axis else 1] - corners[0]
        span = float(np.linalg.norm(lengths_in(crs, corners[0]) @ side))
        size, border = self.layout.size[axis] or 0, 2 * self.layout.border[axis]
        span_m = None if crs == PIXELS else span
        count = count_plots(overview, self.grid.to_pixels(corners), axis, size / span, span_m)
        choices = [n - border for n in count.choices if n > border]
        return count._replace(choices=choices, is_clear=count.is_clear and bool(choices))

    def _counted(self, overview: Overview, number: int) -> Block:
        """The block with its rows and columns. If the image leaves them in doubt, this raises."""
        block = self.layout.blocks[number]
        given = (block.columns, block.rows)
        found = [
            PlotCount([count], is_clear=True) if count else self._count_along(overview, block, axis)
            for axis, count in enumerate(given)
        ]
        if not self.grid.crs and all(count.is_clear for count in found):
            # With no metres to go by, only their shape can show that stripes may be crop rows.
            spans = np.linalg.norm(block.corners[[1, 3]] - block.corners[0], axis=1)
            steps = spans / [count.choices[0] for count in found]
            axis = int(steps.argmin())
            stripes, is_known = found[axis].choices[0], given[axis] or self.layout.size[axis]
            if steps.max() > SLENDER * steps.min() and not is_known and stripes > 1:
                found[axis] = PlotCount([stripes, stripes // 2], is_clear=False)
        columns, rows = found
        if not (columns.is_clear and rows.is_clear):
            raise self._question(number, found)
        return Block(block.corners, rows.choices[0], columns.choices[0])

    def _contradiction(self, overview: Overview, number: int) -> str | None:
        """A warning if the image clearly shows other counts than were given."""
        block = self.layout.blocks[number]
        for axis, given in enumerate((block.columns, block.rows)):
            if not given or self.layout.track_every[axis]:
                continue
            count = self._count_along(overview, block, axis)
            # Several stripes may well make one plot.
            if count.is_clear and count.choices[0] % given:
                where = f" in block {number + 1}" if self.names_blocks else ""
                return (
                    f"'{self.image}' shows {count.choices[0]} {AXIS_NAMES[axis]}{where}, "
                    f"and not {given}, so the plots are flagged. Check the count and the corners."
                )
        return None

    def _question(self, number: int, found: Sequence[PlotCount]) -> BadInput:
        """The error for counts that are in doubt, with answers to choose from if there are any."""
        columns, rows = found
        where = f" of block {number + 1}" if self.names_blocks else ""
        if columns.is_uneven or rows.is_uneven:
            return BadInput(
                f"The plots{where} on '{self.image}' seem unevenly spaced, so they "
                "cannot be counted. Give 'rows' and 'columns', and any wheel tracks. If a road "
                "runs between them, make a block on each side of it."
            )
        unclear = [
            name for name, count in zip(AXIS_NAMES, found, strict=True) if not count.is_clear
        ]
        message = f"The {' and '.join(unclear)}{where} cannot be counted on '{self.image}'"
        if any(len(count.choices) > 1 for count in found):
            message += (
                " for certain: a plot may be several rows of the crop, or a row lie on the edge"
            )
        message += f". Give {' and '.join(repr(name) for name in unclear)}{where}."
        if self.names_blocks or not (rows.choices and columns.choices):
            return BadInput(message)
        choices = [
            Choice(f"{down} rows of {across} plots", {"rows": down, "columns": across})
            for down in rows.choices
            for across in columns.choices
        ]
        return AmbiguousInput(message, Question(unclear[0], choices[:MOST_CHOICES]))
