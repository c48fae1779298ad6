"""A flight made small enough to draw."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class View:
    """A photograph with the plots' outlines."""

    photo: np.ndarray  # (rows, columns, 4) of uint8
    shapes: np.ndarray  # plots, in the photo's pixels


@dataclass(frozen=True)
class Preview:
    """What the figures show of one flight."""

    view: View  # of the whole trial, on whose pixels the arrays below lie too
    close_ups: dict[str, View]  # by the id of the plot in the middle
    classes: np.ndarray | None  # what each pixel is: soil, green, senescent and so on
    index: str
    column: str  # the index's name in columns, with its sensor's
    values: np.ndarray  # of the index, with NaN where invalid


def stretch_of(bands: np.ndarray, valid: np.ndarray) -> np.ndarray | None:
    """(2, bands): the values to draw as black and as white. It is for the eye alone."""
    return np.quantile(bands[:, valid], [0.01, 0.99], axis=1) if valid.any() else None


def photo(bands: np.ndarray, valid: np.ndarray, stretch: np.ndarray | None) -> np.ndarray:
    """RGBA from one or three bands, which without a `stretch` run from 0 to 255."""
    if stretch is not None:
        low, high = stretch[..., None, None].astype(np.float32)
        bands = (bands - low) * (255 / np.where(high > low, high - low, 1))
    if bands.dtype != np.uint8:
        bands = np.where(valid, bands, 0).clip(0, 255).astype(np.uint8)
    alpha = valid.view(np.uint8) * np.uint8(255)
    return cv2.merge([*(bands[channel % len(bands)] & alpha for channel in range(3)), alpha])
