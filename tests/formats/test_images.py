import io
import struct
import zlib

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image, ImageOps

from cropline.errors import BadInput, TooLarge
from cropline.files import MemoryFile
from cropline.formats.images import read_image, read_mask
from cropline.formats.png import encode_png
from tests.support.generated.rasters import write_raster

RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 256, (24, 40, 3), np.uint8)
DEEP = RNG.integers(0, 65536, (24, 40, 3), np.uint16)
ALPHA = RNG.choice(np.uint8([0, 9, 255]), (24, 40))


def saved(image, kind, **options):
    content = io.BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(content, kind, **options)
    return MemoryFile("photo", content.getvalue())


def rgb_png(data, size=(40, 24), interlace=0):
    chunks = [b"IHDR" + struct.pack(">II5B", *size, 8, 2, 0, 0, interlace), b"IDAT" + data, b"IEND"]
    body = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return MemoryFile("photo", b"\x89PNG\r\n\x1a\n" + b"".join(body))


def tiff(pixels, **options):
    content = io.BytesIO()
    tifffile.imwrite(content, pixels, **options)
    return MemoryFile("photo", content.getvalue())


@pytest.mark.parametrize("kind", ["png", "tiff"])
@pytest.mark.parametrize("pixels", [RGB, RGB[..., 0], DEEP[..., 0]], ids=["rgb", "grey", "16"])
def test_pixels_keep_their_values_and_depth(kind, pixels):
    image = read_image(saved(pixels, kind))
    np.testing.assert_array_equal(image.pixels, pixels, strict=True)
    assert image.valid is None


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bigtiff": True},
        {"byteorder": ">"},
        {"byteorder": ">", "bigtiff": True},
        {"compression": "zlib", "tile": (16, 16)},
    ],
    ids=str,
)
@pytest.mark.parametrize("pixels", [DEEP, (DEEP / 65535).astype(np.float32)], ids=["16", "float"])
def test_deep_colour_tiffs(options, pixels):
    np.testing.assert_array_equal(
        read_image(tiff(pixels, photometric="rgb", **options)).pixels, pixels, strict=True
    )


def test_separate_planes_and_sixteen_bit_colour_png():
    planes = tiff(DEEP.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read_image(planes).pixels, DEEP)
    np.testing.assert_array_equal(read_image(MemoryFile("a", encode_png(DEEP))).pixels, DEEP)


@pytest.mark.parametrize("pixels", [RGB[..., 0], DEEP[..., 0]], ids=["8", "16"])
def test_a_tiff_in_which_zero_is_white(pixels):
    image = read_image(tiff(~pixels, photometric="miniswhite"))
    np.testing.assert_array_equal(image.pixels, pixels, strict=True)


@pytest.mark.parametrize("kind", ["png", "jpeg", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_as_a_viewer_does(kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    file = saved(RGB, kind, exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(file.open())))
    np.testing.assert_allclose(read_image(file).pixels, upright, atol=2)


@pytest.mark.parametrize("kind", ["png", "tiff"])
@pytest.mark.parametrize("colours", [RGB, RGB[..., 0]], ids=["rgb", "grey"])
def test_alpha_is_validity_and_no_colour(kind, colours):
    image = read_image(saved(np.dstack([colours, ALPHA]), kind))
    np.testing.assert_array_equal(image.pixels, colours)
    np.testing.assert_array_equal(image.valid, ALPHA > 0)


@pytest.mark.parametrize("mode", ["P", "L", "RGB"])
def test_a_transparent_colour_is_invalid(mode):
    picture = Image.fromarray(RGB).convert(mode)
    file = saved(picture, "png", transparency=picture.getpixel((0, 0)))
    alpha = np.asarray(Image.open(file.open()).convert("RGBA"))[..., 3]
    np.testing.assert_array_equal(read_image(file).valid, alpha > 0)


@pytest.mark.parametrize(
    ("kind", "mode"), [("png", "P"), ("tiff", "P"), ("jpeg", "CMYK"), ("tiff", "CMYK")]
)
def test_palettes_and_inks_become_colours(kind, mode):
    file = saved(Image.fromarray(RGB).convert(mode), kind)
    expected = np.asarray(Image.open(file.open()).convert("RGB"))
    np.testing.assert_allclose(read_image(file).pixels, expected, atol=2)


def test_a_thumbnail_is_passed_over_and_a_stack_is_noticed():
    def pages(*kinds):
        content = io.BytesIO()
        with tifffile.TiffWriter(content) as writer:
            for pixels, kind in kinds:
                writer.write(pixels, subfiletype=kind, photometric="rgb")
        return read_image(MemoryFile("photo", content.getvalue()))

    whole, small, other = (RGB, 0), (RGB[::4, ::4], 1), (~RGB, 0)
    for kinds in [(small, whole), (whole, small), (whole, other), (small, whole, small, other)]:
        image = pages(*kinds)
        np.testing.assert_array_equal(image.pixels, RGB)
        assert image.more_pages == (kinds[-1] is other)
    with pytest.raises(BadInput, match="thumbnail"):
        pages(small)


def test_values_that_are_not_finite_are_invalid():
    image = read_image(tiff(np.float32([[0.5, np.nan], [np.inf, 0]])))
    assert image.valid.tolist() == [[True, False], [False, True]]


@pytest.mark.parametrize(
    "file",
    [
        saved(RGB, "png"),
        saved(RGB, "jpeg"),
        saved(RGB, "jpeg", progressive=True),
        tiff(RGB),
        saved(RGB, "tiff", compression="tiff_lzw"),
    ],
    ids=["png", "jpeg", "progressive", "tiff", "lzw"],
)
def test_a_file_cut_anywhere_is_refused_or_complete(file):
    whole = read_image(file).pixels
    refused = 0
    for length in (lengths := range(0, file.size, 37)):
        try:
            np.testing.assert_array_equal(
                read_image(MemoryFile("cut.img", file.content[:length])).pixels, whole
            )
        except BadInput as error:
            assert "'cut.img'" in str(error)
            refused += 1
    assert refused >= len(lengths) - 2


@pytest.mark.parametrize("kind", ["png", "jpeg", "tiff"])
def test_damaged_bytes_never_crash(kind):
    content, rng, refused = saved(RGB, kind).content, np.random.default_rng(1), 0
    for _ in range(150):
        damaged = bytearray(content)
        damaged[rng.integers(200)] = rng.integers(256)
        try:
            assert read_image(MemoryFile("photo", bytes(damaged))).pixels.size
        except BadInput:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    "rows", [b"", b"\0" * 121 * 23, b"\x09" * 121 * 24], ids=["none", "few", "bad"]
)
@pytest.mark.parametrize("cut", [None, -6])
def test_a_png_whose_checksums_hide_missing_rows_is_refused(rows, cut):
    with pytest.raises(BadInput, match="damaged"):
        read_image(rgb_png(zlib.compress(rows)[:cut]))


def test_an_interlaced_png():
    passes = [
        (0, 0, 8, 8),
        (0, 4, 8, 8),
        (4, 0, 8, 4),
        (0, 2, 4, 4),
        (2, 0, 4, 2),
        (0, 1, 2, 2),
        (1, 0, 2, 1),
    ]
    rows = b"".join(b"\0" + row.tobytes() for y, x, dy, dx in passes for row in RGB[y::dy, x::dx])
    np.testing.assert_array_equal(read_image(rgb_png(zlib.compress(rows), interlace=1)).pixels, RGB)


def test_other_formats_and_multispectral_files_are_named():
    with pytest.raises(BadInput, match="not a PNG, JPEG or TIFF"):
        read_image(saved(RGB, "bmp"))
    with pytest.raises(BadInput, match="5 measured bands"):
        read_image(
            tiff(np.dstack([DEEP, DEEP[..., :2]]), photometric="minisblack", planarconfig="contig")
        )


def test_the_pixel_limit_is_checked_from_the_header():
    with pytest.raises(TooLarge, match="400,000,000"):
        read_image(rgb_png(b"", (20_000, 20_000)))


def test_black_on_a_clear_layer_is_neither_empty_nor_plant():
    layer = np.zeros((24, 40, 4), np.uint8)
    assert not read_mask(saved(layer, "png")).any()
    layer[5:20, 5:30, 3] = 255
    with pytest.raises(BadInput, match="black and transparent"):
        read_mask(saved(layer, "png"))


def test_masks_as_people_save_them():
    mask = np.zeros((32, 48), bool)
    mask[8:24, 5:30] = True
    ones, red = mask.astype(np.uint8), mask[..., None] * np.uint8([128, 0, 0])
    on_clear = np.dstack([np.full((32, 48, 3), 255, np.uint8), ones * 255])
    files = [
        *(
            saved(pixels, kind)
            for pixels in (mask, ones, red, on_clear)
            for kind in ("png", "tiff")
        ),
        saved(ones * 255, "jpeg", quality=60),
        saved(Image.fromarray(red).quantize(2), "png"),
        saved(ones * np.uint16(65535), "png"),
        saved(mask, "tiff", compression="group4"),
        tiff(mask),
        tiff(mask.astype(np.float32)),
    ]
    for file in files:
        np.testing.assert_array_equal(read_mask(file), mask)
    with pytest.raises(BadInput, match="none is black"):
        read_mask(saved(ones + 1, "png"))


def test_a_geotiffs_own_mask_says_which_pixels_count(tmp_path):
    write_raster(path := tmp_path / "plot.tif", np.moveaxis(RGB, 2, 0))
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(path, "r+") as raster:
        raster.write_mask(ALPHA > 0)
    image = read_image(MemoryFile("plot.tif", path.read_bytes()))
    np.testing.assert_array_equal(image.valid, ALPHA > 0)
    assert not image.more_pages
