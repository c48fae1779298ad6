"""A thumbnail of an uploaded image."""

import io

import numpy as np
from PIL import Image, ImageOps

from cropline.files import File
from cropline.formats.image_sets import HEAD_BYTES, image_format

SIDE = 320
LARGEST_BYTES = 60_000_000  # a larger file is a mosaic, which has its map


def thumbnail(file: File) -> bytes | None:
    """A JPEG, or None if the file is damaged, or is not a kind that Pillow can show."""
    content = file.read()
    if not (kind := image_format(content[:HEAD_BYTES])):
        return None
    try:
        with Image.open(io.BytesIO(content), formats=[kind]) as image:
            image.draft("RGB", (SIDE, SIDE))
            small = _in_colour(ImageOps.exif_transpose(image))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    small.thumbnail((SIDE, SIDE))
    stream = io.BytesIO()
    small.save(stream, "JPEG", quality=85)
    return stream.getvalue()


def _in_colour(image: Image.Image) -> Image.Image:
    if len(image.getbands()) > 1 or image.mode == "P":
        return image.convert("RGB")
    # One band may be a mask of 0 and 1, or temperatures, so it is stretched to be seen.
    values = np.nan_to_num(np.asarray(image, np.float32))
    stretched = (values - values.min()) / (np.ptp(values) or 1)
    return Image.fromarray((stretched * 255).astype(np.uint8))
