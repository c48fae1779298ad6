"""Which files a path, a folder or a pattern stands for, and the names that they are sent under."""

import glob
import io
import os
from collections.abc import Iterable
from pathlib import Path

from cropline.errors import BadInput
from cropline.formats.image_sets import is_image_name


def named_images(places: Iterable[Path | str]) -> dict[str, Path]:
    """Names are relative to the deepest folder that holds everything given, so none collide."""
    roots, files = [], []
    for place in places:
        paths = [Path(place)] if Path(place).exists() else matches(place)
        found: list[Path] = []
        for path in (Path(os.path.abspath(path)) for path in paths):  # noqa: PTH100 (keeps links)
            roots.append(path if path.is_dir() else path.parent)
            inside = (
                p for p in sorted(path.rglob("*")) if is_image_name(p.as_posix()) and p.is_file()
            )
            found += inside if path.is_dir() else [path]
        if not found:
            raise BadInput(f"There is no PNG, JPEG or TIFF file at '{place}'.")
        files += found
    if not files:
        raise BadInput("No images were given.")
    root = os.path.commonpath(roots)
    return {path.relative_to(root).as_posix(): path for path in files}


def matches(pattern: Path | str) -> list[Path]:
    return [Path(path) for path in sorted(glob.glob(str(pattern), recursive=True))]  # noqa: PTH207


def opened(path: Path) -> io.BufferedReader:
    try:
        return path.open("rb")
    except OSError as error:
        raise BadInput(f"Cannot read '{path}': {error.strerror}.") from None
