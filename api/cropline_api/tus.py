"""The headers of tus 1.0, the protocol of resumable uploads."""

import base64
from dataclasses import dataclass
from email.utils import formatdate

from fastapi import HTTPException, Request

from cropline.errors import BadInput
from cropline.formats.image_sets import is_image_name, relative_name
from cropline.formats.tables.options import TableOptions
from cropline.store.database import Record
from cropline.store.uploads import Collection
from cropline_api.table_options import table_options

VERSION = "1.0.0"
EXTENSIONS = "creation,termination,expiration"
CONTENT_TYPE = "application/offset+octet-stream"
HEADERS = [
    "Tus-Resumable",
    "Tus-Version",
    "Tus-Extension",
    "Tus-Max-Size",
    "Upload-Offset",
    "Upload-Length",
    "Upload-Metadata",
    "Upload-Expires",
]
NAME_KEYS = ("relativePath", "filename", "name")  # Uppy sends all three
UNUSED_KEYS = ("filetype", "type")
LONGEST_METADATA = 20_000


@dataclass(frozen=True)
class Metadata:
    name: str
    collection: Collection
    image_set: str | None
    options: TableOptions


def require_version(request: Request) -> None:
    if request.headers.get("tus-resumable") != VERSION:
        detail = f"This route speaks tus {VERSION}. Send the header 'Tus-Resumable: {VERSION}'."
        raise HTTPException(412, detail, {"Tus-Version": VERSION})


def number_in(request: Request, header: str) -> int:
    text = request.headers.get(header, "")
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise HTTPException(400, f"The header '{header}' must hold a number of bytes.")
    return int(text)


def read_metadata(header: str) -> Metadata:
    pairs = _decoded(header)
    given = [pairs.pop(key, "") for key in NAME_KEYS]
    names = [name for name in given if name not in ("", "null")]
    if not names:
        raise BadInput("Give the file's name in Upload-Metadata, under the key 'filename'.")
    name, image_set = relative_name(names[0]), pairs.pop("image_set", None) or None
    if name.lower().endswith(".zip") and not image_set and "collection" not in pairs:
        raise BadInput(
            f"'{name}' may hold images, or be a shapefile or a model. Say which in "
            "Upload-Metadata: 'collection' is 'images' or 'datasets'."
        )
    usual = "images" if image_set or is_image_name(name) else "datasets"
    collection = pairs.pop("collection", usual)
    options = {key: [text] for key, text in pairs.items() if key not in UNUSED_KEYS}
    if collection == "images":
        if options:
            raise BadInput(f"Images take no '{min(options)}'. To join a set, send 'image_set'.")
        return Metadata(name, "images", image_set, TableOptions())
    if collection != "datasets" or image_set:
        raise BadInput("'collection' is 'images', or 'datasets' if there is no 'image_set'.")
    return Metadata(name, "datasets", None, table_options(options))


def progress_headers(upload: Record) -> dict[str, str]:
    return {
        "Tus-Resumable": VERSION,
        "Upload-Offset": str(upload.received),
        "Upload-Expires": formatdate(upload.expires, usegmt=True),
        "Cache-Control": "no-store",
    }


def _decoded(header: str) -> dict[str, str]:
    if len(header) > LONGEST_METADATA:
        raise BadInput(f"Upload-Metadata is over {LONGEST_METADATA:,} characters. Shorten it.")
    pairs = (pair.strip().partition(" ") for pair in header.split(",") if pair.strip())
    try:
        return {key: base64.b64decode(value, validate=True).decode() for key, _, value in pairs}
    except ValueError:
        detail = "In Upload-Metadata, each key is followed by a space and its text in Base64."
        raise HTTPException(400, detail) from None
