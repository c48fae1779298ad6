"""Generated trays of rosettes, seen from above, with the true mask of each plant."""

from collections.abc import Collection, Iterable, Sequence

import cv2
import numpy as np

GREEN, PURPLE = (70, 135, 50), (105, 55, 100)
POT = 110  # pixels along a pot's side
EDGE = 30  # pixels of bench around the tray
LEAVES = 7

Place = tuple[int, int]  # a pot's row and column, from 1
Point = Sequence[float] | np.ndarray  # x and y, in pixels


def tray(
    seed: int,
    counts: tuple[int, int],
    *,
    radius: float = 36,
    empty: Collection[Place] = (),
    purple: Collection[Place] = (),
    shift: Point = (0, 0),
    bench: Sequence[int] = (32, 32, 36),
) -> tuple[np.ndarray, dict[Place, np.ndarray]]:
    """The RGB picture of `counts` rows and columns of pots, and the mask of each plant."""
    rng = np.random.default_rng(seed)
    shape = counts[0] * POT + 2 * EDGE, counts[1] * POT + 2 * EDGE
    ground, earth, plants = np.full((*shape, 3), bench, float), soil(rng, shape), {}
    for row in range(1, counts[0] + 1):
        for column in range(1, counts[1] + 1):
            centre = np.array(centre_of(row, column, shift))
            left, top = (centre - 0.44 * POT).astype(int)
            right, bottom = (centre + 0.44 * POT).astype(int)
            ground[top:bottom, left:right] = earth[top:bottom, left:right]
            if (row, column) not in empty:
                size = radius * rng.uniform(0.7, 1)
                plants[row, column] = rosette(rng, shape, centre + rng.normal(0, 3, 2), size)
    colours = [PURPLE if place in purple else GREEN for place in plants]
    return painted(rng, ground, plants.values(), colours), plants


def centre_of(row: int, column: int, shift: Point = (0, 0)) -> tuple[float, float]:
    return EDGE + POT * (column - 0.5) + shift[0], EDGE + POT * (row - 0.5) + shift[1]


def soil(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    grain = cv2.resize(rng.normal(1, 0.2, (shape[0] // 3, shape[1] // 3)), shape[::-1])
    return grain[..., None] * np.array([75, 58, 45])


def rosette(
    rng: np.random.Generator, shape: tuple[int, int], centre: Point, radius: float
) -> np.ndarray:
    mask = np.zeros(shape, bool)
    for angle in (np.arange(LEAVES) + rng.random()) * 360 / LEAVES:
        add_leaf(mask, centre, angle, radius * rng.uniform(0.8, 1), radius * 0.36)
    return mask


def add_leaf(mask: np.ndarray, base: Point, angle: float, length: float, width: float) -> None:
    """Draw an oval blade on a stalk, in place. `angle` is in degrees."""
    direction = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    middle = np.array(base) + 0.62 * length * direction
    canvas = mask.view(np.uint8)
    cv2.ellipse(canvas, (middle.tolist(), (0.76 * length, width), angle), (1,), cv2.FILLED)
    start, end = np.array([base, middle]).astype(int).tolist()
    cv2.line(canvas, start, end, (1,), max(round(width / 4), 2))


def painted(
    rng: np.random.Generator,
    ground: np.ndarray,
    masks: Iterable[np.ndarray],
    colours: Iterable[Sequence[int]],
) -> np.ndarray:
    """Each mask in its colour over the ground, with uneven light, blur and noise."""
    pixels = ground.copy()
    for mask, colour in zip(masks, colours, strict=True):
        rows, columns = mask.shape
        light = cv2.resize(rng.normal(1, 0.08, (rows // 14, columns // 14)), (columns, rows))
        pixels[mask] = light[mask, None] * np.array(colour)
    pixels = cv2.GaussianBlur(pixels, (0, 0), 0.6) + rng.normal(0, 2, pixels.shape)
    return pixels.clip(0, 255).astype(np.uint8)
