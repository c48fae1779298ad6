"""Files past a limit, most of them tiny, and quick to make."""

import io
import json
import struct
import zipfile
import zlib

import numpy as np
import openpyxl
import polars as pl
import rasterio
import xlsxwriter
from PIL import Image

from cropline.formats.models import StoredModel, write_model

PIECE = 10_000_000
SHEET = "xl/worksheets/sheet1.xml"
SQUARE = {"type": "Polygon", "coordinates": [[[0, 0], [9, 0], [9, 9], [0, 0]]]}
FEATURE = json.dumps({"type": "Feature", "geometry": SQUARE, "properties": {}}).encode()
PLACEMARK = (
    b"<Placemark><Polygon><outerBoundaryIs><LinearRing><coordinates>0,0 1,0 1,1 0,0</coordinates>"
    b"</LinearRing></outerBoundaryIs></Polygon></Placemark>"
)


def hollow(path, size):
    with path.open("wb") as stream:
        stream.truncate(size)
    return path


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def swollen(original, name, size, *, admit=True, filler=b" "):
    """A ZIP whose member goes on for `size` more bytes, which its listing may keep quiet about."""
    with zipfile.ZipFile(io.BytesIO(original)) as old:
        members = {each: old.read(each) for each in old.namelist()}
    start, packer = members.pop(name, b""), zlib.compressobj(wbits=-15)
    first, piece = (
        packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH)
        for part in (start, filler * (PIECE // len(filler)))
    )
    pieces = -(-size // PIECE)
    with zipfile.ZipFile(content := io.BytesIO(zipped(members)), "a") as archive:
        archive.writestr(name, first + piece * pieces + packer.flush())
        member = archive.getinfo(name)
        member.compress_type, member.CRC = zipfile.ZIP_DEFLATED, zlib.crc32(start)
        member.file_size = len(start) + pieces * PIECE * admit
    packed = bytearray(content.getvalue())
    packed[member.header_offset + 8] = zipfile.ZIP_DEFLATED
    return bytes(packed)


def padded(original, size):
    """A ZIP with one more member, which is not packed."""
    with zipfile.ZipFile(content := io.BytesIO(original), "a") as archive:
        archive.writestr("padding", bytes(size))
    return content.getvalue()


def long_listing(entries):
    """A ZIP that lists one empty image over and over."""
    content = zipped({"a.png": b""})
    start, end = content.index(b"PK\1\2"), content.index(b"PK\5\6")
    listing = content[start:end] * entries
    closing = content[end : end + 12] + struct.pack("<IIH", len(listing), start, 0)
    return content[:start] + listing + closing


def workbook(far_cell=(2, 2)):
    book = openpyxl.Workbook()
    book.active.append(["a", "b"])
    book.active.cell(*far_cell, 1)
    book.save(content := io.BytesIO())
    return content.getvalue()


def repeated_text_workbook(length, rows):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        book.add_worksheet().write_column(0, 0, ["x" * length] * rows)
    return content.getvalue()


def model():
    return write_model(StoredModel("regression", {}, {"a": np.zeros(3)}))


def parquet(**columns):
    pl.select(**columns).write_parquet(content := io.BytesIO(), statistics=False)
    return content.getvalue()


def numbers(rows, columns):
    values = np.random.default_rng(0).integers(0, 99, (rows, columns))
    return pl.DataFrame(values, schema=[f"t{n}" for n in range(columns)]).write_csv().encode()


def geojson(plots):
    return b'{"type": "FeatureCollection", "features": [%s]}' % b",".join([FEATURE] * plots)


def kml(plots):
    return b"<kml><Document>%s</Document></kml>" % (PLACEMARK * plots)


def png(side):
    """Black, and whole: 30 kB for each 250 million pixels."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(bytes(((side + 7) // 8 + 1) * side), 1)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND")


def jpeg(side):
    """Only its header is so large, which is all that a decoder allocates by."""
    Image.new("RGB", (8, 8)).save(stream := io.BytesIO(), "JPEG")
    content = stream.getvalue()
    at = content.index(b"\xff\xc0") + 5
    return content[:at] + struct.pack(">HH", side, side) + content[at + 4 :]


def tiff(path, side, **layout):
    """With no block written, which stands for black."""
    place = {"crs": "EPSG:32631", "transform": rasterio.Affine(0.01, 0, 5e5, 0, -0.01, 5e6)}
    options = {"sparse_ok": True, "compress": "deflate", "bigtiff": "yes"} | layout
    rasterio.open(path, "w", "GTiff", side, side, 3, dtype="uint8", **place, **options).close()
    return path
