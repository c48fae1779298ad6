"""The folders and file names in which mosaic software leaves its results.

These are OpenDroneMap's and WebODM's (`odm_orthophoto/odm_orthophoto.tif`, `odm_dem/dsm.tif`,
`Trial-dtm.tif`) and PIX4Dmapper's (`3_dsm_ortho/2_mosaic/trial_transparent_mosaic_group1.tif`,
`4_index/reflectance/trial_transparent_reflectance_red edge.tif`).
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

PROJECT_FOLDER = re.compile(
    r"odm_(?:orthophoto|dem|texturing(?:_25d)?|meshing|report|georeferencing|filterpoints)"
    r"|opensfm|entwine_pointcloud|(?:orthophoto|dsm|dtm)_tiles"
    r"|1_initial|2_densification|3_dsm_ortho|4_index",
    re.I,
)
RESULT_FOLDERS = {"odm_orthophoto", "odm_dem", "3_dsm_ortho", "4_index"}
WORKING_FOLDERS = {"tiles", "google_tiles", "mapbox_tiles", "project_data", "indices"}
BY_GROUP = re.compile(
    r"(?P<project>.+?)_(?:(?P<form>transparent|noalpha)_)?(?P<kind>mosaic|reflectance)_(?P<group>.+)",
    re.I,
)
PLAIN = re.compile(
    r"(?:odm_|(?P<project>.+)[-_ ])?(?P<kind>ortho|orthophoto|orthomosaic|dsm|dtm)", re.I
)

Kind = Literal["mosaic", "reflectance", "surface", "terrain"]
KINDS: dict[str, Kind] = {"reflectance": "reflectance", "dsm": "surface", "dtm": "terrain"}


class Product(NamedTuple):
    """A result of the mosaic software, as its file's name describes it."""

    folder: str  # the folder that holds the project
    project: str  # as the file's name has it; may be empty
    kind: Kind
    group: str = ""  # Pix4D's name for a band, or for the photographs of one camera
    transparent: bool = True


def project_folder(name: str) -> str | None:
    """The project folder that a path lies in, known by the subfolders that such software makes."""
    folders = name.split("/")[:-1]
    for depth, folder in enumerate(folders):
        if PROJECT_FOLDER.fullmatch(folder):
            return "/".join(folders[:depth])
    return None


def written_by_software(names: Sequence[str]) -> list[bool]:
    """For each path, whether it is part of a project: a result, a working file or a photograph."""
    projects = [project_folder(name) for name in names]
    photographs = tuple({f"{p}/images/".lstrip("/") for p in projects if p is not None})
    return [
        project is not None or name.startswith(photographs)
        for name, project in zip(names, projects, strict=True)
    ]


def identify_product(name: str) -> Product | None:
    """What a file is by its name; None for a working file, and for any other name."""
    folder, _, last = name.rpartition("/")
    stem, _, suffix = last.rpartition(".")
    if suffix.lower() not in ("tif", "tiff"):
        return None
    if (project := project_folder(name)) is not None:
        below = folder.removeprefix(project).strip("/").lower().split("/")
        if below[0] not in RESULT_FOLDERS or WORKING_FOLDERS.intersection(below):
            return None
    where = folder if project is None else project
    if found := PLAIN.fullmatch(stem):
        return Product(where, found["project"] or "", KINDS.get(found["kind"].lower(), "mosaic"))
    # Outside a project, a name such as `my_mosaic_june` is a user's own.
    if (found := BY_GROUP.fullmatch(stem)) and (found["form"] or project is not None):
        kind = KINDS.get(found["kind"].lower(), "mosaic")
        transparent = found["form"] == "transparent"
        return Product(where, found["project"], kind, found["group"], transparent)
    return None
