"""An image ready to be segmented: whole numbers on a known scale, and which pixels count."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from cropline.errors import BadInput
from cropline.methods import colour
from cropline.methods.segmentation.masks import Window, is_speckle
from cropline.methods.segmentation.names import ImageKind, SignalName

SENSOR_TOP = 2**14 - 1  # cameras put 10, 12 or 14 bits in a 16-bit file
GREY_SPREAD = 3  # of 255: channels this close are a grey image that was saved in colour


@dataclass(frozen=True)
class Photo:
    """An image to segment. Make one with `Photo.of(pixels, valid=None, full_scale=None)`.

    That takes pixels of any type, and never stretches them. White is 255, 65535, or 1 for floating
    point, unless `full_scale` gives another value, such as 4095 for 12-bit data.

    Attributes
    ----------
    pixels : Grey as rows by columns, or RGB as rows by columns by 3, in uint8 or uint16.
    valid : True for the pixels that count, or None if all do.
    full_scale : The pixel value of white.
    """

    pixels: np.ndarray
    valid: np.ndarray | None
    full_scale: int

    @classmethod
    def of(
        cls, pixels: np.ndarray, valid: np.ndarray | None = None, full_scale: float | None = None
    ) -> Self:
        """Values are never stretched to their own range. Those above `full_scale` count as white.

        Types other than uint8 and uint16 are brought to 16 bits; they run from 0 to 1 by default.
        """
        if pixels.dtype in (np.uint8, np.uint16):
            top = np.iinfo(pixels.dtype).max
            if full_scale is not None and full_scale < top:
                top = max(round(full_scale), 1)
                pixels = np.minimum(pixels, top)
            return cls(np.ascontiguousarray(pixels), valid, top)
        highest = np.max(pixels if valid is None else pixels[valid], initial=0)
        if full_scale is None and highest > 1.5:
            raise BadInput(
                f"The pixels are {pixels.dtype} values up to {highest:g}, so the value of white is "
                "unknown. Give it as 'full_scale'."
            )
        shares = np.nan_to_num(np.clip(pixels / (full_scale or 1), 0, 1))
        return cls(np.ascontiguousarray(np.rint(shares * 65535.0), np.uint16), valid, 65535)

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @cached_property
    def n_valid(self) -> int:
        return int(np.prod(self.shape) if self.valid is None else np.count_nonzero(self.valid))

    @cached_property
    def grey(self) -> np.ndarray:
        return colour.grey(self.pixels)

    @property
    def rgb(self) -> np.ndarray:
        if self.pixels.ndim == 2:
            raise BadInput("The image is grey, and this method or signal needs colour. Use 'auto'.")
        return self.pixels

    @cached_property
    def looks_grey(self) -> bool:
        """Whether 99% of the pixels are neutral, as when fluorescence is saved as RGB."""
        if self.pixels.ndim == 2:
            return True
        coloured = 0
        for rows in (slice(start, start + 64) for start in range(0, self.shape[0], 64)):
            red, green, blue = cv2.split(self.pixels[rows])
            highest = np.maximum(np.maximum(red, green), blue)
            lowest = np.minimum(np.minimum(red, green), blue)
            vivid = highest - lowest > GREY_SPREAD * self.full_scale // 255
            if self.valid is not None:
                vivid &= self.valid[rows]
            coloured += int(np.count_nonzero(vivid))
            if 100 * coloured > self.n_valid:
                return False
        return True

    @property
    def lacks_top_bits(self) -> bool:
        """Whether it shows a scene in colour, but only in the darkest quarter of 16 bits."""
        if self.pixels.ndim == 2 or self.full_scale != 65535:
            return False
        highest = int(self.pixels.max())
        return (
            highest <= SENSOR_TOP
            and not replace(self, full_scale=highest).looks_grey
            and not is_speckle(self.grey > self.grey.mean())
        )

    @property
    def is_mask(self) -> bool:
        """Whether it holds just black and one other value, but for the ripples of a JPEG."""
        step = max(max(self.shape) // 256, 1)
        sample = self.pixels[::step, ::step].astype(np.int32)
        top = int(sample.max())
        if top not in (1, self.full_scale) or sample.min() > 0:
            return False
        between = np.minimum(sample, top - sample) > top // 16
        neutral = sample.ndim == 2 or np.ptp(sample, axis=2).max() <= top // 64
        return bool(
            neutral and np.count_nonzero(between) <= 0.002 * np.count_nonzero(2 * sample > top)
        )

    @property
    def kind(self) -> ImageKind:
        return "grey" if self.looks_grey else "colour"

    def choose_signal(self, name: SignalName) -> SignalName:
        if name != "auto":
            return name
        return "intensity" if self.looks_grey else "green"

    def signal(self, name: SignalName) -> np.ndarray:
        """The integer image that is segmented, in which the plant is high."""
        match self.choose_signal(name):
            case "green":
                return colour.green_signal(self.rgb, self.full_scale)
            case "inverted":
                return self.full_scale - self.grey
        return self.grey

    def in_bytes(self, values: np.ndarray) -> np.ndarray:
        """Values on this photo's scale, as round(255 v / full_scale)."""
        if values.dtype == np.uint8 and self.full_scale == 255:
            return values
        return cv2.convertScaleAbs(values, alpha=255 / self.full_scale)

    def cropped(self, window: Window, inside: np.ndarray | None = None) -> Self:
        """The part in `window`. If `inside` is given, only those of its pixels count."""
        valid = None if self.valid is None else np.ascontiguousarray(self.valid[window])
        if inside is not None:
            valid = inside if valid is None else valid & inside
        return replace(self, pixels=np.ascontiguousarray(self.pixels[window]), valid=valid)

    def only_valid(self, mask: np.ndarray) -> np.ndarray:
        return mask if self.valid is None else mask & self.valid
