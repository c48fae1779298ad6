"""What tests add to the generated trays: a colour card, and a mask of all the plants."""

import numpy as np

from cropline.methods.segmentation.cards import TRUE_COLOURS

YELLOW = (195, 180, 60)
CHIPS = TRUE_COLOURS.reshape(4, 6, 3)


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
