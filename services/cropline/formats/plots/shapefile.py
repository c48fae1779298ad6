"""A zipped shapefile. GDAL sees only copies of its known parts, under names of our own."""

import tempfile
import warnings
import zipfile
from pathlib import Path

import shapely

from cropline.errors import BadInput
from cropline.formats.plots.features import plots_from
from cropline.formats.plots.recognising import SHAPEFILE_SIGNATURE
from cropline.limits import limits
from cropline.methods.plots.placing import Plots


def read_shapefile(archive: zipfile.ZipFile, member: str, name: str) -> Plots:
    import pyogrio  # loads a second GDAL, which the other formats can do without

    stem, by_lower = member[:-4].lower(), {n.lower(): n for n in archive.namelist()}
    parts = {
        suffix: archive.read(by_lower[stem + suffix])
        for suffix in (".shp", ".shx", ".dbf", ".cpg", ".prj")
        if stem + suffix in by_lower
    }
    if missing := [suffix for suffix in (".shx", ".dbf") if suffix not in parts]:
        raise BadInput(
            f"'{name}' lacks the shapefile's {' and '.join(missing)}. "
            "Zip the .shp, .shx, .dbf and .prj together."
        )
    damaged = BadInput(f"The shapefile in '{name}' is damaged. Export it again.")
    # The signature starts with a zero byte, so no driver for text formats can claim the file.
    if not parts[".shp"].startswith(SHAPEFILE_SIGNATURE):
        raise damaged
    declared_bytes = 2 * int.from_bytes(parts[".shp"][24:28])  # the header counts 16-bit words
    if declared_bytes > len(parts[".shp"]):
        raise damaged
    crs = parts.pop(".prj", b"").decode("utf-8-sig", "replace").strip()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for suffix, content in parts.items():
            Path(folder, "plots" + suffix).write_bytes(content)
        try:
            meta, _, geometries, columns = pyogrio.raw.read(
                Path(folder, "plots.shp"),
                max_features=limits().max_plots + 1,
                datetime_as_string=True,
            )
        except (RuntimeError, ValueError, LookupError):
            raise damaged from None
    if geometries is None:
        raise damaged
    rows = zip(*(column.tolist() for column in columns), strict=True)
    records = [dict(zip(meta["fields"], row, strict=True)) for row in rows]
    return plots_from(name, shapely.from_wkb(geometries, on_invalid="fix"), records, crs or None)
