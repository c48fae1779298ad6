"""Grey and CIELAB's a* of sRGB pixels."""

from functools import cache

import numpy as np
from numba import njit

from cropline.methods import srgb

A_ZERO = 128  # `a_star_bytes` stores round(a*) + A_ZERO; sRGB spans a* from -87 to 99
BLOCK = 2048  # pixels whose colours stay in the cache
THOUSANDTHS = tuple(round(1000 * weight) for weight in srgb.GREY_WEIGHTS)


@cache
def linear_table(full_scale: int = 255) -> np.ndarray:
    """The linear light of every stored value of an integer image."""
    values = np.arange(full_scale + 1) / full_scale
    curved = ((values + srgb.CURVE_OFFSET) / (1 + srgb.CURVE_OFFSET)) ** srgb.CURVE_POWER
    return np.where(values > srgb.CURVE_KNEE, curved, values / srgb.CURVE_SLOPE)


def grey(pixels: np.ndarray) -> np.ndarray:
    """round(0.299 R + 0.587 G + 0.114 B) of 8- or 16-bit pixels; a grey image is returned as is."""
    if pixels.ndim == 2:
        return pixels
    result = np.empty(pixels.shape[:-1], pixels.dtype)
    _grey(pixels.ravel(), result.ravel())
    return result


def a_star_bytes(rgb: np.ndarray, full_scale: int = 255) -> np.ndarray:
    """round(a*) + A_ZERO as uint8, for 8- or 16-bit pixels of shape (..., 3)."""
    result = np.empty(rgb.shape[:-1], np.uint8)
    if rgb.dtype == np.uint8 and full_scale == 255:
        _a_star_cached(rgb.ravel(), linear_table(), _known_colours(), result.ravel())
    else:
        _a_star(np.minimum(rgb, full_scale).ravel(), linear_table(full_scale), result.ravel())
    return result


def green_signal(rgb: np.ndarray, full_scale: int = 255) -> np.ndarray:
    """max(0, -round(a*)) as uint8: how green each pixel is."""
    return np.uint8(A_ZERO) - np.minimum(a_star_bytes(rgb, full_scale), np.uint8(A_ZERO))


@cache
def _known_colours() -> np.ndarray:
    # A photograph holds few of the 16 million colours, so each is worked out when first met.
    return np.zeros(1 << 24, np.uint8)


@njit(cache=True)
def _compressed(axis: int, red: float, green: float, blue: float) -> float:
    weights = srgb.TO_XYZ[axis]
    ratio = (weights[0] * red + weights[1] * green + weights[2] * blue) / srgb.WHITE[axis]
    return np.cbrt(ratio) if ratio > srgb.LAB_KNEE else srgb.LAB_SLOPE * ratio + 16 / 116


@njit(cache=True)
def _a_star_byte(rgb: np.ndarray, i: int, linear: np.ndarray) -> int:
    red, green, blue = linear[rgb[3 * i]], linear[rgb[3 * i + 1]], linear[rgb[3 * i + 2]]
    a_star = 500 * (_compressed(0, red, green, blue) - _compressed(1, red, green, blue))
    return int(np.rint(a_star)) + A_ZERO


@njit(cache=True)
def _a_star(rgb: np.ndarray, linear: np.ndarray, out: np.ndarray) -> None:
    for i in range(out.size):
        out[i] = _a_star_byte(rgb, i, linear)


@njit(cache=True)
def _a_star_cached(
    pixels: np.ndarray, linear: np.ndarray, known: np.ndarray, result: np.ndarray
) -> None:
    # Separate loops without branches are a third quicker than one.
    colours = np.empty(BLOCK, np.uint32)
    for start in range(0, result.size, BLOCK):
        rgb, out, least = pixels[3 * start :], result[start : start + BLOCK], np.uint8(255)
        for i in range(out.size):
            # Neighbours differ more in brightness than in hue, so these share lines of the cache.
            green = rgb[3 * i + 1]
            red, blue = np.uint8(rgb[3 * i] - green), np.uint8(rgb[3 * i + 2] - green)
            colours[i] = red << 16 | blue << 8 | green
        for i in range(out.size):
            out[i] = known[colours[i]]
        for i in range(out.size):
            least = min(least, out[i])
        if least:  # 0 marks a colour that is not known yet
            continue
        for i in range(out.size):
            if not known[colours[i]]:
                known[colours[i]] = _a_star_byte(rgb, i, linear)
            out[i] = known[colours[i]]


@njit(cache=True)
def _grey(rgb: np.ndarray, out: np.ndarray) -> None:
    red, green, blue = THOUSANDTHS
    for i in range(out.size):
        # Whole numbers, so that halves round up on every machine.
        total = np.uint32(red * rgb[3 * i] + green * rgb[3 * i + 1] + blue * rgb[3 * i + 2] + 500)
        out[i] = total // np.uint32(1000)
