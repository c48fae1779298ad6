"""The one PNG writer."""

import numpy as np
from kornia_rs.image import Image


def encode_png(pixels: np.ndarray) -> bytes:
    """Grey, RGB or RGBA of 8 or 16 bits, or a boolean mask as 0 and 255.

    Several times as quick as zlib, for files about a tenth larger.
    """
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    image = Image.frombuffer(np.ascontiguousarray(np.atleast_3d(pixels)))
    return bytes(image.encode("png", compress_level=1))
