"""What an image file says of itself, read without decoding its pixels."""

import struct
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

from PIL import ExifTags, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from cropline.errors import BadInput
from cropline.files import File
from cropline.formats.image_sets import ImageFormat, image_format
from cropline.limits import check_limit

ORIENTATION = ExifTags.Base.Orientation
SIZE = ExifTags.Base.ImageWidth, ExifTags.Base.ImageLength
PLAIN_PNGS = {  # by Pillow's name for the layout
    "L": ("mono", 8),
    "I;16B": ("mono", 16),
    "RGB": ("rgb", 8),
    "RGB;16B": ("rgb", 16),
    "RGBA": ("rgba", 8),
    "RGBA;16B": ("rgba", 16),
}
THUMBNAIL_OR_MASK = 0b101  # in a TIFF page's NewSubfileType
MOST_PAGES = 8  # that are looked at


@dataclass(frozen=True)
class ImageHeader:
    format: ImageFormat
    width: int  # as stored, before the orientation is applied
    height: int
    grey: bool
    orientation: int
    transparent: int | None = None  # the one grey value that a PNG hides
    plain_png: tuple[str, int] | None = None  # layout and bits, if no colour is a key or an index
    black: int = 0  # the highest value, in a TIFF whose zero is white
    page: int = 1  # of a TIFF, the first that is not a thumbnail
    more_pages: bool = False  # whether a TIFF has other pages of this size


def read_header(file: File) -> ImageHeader:
    with file.open() as stream:
        return parse_header(stream, file.name)


def damaged_image(name: str) -> BadInput:
    return BadInput(
        f"'{name}' is truncated or damaged. Copy it from its source, and upload the set anew."
    )


@contextmanager
def parsing(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of odd metadata, or no georeferencing
            yield
    except (
        OSError,
        SyntaxError,
        ValueError,
        LookupError,
        TypeError,
        OverflowError,
        struct.error,
    ) as error:
        if isinstance(error, BadInput):
            raise
        raise damaged_image(name) from None


def parse_header(stream: BinaryIO, name: str) -> ImageHeader:
    start = stream.read(16)
    kind = image_format(start)
    if kind is None:
        cause = "is not a PNG, JPEG or TIFF image" if start else "is empty"
        raise BadInput(f"'{name}' {cause}. Save it again in one of those formats.")
    stream.seek(0)
    with parsing(name):
        if kind == "tiff":
            header = _tiff_header(stream, start, name)
        else:
            header = _picture_header(stream, kind)
    check_limit("max_image_pixels", header.width * header.height, f"Pixels in '{name}'")
    return header


def _picture_header(stream: BinaryIO, kind: ImageFormat) -> ImageHeader:
    # Image.open would apply Pillow's own pixel limit, and PNG's getexif would decode the pixels.
    opener = PngImagePlugin.PngImageFile if kind == "png" else JpegImagePlugin.JpegImageFile
    picture = opener(stream)
    orientation = picture.getexif().get(ORIENTATION, 1) if "exif" in picture.info else 1
    grey = picture.mode in ("1", "L", "LA", "I", "I;16")
    transparent = picture.info.get("transparency") if grey else None
    opaque_png = kind == "png" and "transparency" not in picture.info
    plain = PLAIN_PNGS.get(str(picture.tile[0].args)) if opaque_png else None
    return ImageHeader(kind, picture.width, picture.height, grey, orientation, transparent, plain)


def _tiff_pages(stream: BinaryIO, start: bytes) -> Iterator[tuple[int, Mapping[int, Any]]]:
    """The number and tags of each page that is a picture in its own right.

    The tags hold only until the next page is asked for.
    """
    # Only the tags are read: Pillow opens no TIFF of three float bands.
    # It also knows BigTIFF by the little-endian signature alone.
    byte_order, is_big_tiff = start[:2], b"+" in start[2:4]
    signature = b"II+\x00" + start[4:] if is_big_tiff else start[:8]
    tags = TiffImagePlugin.ImageFileDirectory_v2(signature, prefix=byte_order)
    for number in range(1, MOST_PAGES + 1):
        if not (offset := tags.next):
            return
        stream.seek(offset)
        tags.load(stream)
        if not tags.get(ExifTags.Base.NewSubfileType, 0) & THUMBNAIL_OR_MASK:
            yield number, tags


def _tiff_header(stream: BinaryIO, start: bytes, name: str) -> ImageHeader:
    pages = _tiff_pages(stream, start)
    page, tags = next(pages, (0, {}))
    if not page:
        raise BadInput(f"'{name}' shows only a thumbnail, as raw files do. Export the full image.")
    width, height = (int(tags[tag]) for tag in SIZE)
    grey = tags.get(ExifTags.Base.SamplesPerPixel, 1) < 3
    is_unsigned = tags.get(ExifTags.Base.SampleFormat, (1,))[0] == 1
    zero_is_white = tags.get(ExifTags.Base.PhotometricInterpretation) == 0
    black = 0
    if is_unsigned and zero_is_white:
        bits = tags.get(ExifTags.Base.BitsPerSample, (1,))[0]
        black = 2 ** min(bits, 64) - 1
    orientation = tags.get(ORIENTATION, 1)
    more = any([other.get(tag) for tag in SIZE] == [width, height] for _, other in pages)
    return ImageHeader(
        "tiff", width, height, grey, orientation, black=black, page=page, more_pages=more
    )
