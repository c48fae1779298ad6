"""Which results of WebODM and Pix4D make up each flight, judged by the files' names alone."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from cropline.formats.mosaic_projects import (
    Product,
    identify_product,
    project_folder,
    written_by_software,
)
from cropline.methods.plots.band_roles import known_role
from cropline.methods.plots.flight_grouping import FileRole


class FileUse(NamedTuple):
    """What a file is used for. The defaults make it a flight by itself."""

    flight: str | None = None
    role: FileRole = "measure"
    sensor: str = ""
    bands: str | None = None
    unit: str | None = None


def uses_by_name(
    names: Sequence[str], thermal_unit: str | None, *, single_band: bool
) -> list[FileUse | None]:
    """Each file's use, or None for a working file or a second copy.

    `single_band` says that the caller has named the files' one band, so that a file such as
    `june_dsm.tif` outside a project is that band and not a surface model.
    """
    uses = [None if written else FileUse() for written in written_by_software(names)]
    projects: dict[tuple[str, str], dict[int, Product]] = defaultdict(dict)
    for number, name in enumerate(names):
        found = identify_product(name)
        if found and (project_folder(name) is not None or not single_band):
            projects[found.folder, found.project][number] = found
    for flight, products in zip(_flight_names(list(projects)), projects.values(), strict=True):
        (number, first), *others = products.items()
        is_lone_mosaic = not others and first.kind == "mosaic" and not first.group
        if is_lone_mosaic and uses[number] is not None:
            continue  # it is a flight like any other file
        for number, use in _uses_in_project(products, flight, thermal_unit).items():
            uses[number] = use
    return uses


def _flight_names(projects: Sequence[tuple[str, str]]) -> list[str]:
    """For each folder and project: the project's name, after the folder if it is not unique."""
    counts = Counter(project for _, project in projects)
    names = []
    for folder, project in projects:
        if project and counts[project] == 1:
            names.append(project)
        else:
            names.append("/".join(filter(None, (folder, project))) or "flight")
    return names


def _uses_in_project(
    products: dict[int, Product], flight: str, thermal_unit: str | None
) -> dict[int, FileUse | None]:
    uses: dict[int, FileUse | None] = dict.fromkeys(products)
    taken: set[tuple[str, str]] = set()
    # Pix4D saves a band as a calibrated map and as a picture, each with and without transparency.
    for number, found in sorted(products.items(), key=lambda item: _preference(item[1])):
        if found.kind in ("surface", "terrain"):
            uses[number] = FileUse(flight, role=found.kind)
            continue
        band = known_role(found.group)
        if found.group.lower() == "grayscale" and thermal_unit:  # Pix4D's name for a thermal band
            band = "thermal"
        content = ("band", band) if band else ("camera", found.group)
        if band == "ignore" or content in taken:
            continue
        taken.add(content)
        if band == "thermal":
            uses[number] = FileUse(flight, sensor="ir", bands=band, unit=thermal_unit or "celsius")
        elif band:
            uses[number] = FileUse(flight, sensor="ms", bands=band)
        elif found.group.lower() in ("", "group1"):
            uses[number] = FileUse(flight, sensor="rgb")
        else:
            uses[number] = FileUse(flight, sensor=found.group)
    return uses


def _preference(found: Product) -> tuple[bool, bool]:
    """Sorts first a band's reflectance map or a camera's mosaic, and of those the transparent."""
    is_map = found.kind == "reflectance"
    is_band = bool(known_role(found.group))
    return is_map != is_band, not found.transparent
