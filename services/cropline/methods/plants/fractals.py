"""Five fractal dimensions, each the slope of a line through counts taken at several scales."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import SupportsFloat

import cv2
import numpy as np

from cropline.errors import BadInput
from cropline.methods.plants.names import DIMENSIONS, Dimension
from cropline.methods.plants.silhouette import Silhouette

LEAST_SCALES = 3
SANDBOX_CENTRES = 20_000


@dataclass(frozen=True)
class Fractal:
    """A dimension with the counts behind it. When `value` is None, `reason` says why."""

    scales: Sequence[int]
    lengths: Sequence[int]  # the line's abscissae: the scales, or the sandboxes' sides
    counts: Sequence[float]
    value: float | None = None
    r2: float | None = None
    reason: str | None = None


def fractal_dimensions(
    plant: Silhouette, scales: Mapping[Dimension, Sequence[int]] | None = None
) -> dict[Dimension, Fractal]:
    """The fractal dimensions of the mask (DBCB, SFD, Sandbox) and of its grey values (DBCG, RFD).

    Parameters
    ----------
    plant : From `Silhouette.cut`.
    scales : For any dimension, the sizes in pixels to use in place of its default ones.

    Returns
    -------
    The dimensions by name. Each has its `value`, the `scales` and `counts` of its line, and that
    line's `r2`. If the value is None, as for a very small plant, `reason` says why.

    References
    ----------
    Ma, Wu, Shen, Duan and Liu (2021). ML-LME: a plant growth situation analysis model using the
    hierarchical effect of fractal dimension. Mathematics 9(12), 1322. doi:10.3390/math9121322.
    """
    chosen = {name: sorted(set(sizes)) for name, sizes in (scales or {}).items()}
    if any(size < 1 for sizes in chosen.values() for size in sizes):
        raise BadInput("Scales are lengths in pixels, so they must be 1 or more.")
    return {name: _METHODS[name](plant, chosen.get(name)) for name in DIMENSIONS}


def box_count(plant: Silhouette, scales: Sequence[int] | None = None) -> Fractal:
    """DBCB: the tiles of the bounding box that hold any plant."""
    scales = scales or _doublings(2, plant.longer_side // 8)
    return _line(scales, [np.count_nonzero(plant.tile_counts(size)) for size in scales])


def frame_box_count(plant: Silhouette, scales: Sequence[int] | None = None) -> Fractal:
    """SFD: the same over the whole frame, so it also grows with the plant's size."""
    scales = scales or _doublings(1, 2 * max(plant.frame) - 1)
    counts = [
        plant.pixels.size if size == 1 else np.count_nonzero(plant.tile_counts(size, in_frame=True))
        for size in scales
    ]
    return _line(scales, counts)


def differential_box_count(plant: Silhouette, scales: Sequence[int] | None = None) -> Fractal:
    """DBCG: the boxes that cover the grey levels, seen as a surface."""
    scales = scales or _doublings(2, plant.longer_side // 4)
    counts = []
    pooled, highest, lowest = 1, plant.grey, plant.grey
    for size in scales:
        if size % pooled:  # the last tiles do not nest in these
            pooled, highest, lowest = 1, plant.grey, plant.grey
        highest = _pool(highest, size // pooled, np.maximum)
        lowest = _pool(lowest, size // pooled, np.minimum)
        pooled = size
        box_of_level = np.arange(256.0) * plant.longer_side // (256 * size)
        top, bottom = (cv2.LUT(levels, box_of_level).sum() for levels in (highest, lowest))
        counts.append(top - bottom + highest.size)
    return _line(scales, counts)


def sandbox(plant: Silhouette, scales: Sequence[int] | None = None) -> Fractal:
    """Sandbox: the plant pixels in squares centred on the plant. The scales are radii."""
    scales = scales or _doublings(2, plant.longer_side // 16)
    height, width = plant.mask.shape
    step = math.ceil(plant.pixels.size / SANDBOX_CENTRES)
    rows, columns = np.divmod(plant.pixels[::step], width)
    integral, counts = plant.integral.ravel(), []
    for radius in scales:
        top = np.maximum(rows - radius, 0) * (width + 1)
        bottom = np.minimum(rows + radius + 1, height) * (width + 1)
        left, right = np.maximum(columns - radius, 0), np.minimum(columns + radius + 1, width)
        inside = integral[bottom + right] - integral[bottom + left]
        counts.append((inside - integral[top + right] + integral[top + left]).mean())
    return _line(scales, counts, [2 * radius + 1 for radius in scales], sign=1)


def random_walk(plant: Silhouette, scales: Sequence[int] | None = None) -> Fractal:
    """RFD: the mean difference in grey between pixels a given distance apart. Nothing is random."""
    grey = plant.grey
    scales = scales or range(1, min(grey.shape).bit_length())
    counts = []
    for gap in scales:
        pairs = [(grey[gap:], grey[:-gap]), (grey[:, gap:], grey[:, :-gap])]
        total = sum(cv2.norm(one, other, cv2.NORM_L1) for one, other in pairs if one.size)
        counts.append(total / max(sum(one.size for one, _ in pairs), 1))
    return _line(scales, counts, offset=3)


def _doublings(first: int, last: int) -> list[int]:
    return [2**power for power in range(last.bit_length()) if 2**power >= first]


def _pool(image: np.ndarray, size: int, extreme: np.ufunc) -> np.ndarray:
    """The extreme of each tile, partial tiles at the edges included."""
    for _ in range(2):
        pooled = image[::size].copy(order="K")
        for start in range(1, min(size, len(image))):
            rows = image[start::size]
            extreme(pooled[: len(rows)], rows, out=pooled[: len(rows)])
        image = pooled.T
    return image


def _line(
    scales: Sequence[int],
    counts: Sequence[SupportsFloat],
    lengths: Sequence[int] | None = None,
    *,
    sign: int = -1,
    offset: int = 0,
) -> Fractal:
    """Fit ln(count) to ln(length). The dimension is `offset` + `sign` times the slope."""
    points = Fractal(list(scales), list(lengths or scales), [float(count) for count in counts])
    if len(scales) < LEAST_SCALES:
        return replace(points, reason=f"the plant spans fewer than {LEAST_SCALES} scales")
    if not all(counts):
        return replace(points, reason="no two pixels differ in grey at one of the scales")
    x, y = np.log(points.lengths), np.log(points.counts)
    x, y = x - x.mean(), y - y.mean()
    slope = x @ y / (x @ x)
    r2 = float(slope * (x @ y) / (y @ y)) if len(set(counts)) > 1 else None
    return replace(points, value=float(offset + sign * slope), r2=r2)


_METHODS: dict[Dimension, Callable[[Silhouette, Sequence[int] | None], Fractal]] = {
    "DBCB": box_count,
    "DBCG": differential_box_count,
    "SFD": frame_box_count,
    "Sandbox": sandbox,
    "RFD": random_walk,
}
