"""Which uploaded files are images, and the names that they go by in a set."""

import unicodedata
import zipfile
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Literal

from cropline.errors import BadInput
from cropline.formats.mosaic_projects import project_folder
from cropline.phrases import quoted

ImageFormat = Literal["png", "jpeg", "tiff"]

SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff"}
SIGNATURES: dict[bytes, ImageFormat] = {
    b"\x89PNG\r\n\x1a\n": "png",
    b"\xff\xd8\xff": "jpeg",
    b"II*\x00": "tiff",
    b"MM\x00*": "tiff",
    b"II+\x00": "tiff",  # BigTIFF
    b"MM\x00+": "tiff",
}
MAX_NAME_BYTES = 1000
HEAD_BYTES = 8  # enough to tell a format by


def image_format(head: bytes) -> ImageFormat | None:
    """The format by a file's first eight bytes. No decoder may see a file that has none."""
    return next((name for start, name in SIGNATURES.items() if head.startswith(start)), None)


def is_image_name(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in SUFFIXES and not is_system_file(name)


def is_system_file(name: str) -> bool:
    """What Windows and macOS leave in a folder. macOS's twin of a file has the same extension."""
    path = PurePosixPath(name)
    is_twin = path.name.startswith("._") or "__MACOSX" in path.parts
    return is_twin or path.name.lower() in ("thumbs.db", "desktop.ini", ".ds_store")


def check_images(images: Sequence[tuple[str, bytes]], skipped: list[str]) -> list[str]:
    """The warnings about a new set, from each image's name and first bytes."""
    # A damaged image stays, so that its row in a batch is flagged, not missing.
    damaged = [name for name, head in images if not image_format(head)]
    if len(damaged) == len(images):
        found = quoted(damaged + skipped) or "nothing"
        raise BadInput(f"No file is a PNG, JPEG or TIFF image by its content; found {found}.")
    if twice := [name for name, count in Counter(name for name, _ in images).items() if count > 1]:
        raise BadInput(
            f"Two files are named {quoted(twice)}. Send each with its folder in its file name, "
            "or in a ZIP that keeps the folders."
        )
    warnings = []
    if damaged:
        warnings.append(f"Empty or damaged, so jobs will flag them: {quoted(damaged)}.")
    if skipped:
        warnings.append(f"Left out, as they are not images: {quoted(skipped)}.")
    return warnings


def zip_or_folder(first_file: str, names: Sequence[str]) -> str | None:
    """What a set came in, by which people know it. `first_file` is the first that was sent."""
    if first_file.lower().endswith(".zip"):
        return first_file
    folders = {name.partition("/")[0] for name in names}
    return folders.pop() if len(folders) == 1 and "/" in first_file else None


def set_name(first_file: str, count: int) -> str:
    """What to call an image set that has no title, such as "a.png and 3 more"."""
    return f"{first_file} and {count - 1:,} more" if count > 1 else first_file


def relative_name(name: str) -> str:
    """A sender's file name as a relative path, safe to use inside a folder or a ZIP."""
    name = unicodedata.normalize("NFC", name).replace("\\", "/")
    parts = [part for part in name.split("/") if part not in ("", ".", "..")]
    if parts and parts[0].endswith(":"):  # a Windows drive
        parts = parts[1:]
    path = "/".join(parts)
    if not path or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in path):
        raise BadInput(f"{name!r} cannot be a file name. Use letters, digits and punctuation.")
    if len(path.encode()) > MAX_NAME_BYTES:
        raise BadInput(f"The name '{path[:40]}…' is over {MAX_NAME_BYTES} bytes. Shorten it.")
    return path


def zipped_images(
    archive: zipfile.ZipFile, archive_name: str
) -> tuple[list[tuple[str, zipfile.ZipInfo]], list[str]]:
    """The archive's images by name, and the names of its other files."""
    named = [(relative_name(m.filename), m) for m in archive.infolist() if not m.is_dir()]
    # The ZIPs of mosaic software all hold the same names, and only their own tell them apart.
    if any(project_folder(name) == "" for name, _ in named):
        folder = PurePosixPath(archive_name).with_suffix("").as_posix()
        named = [(relative_name(f"{folder}/{name}"), member) for name, member in named]
    images = [(name, member) for name, member in named if is_image_name(name)]
    return images, [name for name, _ in named if not is_image_name(name)]
