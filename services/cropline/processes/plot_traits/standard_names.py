"""The rows of `image_table` that go without saying, for the output of WebODM and Pix4D."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from cropline.formats.mosaic_projects import Product, product, project_folder
from cropline.methods.plots.roles import known_role, parse_roles
from cropline.methods.preparation.adjustments import Note
from cropline.phrases import counted, quoted
from cropline.processes.plot_traits.file_rows import FileRow
from cropline.processes.plot_traits.inputs import PlotTraitsInputs


def rows_by_name(
    names: Sequence[str], inputs: PlotTraitsInputs
) -> tuple[list[FileRow | None], list[Note]]:
    """A row for each file, or None for one that is left out; and a note of those."""
    folders = {project_folder(name) for name in names} - {None}
    photographs = tuple(f"{folder}/images/".lstrip("/") for folder in folders)
    # With one band named, the caller has said what a file such as `june_dsm.tif` is to be.
    as_band = inputs.bands is not None and len(parse_roles(inputs.bands)) == 1
    rows: list[FileRow | None] = []
    projects: dict[tuple[str, str], dict[int, Product]] = defaultdict(dict)
    for number, name in enumerate(names):
        in_project = project_folder(name) is not None
        if (found := product(name)) and (in_project or not as_band):
            projects[found.folder, found.project][number] = found
        rows.append(None if in_project or name.startswith(photographs) else FileRow())
    titles = _titles(list(projects))
    for title, products in zip(titles, projects.values(), strict=True):
        (first, alone), *others = products.items()
        if not others and rows[first] and alone.kind == "mosaic" and not alone.group:
            continue  # a lone mosaic is a flight like any other file
        for number, row in _rows(products, title, inputs).items():
            rows[number] = row
    if left_out := [name for name, row in zip(names, rows, strict=True) if row is None]:
        files = counted(len(left_out), "working file or copy", "working files and copies")
        return rows, [f"Left out {files} of the mosaic software: {quoted(left_out)}."]
    return rows, []


def _titles(projects: Sequence[tuple[str, str]]) -> list[str]:
    """The flights' names: the project's own, with its folder where that tells them apart."""
    uses = Counter(project for _, project in projects)
    titles = [
        project if project and uses[project] == 1 else "/".join(filter(None, (folder, project)))
        for folder, project in projects
    ]
    return [title or "flight" for title in titles]


def _rows(
    products: dict[int, Product], flight: str, inputs: PlotTraitsInputs
) -> dict[int, FileRow | None]:
    rows: dict[int, FileRow | None] = dict.fromkeys(products)
    taken: set[tuple[str, str]] = set()
    # Pix4D saves a band as a calibrated map and as a picture, each with and without transparency.
    for number, found in sorted(products.items(), key=lambda item: _preference(item[1])):
        band = known_role(found.group)
        if found.group.lower() == "grayscale" and inputs.unit:  # as Pix4D calls a thermal camera's
            band = "thermal"
        if found.kind in ("surface", "terrain"):
            rows[number] = FileRow(flight=flight, role=found.kind)
        elif band != "ignore" and (band, "" if band else found.group) not in taken:
            taken.add((band, "" if band else found.group))
            if band == "thermal":
                unit = inputs.unit or "celsius"
                rows[number] = FileRow(flight=flight, sensor="ir", bands=band, unit=unit)
            elif band:
                rows[number] = FileRow(flight=flight, sensor="ms", bands=band)
            else:
                sensor = "rgb" if found.group.lower() in ("", "group1") else found.group
                rows[number] = FileRow(flight=flight, sensor=sensor)
    return rows


def _preference(found: Product) -> tuple[bool, bool]:
    is_map = found.kind == "reflectance"
    return is_map != bool(known_role(found.group)), not found.transparent
