"""The one reader of plot boundaries: GeoJSON, zipped shapefile, GeoPackage, KML and KMZ."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import shapely

from cropline.errors import BadInput
from cropline.files import File
from cropline.formats.archives import open_zip
from cropline.formats.plots.geojson import read_geojson, write_geojson
from cropline.formats.plots.geopackage import read_geopackage
from cropline.formats.plots.kml import read_kml
from cropline.formats.plots.recognising import boundary_members, plots_format
from cropline.formats.plots.shapefile import read_shapefile
from cropline.formats.tables.schema import TableSchema, describe
from cropline.limits import check_limit
from cropline.methods.plots.coordinates import AS_IMAGE, PIXELS, crs_name, transform_points
from cropline.methods.plots.placing import Plots, crs_problem
from cropline.methods.preparation.ids import id_keys
from cropline.methods.preparation.table import as_floats
from cropline.phrases import quoted


def read_plots(file: File, crs: str | None = None) -> Plots:
    """The boundaries in a file. `crs` takes the place of the one that the file names."""
    plots = _read(file)
    return replace(plots, crs=crs, crs_assumed=False) if crs else plots


def read_all_plots(files: Sequence[File], crs: str | None = None) -> Plots:
    """Several files as one, in the first's coordinate system."""
    first, *others = parts = [read_plots(file, crs) for file in files]
    if not others:
        return first
    check_limit("max_plots", sum(len(part.shapes) for part in parts), "Plots in all the files")
    shapes = [first.shapes]
    for file, part in zip(files[1:], others, strict=True):
        if part.crs == first.crs:
            shapes.append(part.shapes)
            continue
        if not first.crs or not part.crs or {first.crs, part.crs} & {PIXELS, AS_IMAGE}:
            raise BadInput(
                f"'{files[0].name}' is in {crs_name(first.crs)} and '{file.name}' in "
                f"{crs_name(part.crs)}, which cannot be joined. Save both in one coordinate system."
            )
        if problem := crs_problem(part):
            raise BadInput(f"In '{file.name}': {problem}")
        convert = partial(transform_points, source=part.crs, target=first.crs)
        shapes.append(shapely.transform(part.shapes, convert))
    fields = _spelt_alike([part.attributes for part in parts])
    if len({bool(frame.width) for frame in fields}) > 1:
        raise BadInput(f"Of {quoted([f.name for f in files])}, only some give their plots an id.")
    attributes = pl.concat(fields, how="diagonal_relaxed")
    return Plots(np.concatenate(shapes), attributes, first.crs, all(p.crs_assumed for p in parts))


def _spelt_alike(frames: Sequence[pl.DataFrame]) -> list[pl.DataFrame]:
    """With each field in its first spelling, since one program writes `Plot` and another `plot`."""
    spellings: dict[str, str] = {}
    renamed = []
    for frame in frames:
        if len({name.casefold() for name in frame.columns}) == frame.width:
            frame = frame.rename(lambda name: spellings.setdefault(name.casefold(), name))
        renamed.append(frame)
    return renamed


def as_one_geojson(files: Sequence[File], cure: str) -> bytes:
    """Several boundary files joined as GeoJSON.

    Files with no coordinate system are refused, and `cure` ends that message.
    """
    plots = read_all_plots(files)
    if plots.crs is None:
        raise BadInput(f"Boundary files with no coordinate system cannot be sent this way. {cure}")
    fields = plots.attributes
    if not fields.width:
        fields = pl.DataFrame({"plot": range(1, len(plots.shapes) + 1)})
    return write_geojson(fields, plots.shapes, None if plots.crs_assumed else plots.crs)


def plots_info(plots: Plots) -> dict[str, Any]:
    """What is kept beside the file, so that a job can be checked without opening it."""
    return {
        "plots": {
            "count": len(plots.shapes),
            "fields": [column.model_dump() for column in field_schema(plots).columns],
            "crs": plots.crs and crs_name(plots.crs),
            # With no CRS named, the numbers may yet turn out to be a plain frame's pixels.
            "crs_problem": None if plots.crs_assumed else crs_problem(plots),
        }
    }


def field_schema(plots: Plots) -> TableSchema:
    """The plots' fields. Boundary files often hold numbers as text, so such text is marked."""
    schema = describe(plots.attributes)
    for field, cells in zip(schema.columns, plots.attributes, strict=True):
        if field.type == "text":
            numbers = np.count_nonzero(~np.isnan(as_floats(cells)))
            field.meant_as = "number" if numbers == cells.count() else None
    return schema


def plot_ids(plots: Plots, field: str | None) -> pl.Series:
    """Every plot's id as text. With no field, the plots are numbered."""
    if field is None:
        return pl.int_range(1, len(plots.shapes) + 1, eager=True).cast(pl.String).alias("plot")
    ids = id_keys(plots.attributes.get_column(field)).alias("plot")
    if ids.null_count():
        numbers = ", ".join(str(n + 1) for n in ids.is_null().arg_true()[:12])
        raise BadInput(
            f"{ids.null_count()} of {len(ids)} plots have no '{field}' (features {numbers}, "
            "counting from 1). Give each an id, or name another field in 'plot_id'."
        )
    repeated = ids.filter(ids.is_duplicated()).unique(maintain_order=True)
    if len(repeated):
        raise BadInput(
            f"Plot ids must be unique, but {len(repeated)} in '{field}' occur more than once: "
            f"{quoted(repeated.to_list())}. Mend them, or name another field in 'plot_id'."
        )
    return ids


def _read(file: File) -> Plots:
    match plots_format(file):
        case "geojson":
            return read_geojson(file.read(), file.name)
        case "kml":
            return read_kml(file.read(), file.name)
        case "geopackage":
            return read_geopackage(file.read(), file.name)
        case "zip":
            return _read_zip(file)
        case "shp":
            raise BadInput(
                f"'{file.name}' is one part of a shapefile. "
                "Zip the .shp, .shx, .dbf and .prj together, and send the ZIP."
            )
    raise BadInput(
        f"'{file.name}' holds no plot boundaries in a known format. "
        "Send GeoJSON, a zipped shapefile, a GeoPackage, KML or KMZ."
    )


def _read_zip(file: File) -> Plots:
    with open_zip(file) as archive:
        member, *others = boundary_members(archive)
        if others:
            raise BadInput(
                f"'{file.name}' holds several layers, such as '{member}' and '{others[0]}'. "
                "Zip only the one with the plots."
            )
        if member.lower().endswith(".kml"):
            return read_kml(archive.read(member), file.name)
        return read_shapefile(archive, member, file.name)
