"""What a trained segmenter sees of each pixel: colour and local shape at several scales."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from cropline.methods.colour import A_ZERO, a_star_bytes
from cropline.methods.segmentation.baselines import magnitude
from cropline.methods.segmentation.colour_rule import colour_rule
from cropline.methods.segmentation.masks import Window
from cropline.methods.segmentation.names import MIN_AREA
from cropline.methods.segmentation.photo import Photo

VERSION = 1  # stored models depend on these features, their order, and the colour rule's masks
N_FEATURES = 40
N_ABSOLUTE = 4  # the first features, which follow the light of the day
TILE = 384  # features take 160 bytes a pixel, so they are made a tile at a time
MARGIN = 32  # wider than any filter reaches


@dataclass(frozen=True)
class PixelFeatures:
    photo: Photo
    rough: np.ndarray  # the colour rule's mask: a hint, which training may learn to ignore
    ground: np.ndarray  # the typical value of each channel off that mask
    contrast: float

    @classmethod
    def of(cls, photo: Photo) -> Self:
        rough = colour_rule(photo, "auto", None, MIN_AREA).mask
        grid = (slice(None, None, max(max(photo.shape) // 160, 1)),) * 2
        seen = photo.only_valid(np.ones(photo.shape, bool))[grid]
        samples = np.array(_channels(photo, grid))
        # What the rule takes for ground; failing that the valid samples, and failing that all.
        ground = next(part for part in (seen & ~rough[grid], seen, ~seen) if part.any())
        contrast = float(samples[0][seen | ground].std()) + 0.1
        return cls(photo, rough, np.median(samples[:, ground], axis=1), contrast)

    def tiles(self) -> list[Window]:
        height, width = self.photo.shape
        return [
            (slice(top, min(top + TILE, height)), slice(left, min(left + TILE, width)))
            for top in range(0, height, TILE)
            for left in range(0, width, TILE)
        ]

    def at(self, tile: Window) -> np.ndarray:
        """Features by pixels, as float32."""
        rows, columns = (slice(max(s.start - MARGIN, 0), s.stop + MARGIN) for s in tile)
        inner = tuple(
            slice(part.start - wide.start, part.stop - wide.start)
            for part, wide in zip(tile, (rows, columns), strict=True)
        )
        planes = [plane[inner] for plane in self._planes((rows, columns))]
        return np.stack(planes).reshape(N_FEATURES, -1)

    def _planes(self, window: Window) -> Iterator[np.ndarray]:
        channels = _channels(self.photo, window)
        if self.photo.valid is not None:
            for channel, typical in zip(channels, self.ground, strict=True):
                channel[~self.photo.valid[window]] = typical
        yield from (_blur(channel, 1) for channel in channels)
        # Light and white balance change from day to day, so the rest is relative to the ground.
        relative = [
            channel - typical for channel, typical in zip(channels, self.ground, strict=True)
        ]
        relative[0] /= self.contrast
        for channel in relative:
            yield channel
            yield from (_blur(channel, sigma) for sigma in (1, 2, 4, 10))
        yield from _shape(relative[0])
        yield from _shape(relative[3])
        yield from (_blur(self.rough[window].astype(np.float32), sigma) for sigma in (1, 4))


def _channels(photo: Photo, window: Window) -> list[np.ndarray]:
    """Log brightness; log G/R and G/B, which ignore shade; and -a*. Each varies by about 1."""
    part = np.ascontiguousarray(photo.pixels[window])
    logs = np.log(part * np.float32(1 / photo.full_scale) + np.float32(1 / 32))
    if logs.ndim == 2:
        return [logs, *np.zeros((3, *logs.shape), np.float32)]
    red, green, blue = cv2.split(logs)
    greenness = (A_ZERO - a_star_bytes(part, photo.full_scale).astype(np.float32)) / 8
    return [(red + 2 * green + blue) / 4, 8 * (green - red), 4 * (green - blue), greenness]


def _shape(channel: np.ndarray) -> Iterator[np.ndarray]:
    """Leaves are ridges with long, parallel edges; stones and clods are not."""
    for sigma in (1, 2.5):
        smooth = _blur(channel, sigma)
        xx, yy, xy = (cv2.Sobel(smooth, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
        yield magnitude((xx - yy) / 2, xy) * (sigma**2 / 2)
    smooth = _blur(channel, 0.7)
    x, y = cv2.Sobel(smooth, -1, 1, 0, scale=0.25), cv2.Sobel(smooth, -1, 0, 1, scale=0.25)
    yield magnitude(x, y)
    products = x * x + y * y, x * x - y * y, 2 * x * y
    for sigma in (2, 5):
        energy, cosine, sine = (_blur(product, sigma) for product in products)
        yield np.sqrt(energy)
        yield magnitude(cosine, sine) / (energy + 1e-3)  # coherence of direction


def _blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    side = 2 * round(3 * sigma) + 1
    return cv2.GaussianBlur(plane, (side, side), sigma)
