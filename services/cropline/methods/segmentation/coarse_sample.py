"""A coarse sample of an image, from which to judge what kind of scene it shows."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from cropline.methods.segmentation.masks import SQUARE
from cropline.methods.segmentation.photo import Photo

SAMPLES = 160  # along the longer side
BRIGHT = 100  # of 255; a backdrop is at least this bright
SHADE = 0.75  # a plant has at most this share of its backdrop's brightness
EVEN = 0.06  # the range of neighbouring samples, as a share of their brightness
BACKDROP_SHARE = 0.2  # cabinets have over 0.4 of bright, even samples, and soil under 0.02


@dataclass(frozen=True)
class CoarseSample:
    step: int
    pixels: np.ndarray
    valid: np.ndarray
    light: np.ndarray  # grey, or the green channel; 0 where not valid

    @classmethod
    def of(cls, photo: Photo) -> Self:
        step = max(max(photo.shape) // SAMPLES, 1)
        pixels = photo.pixels[::step, ::step]
        light = pixels if pixels.ndim == 2 else pixels[..., 1]
        valid = np.ones(light.shape, bool) if photo.valid is None else photo.valid[::step, ::step]
        return cls(step, pixels, valid, light * valid)

    @property
    def even(self) -> np.ndarray:
        return cv2.morphologyEx(self.light, cv2.MORPH_GRADIENT, SQUARE) <= EVEN * self.light

    def is_backdrop(self, bright: np.ndarray) -> bool:
        """Whether enough of the frame is both even and among these samples."""
        found = np.count_nonzero(bright & self.even)
        return bool(found > BACKDROP_SHARE * np.count_nonzero(self.valid))

    @property
    def rim(self) -> np.ndarray:
        """The outermost valid samples."""
        inner = cv2.erode(self.valid.astype(np.uint8), SQUARE, borderValue=(0,))
        return self.valid & (inner == 0)

    @property
    def neutral(self) -> bool:
        """Whether the channels are equal, as they are in no colour camera's picture."""
        return bool((self.pixels == self.pixels[..., :1])[self.valid].all())
