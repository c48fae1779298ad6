"""Trays of rosettes and colour cards, drawn with known masks."""

import cv2
import numpy as np

from cropline.methods.segmentation.cards import TRUE_COLOURS

GREEN, PURPLE, YELLOW = (70, 135, 50), (105, 55, 100), (195, 180, 60)
POT = 110  # pixels
EDGE = 30
CHIPS = TRUE_COLOURS.reshape(4, 6, 3)


def soil(rng, shape):
    grain = cv2.resize(rng.normal(1, 0.2, (shape[0] // 3, shape[1] // 3)), shape[::-1])
    return grain[..., None] * (75, 58, 45)


def rosette(rng, shape, centre, radius):
    mask, leaves = np.zeros(shape, np.uint8), 7
    for angle in (np.arange(leaves) + rng.random()) * 360 / leaves:
        add_leaf(mask, centre, angle, radius * rng.uniform(0.8, 1), radius * 0.36)
    return mask.view(bool)


def add_leaf(mask, base, angle, length, width):
    direction = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    middle = (np.array(base) + 0.62 * length * direction).tolist()
    cv2.ellipse(mask.view(np.uint8), (middle, (0.76 * length, width), angle), 1, -1)
    cv2.line(mask.view(np.uint8), np.int32(base), np.int32(middle), 1, max(round(width / 4), 2))


def painted(rng, ground, masks, colours):
    pixels = ground.copy()
    for mask, colour in zip(masks, colours, strict=True):
        rows, columns = mask.shape
        light = cv2.resize(rng.normal(1, 0.08, (rows // 14, columns // 14)), (columns, rows))
        pixels[mask] = light[mask, None] * colour
    pixels = cv2.GaussianBlur(pixels, (0, 0), 0.6) + rng.normal(0, 2, pixels.shape)
    return pixels.clip(0, 255).astype(np.uint8)


def centre_of(row, column, shift=(0, 0)):
    return EDGE + POT * (column - 0.5) + shift[0], EDGE + POT * (row - 0.5) + shift[1]


def tray(seed, counts, *, radius=36, empty=(), shift=(0, 0), bench=(32, 32, 36), purple=()):
    """The picture, and the mask of each planted pot by its row and column from 1."""
    rng = np.random.default_rng(seed)
    shape = counts[0] * POT + 2 * EDGE, counts[1] * POT + 2 * EDGE
    ground, earth, plants = np.full((*shape, 3), bench, float), soil(rng, shape), {}
    for row, column in np.ndindex(counts):
        centre = np.array(centre_of(row + 1, column + 1, shift))
        (left, top), (right, bottom) = np.int32(centre - 0.44 * POT), np.int32(centre + 0.44 * POT)
        ground[top:bottom, left:right] = earth[top:bottom, left:right]
        if (row + 1, column + 1) not in empty:
            size = radius * rng.uniform(0.7, 1)
            plants[row + 1, column + 1] = rosette(rng, shape, centre + rng.normal(0, 3, 2), size)
    colours = [PURPLE if place in purple else GREEN for place in plants]
    return painted(rng, ground, plants.values(), colours), plants


def union(masks):
    return np.any(list(masks), axis=0)


def with_card(pixels, corner, spacing):
    """A copy with a card whose chips lie `spacing` pixels apart, and the card's mask."""
    pixels, card, (left, top) = pixels.copy(), np.zeros(pixels.shape[:2], bool), corner
    card[top : top + round(4.5 * spacing), left : left + round(6.5 * spacing)] = True
    pixels[card], side = 20, round(0.84 * spacing)
    for row, column in np.ndindex(4, 6):
        y, x = round(top + (row + 0.33) * spacing), round(left + (column + 0.33) * spacing)
        pixels[y : y + side, x : x + side] = CHIPS[row, column]
    return pixels, card
