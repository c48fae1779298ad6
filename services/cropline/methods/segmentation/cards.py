"""Find a colour card of 24 chips, and take a picture's scale and colours from it."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from cropline.methods.segmentation.masks import SQUARE, Window, widened
from cropline.methods.segmentation.photo import Photo

CHIPS = 4, 6
# The maker's sRGB values for the ColorChecker Classic.
TRUE_COLOURS = np.frombuffer(
    bytes.fromhex(
        "735244 c29682 627a9d 576c43 8580b1 67bdaa d67e2c 505ba6 c15a63 5e3c6c 9dbc40 e0a32e"
        "383d96 469449 af363c e7c71f bb5695 0885a1 f3f3f2 c8c8c8 a0a0a0 7a7a79 555555 343434"
    ),
    np.uint8,
).reshape(-1, 3)
SAMPLE_SIDE = 512  # pixels
SEARCHED_SIDES = (640, 900)  # the detector now and then misses at one size what it finds at another
REACHES = (16, 48, 144)  # pixels of the sample, within which a card's hues are looked for
HUES, LEAST_HUES = 12, 7  # sectors of the colour wheel; a card has about ten, and a field five
VIVID, LIT = 55, 50  # saturation and value, of 255; glare makes chips pale
EVEN = 20  # the most that either varies among nine pixels of a chip; soil varies more
BORDER = 1.0  # how far the card reaches beyond its outer chips' centres, in steps between chips
LIKENESS = 0.8  # the least correlation of the chips' hues with the true ones
CLIPPED = 250  # of 255; a chip this bright is overexposed
WORST_MISFIT = 15  # of 255, in the chips after correction
GAMMA = 2.2
STRIP_ROWS = 256
STEPS = 4095  # of linear light, in the table that turns it back into stored values


@dataclass(frozen=True)
class Card:
    centres: np.ndarray  # CHIPS x (column, row), from dark skin to black
    colours: np.ndarray  # 24 x RGB on 0 to 255, as photographed

    @property
    def spacing(self) -> float:
        """From the centre of one chip to the next, in pixels."""
        steps = [
            np.linalg.norm(np.diff(self.centres, axis=axis), axis=2).ravel() for axis in (0, 1)
        ]
        return float(np.concatenate(steps).mean())

    def clear(self, mask: np.ndarray, window: Window) -> None:
        """Take the card out of a mask that lies in this window of the picture."""
        first, last = self.centres[0], self.centres[-1]
        corners = np.array([first[0], first[-1], last[-1], last[0]])
        outwards = (corners - np.roll(corners, 1, axis=0), corners - np.roll(corners, -1, axis=0))
        for sides in outwards:
            lengths = np.linalg.norm(sides, axis=1)[:, None]
            corners = corners + BORDER * self.spacing * sides / lengths
        corners -= window[1].start, window[0].start
        cv2.fillConvexPoly(mask.view(np.uint8), corners.round().astype(np.int32), (0,))

    @cached_property
    def _matrix(self) -> np.ndarray:
        """The colour matrix that best gives the chips their true colours, in linear light."""
        usable = self.colours.max(axis=1) < CLIPPED
        seen, true = ((each[usable] / 255) ** GAMMA for each in (self.colours, TRUE_COLOURS))
        weights = 1 / np.sqrt(true.mean(axis=1, keepdims=True))  # or the white chip would decide
        return np.asarray(np.linalg.lstsq(weights * seen, weights * true, rcond=None)[0].T)

    @property
    def misfit(self) -> float:
        """How far the corrected chips stay from their true colours, in the mean, of 255."""
        light = ((self.colours / 255) ** GAMMA @ self._matrix.T).clip(0, 1)
        return float(np.abs(255 * light ** (1 / GAMMA) - TRUE_COLOURS).mean())

    @property
    def is_spoilt(self) -> bool:
        """Whether glare, shadow or overexposure makes it useless for correcting colours."""
        return self.misfit > WORST_MISFIT

    def corrected(self, photo: Photo) -> Photo:
        """The photo with its colours corrected by the card, in 8 bits."""
        matrix = STEPS * self._matrix
        linear = (np.arange(256, dtype=np.float32) / 255) ** GAMMA
        stored = np.rint(255 * np.linspace(0, 1, STEPS + 1) ** (1 / GAMMA)).astype(np.uint8)
        pixels = np.empty(photo.rgb.shape, np.uint8)
        for top in range(0, len(pixels), STRIP_ROWS):
            rows = slice(top, top + STRIP_ROWS)
            light = cv2.transform(cv2.LUT(photo.in_bytes(photo.rgb[rows]), linear), matrix)
            pixels[rows] = stored[np.rint(light.clip(0, STEPS)).astype(np.uint16)]
        return replace(photo, pixels=pixels, full_scale=255)


def find_card(photo: Photo) -> Card | None:
    """The photo's colour card, if it has one.

    OpenCV's detector is slow, so it is shown only the place where many hues lie together.
    """
    if photo.pixels.ndim == 2 or (window := _colourful_place(photo)) is None:
        return None
    part = photo.in_bytes(photo.pixels[window])
    for side in SEARCHED_SIDES:
        if card := _detect(part, window, side / max(part.shape)):
            return card
    return None


def _detect(part: np.ndarray, window: Window, scale: float) -> Card | None:
    size = [max(round(scale * side), 1) for side in part.shape[1::-1]]
    part = cv2.resize(part, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    detector = cv2.mcc.CCheckerDetector.create()
    if not detector.process(cv2.cvtColor(part, cv2.COLOR_RGB2BGR), 1):
        return None
    chips = np.reshape(detector.getBestColorChecker().getColorCharts(), (-1, 4, 2))
    centres = chips.mean(axis=1)
    side = max(round(np.linalg.norm(chips[0, 0] - chips[0, 1])), 1)
    colours = [
        cv2.getRectSubPix(part, (side, side), centre).mean(axis=(0, 1))
        for centre in centres.tolist()
    ]
    centres = centres / scale + (window[1].start, window[0].start)
    # The detector goes by a grid of squares, which a plug tray has too.
    seen, true = (np.diff(np.array(each, float), axis=1) for each in (colours, TRUE_COLOURS))
    seen, true = (each - each.mean(axis=0) for each in (seen, true))
    if np.vdot(seen, true) <= LIKENESS * np.linalg.norm(seen) * np.linalg.norm(true):
        return None
    return Card(centres.reshape(*CHIPS, 2), np.array(colours))


def _colourful_place(photo: Photo) -> Window | None:
    step = max(max(photo.shape) // SAMPLE_SIDE, 1)
    sample = photo.in_bytes(np.ascontiguousarray(photo.pixels[::step, ::step]))
    hue, saturation, value = cv2.split(cv2.cvtColor(sample, cv2.COLOR_RGB2HSV))
    sector = (hue // (180 // HUES) + 1) * ((saturation > VIVID) & (value > LIT))
    for channel, most in ((sector.copy(), 0), (saturation, EVEN), (value, EVEN)):
        sector *= cv2.morphologyEx(channel, cv2.MORPH_GRADIENT, SQUARE) <= most
    present = np.flatnonzero(cv2.calcHist([sector], [0], None, [HUES], [1, HUES + 1])) + 1
    if len(present) < LEAST_HUES:
        return None
    patches = [(sector == number).view(np.uint8) for number in present]
    for reach in REACHES:
        square = np.ones((2 * reach + 1,) * 2, np.uint8)
        near = np.sum([cv2.dilate(patch, square) for patch in patches], axis=0)
        if (most := np.max(near)) >= LEAST_HUES:
            row, column = (int(np.median(each)) * step for each in np.nonzero(near == most))
            return widened((slice(row, row), slice(column, column)), 5 * reach * step)
    return None
