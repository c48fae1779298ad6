"""The one decoder of whole images: PNG, JPEG and TIFF, upright and at their own bit depth."""

import io
from dataclasses import dataclass, replace

import cv2
import numpy as np
from kornia_rs import io as kornia

from cropline.errors import BadInput
from cropline.files import File
from cropline.formats.image_headers import (
    ImageHeader,
    damaged_image,
    parse_header,
    parsing,
    read_header,
)
from cropline.formats.image_sets import ImageFormat

JPEG_QUALITY = 88
# Of each EXIF orientation: whether to transpose, then the steps along rows and along columns.
ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


@dataclass(frozen=True)
class DecodedImage:
    pixels: np.ndarray  # (rows, columns) or RGB (rows, columns, 3), in the file's own type
    valid: np.ndarray | None  # False where transparent, nodata or not finite; None if nowhere
    format: ImageFormat
    more_pages: bool  # the file holds other images of this size, which were not read


def read_image(file: File) -> DecodedImage:
    """Raises BadInput, naming the file, for anything but a whole grey or colour image."""
    image, header = _decode(file)
    return replace(image, pixels=header.black - image.pixels) if header.black else image


def read_mask(file: File) -> np.ndarray:
    """True where a mask is not zero (in a JPEG, above 127) and not transparent."""
    # The stored values count: ImageJ and tifffile store the object as non-zero, but show it black.
    image, _ = _decode(file)
    values = image.pixels
    if values.ndim == 3:
        values = np.maximum(np.maximum(values[..., 0], values[..., 1]), values[..., 2])
    mask = values > 127 if image.format == "jpeg" else values != 0
    if image.valid is not None:
        shown = mask & image.valid
        if image.format == "png" and image.valid.any() and not shown.any():
            raise BadInput(
                f"'{file.name}' is black and transparent, so it may be empty or painted in black. "
                "Save the mask with the plant white on black."
            )
        return shown
    if image.format != "jpeg" and mask.all() and values.min() != values.max():
        raise BadInput(
            f"'{file.name}' has several shades and none is black, so its background is unknown. "
            "Save the mask with the plant white on black."
        )
    return mask


def encode_jpeg(rgb: np.ndarray) -> bytes:
    return bytes(kornia.encode_image_jpegturbo(np.ascontiguousarray(rgb), JPEG_QUALITY))


def _decode(file: File) -> tuple[DecodedImage, ImageHeader]:
    header = read_header(file) if file.size > 2**24 else None  # refuse a mosaic before fetching it
    content = file.read()
    header = header or parse_header(io.BytesIO(content), file.name)
    if header.format == "tiff":
        decode = _decode_tiff
    else:
        decode = _decode_plain_png if header.plain_png else _decode_picture
    pixels, valid = decode(content, header, file.name)
    if valid is not None:
        valid = None if valid.all() else _upright(valid, header.orientation)
    upright = _upright(pixels, header.orientation)
    return DecodedImage(upright, valid, header.format, header.more_pages), header


def _decode_plain_png(
    content: bytes, header: ImageHeader, name: str
) -> tuple[np.ndarray, np.ndarray | None]:
    """Twice as quick as OpenCV, and decoding is most of the work on a batch."""
    assert header.plain_png
    layout, bits = header.plain_png
    decode = kornia.decode_image_png_u16 if bits == 16 else kornia.decode_image_png_u8
    try:
        pixels = decode(content, (header.height, header.width), layout)
    except Exception:  # the only class that it raises
        raise damaged_image(name) from None
    if layout == "rgba":
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), cv2.extractChannel(pixels, 3) > 0
    return pixels[..., 0] if header.grey else pixels, None


def _decode_picture(
    content: bytes, header: ImageHeader, name: str
) -> tuple[np.ndarray, np.ndarray | None]:
    direct = header.format == "jpeg" and not header.grey  # no alpha, so no second pass for RGB
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION if direct else cv2.IMREAD_UNCHANGED
    try:
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise damaged_image(name)
    if direct or pixels.ndim == 2:
        return pixels, None if header.transparent is None else pixels != header.transparent
    valid = cv2.extractChannel(pixels, 3) > 0 if pixels.shape[2] == 4 else None
    return pixels[..., 0] if header.grey else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), valid


def _decode_tiff(
    content: bytes, header: ImageHeader, name: str
) -> tuple[np.ndarray, np.ndarray | None]:
    # OpenCV darkens half-transparent TIFF pixels and misreads separate planes; GDAL does neither.
    import rasterio
    from rasterio.enums import ColorInterp, MaskFlags

    page = f"GTIFF_DIR:{header.page}:" if header.page > 1 else ""  # naming a page hides its mask
    with (
        parsing(name),
        rasterio.MemoryFile(content) as held,
        rasterio.open(page + held.name, driver="GTiff") as source,
    ):
        if source.shape != (header.height, header.width):  # the limit was checked on the header
            raise damaged_image(name)
        alpha = source.count in (2, 4) and source.colorinterp[-1] == ColorInterp.alpha
        if source.count > 4 or "complex" in source.dtypes[0]:
            raise _not_a_photograph(name, source.count)
        bands, nodata = source.read(), source.nodata
        indexed = source.colorinterp[0] == ColorInterp.palette and not header.black
        palette = source.colormap(1) if indexed else None
        has_mask = source.mask_flag_enums[0] == [MaskFlags.per_dataset]
        valid = source.read_masks(1) > 0 if has_mask else None
    if len(bands) in (2, 4):
        # Some programs leave alpha untagged; a measured band would hold more than two values.
        if not (alpha or np.isin(bands[-1], (0, bands[-1].max())).all()):
            raise _not_a_photograph(name, len(bands))
        bands, valid = bands[:-1], bands[-1] > 0
    if nodata is not None or bands.dtype.kind == "f":
        known = np.isfinite(bands).all(axis=0) & (bands != nodata).any(axis=0)
        valid = known if valid is None else valid & known
    if palette:
        return np.array([palette[i][:3] for i in range(len(palette))], np.uint8)[bands[0]], valid
    return bands[0] if len(bands) == 1 else _interleaved(bands), valid


def _interleaved(bands: np.ndarray) -> np.ndarray:
    if bands.dtype in (np.uint8, np.uint16):
        return cv2.merge(list(bands))
    return np.dstack(list(bands))


def _not_a_photograph(name: str, bands: int) -> BadInput:
    return BadInput(
        f"'{name}' has {bands} measured bands, so it is neither a grey nor a colour image. "
        "Save one band or an RGB copy, or use 'plot-traits' for multispectral images."
    )


def _upright(array: np.ndarray, orientation: int) -> np.ndarray:
    transpose, rows, columns = ORIENTATIONS.get(orientation, (False, 1, 1))
    if transpose:
        array = array.swapaxes(0, 1)
    return np.ascontiguousarray(array[::rows, ::columns])
