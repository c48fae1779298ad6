"""KML placemarks with polygons. Links and entities are never followed."""

import io
import re
from typing import Any
from xml.etree import ElementTree

import shapely

from cropline.errors import BadInput
from cropline.formats.plots.features import plots_from
from cropline.limits import check_limit, limits
from cropline.methods.plots.coordinates import LONGITUDE_LATITUDE
from cropline.methods.plots.placing import Plots

NUMBER_FIELDS: dict[str, type] = dict.fromkeys(("int", "uint", "short", "ushort"), int) | {
    "float": float,
    "double": float,
}


def read_kml(content: bytes, name: str) -> Plots:
    count = min(content.count(b"</Placemark>"), content.count(b"</Polygon>"))
    check_limit("max_plots", count, f"Plots in '{name}'")  # before the slow part
    shapes, records, types = [], [], {}
    try:
        for _, element in ElementTree.iterparse(io.BytesIO(content)):
            element.tag = element.tag.rpartition("}")[2]
            if element.tag == "SimpleField" and element.get("type") in NUMBER_FIELDS:
                types[element.get("name", "")] = NUMBER_FIELDS[element.attrib["type"]]
            elif element.tag == "Placemark":
                # Pins that label the plots are placemarks too.
                if polygons := list(element.iter("Polygon")):
                    shapes.append(_shape(polygons))
                    records.append(_record(element, types))
                element.clear()
                if len(shapes) > limits().max_plots:  # tags with a prefix were not counted
                    break
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise BadInput(f"'{name}' is not valid KML ({error}). Export it again.") from None
    return plots_from(name, shapes, records, LONGITUDE_LATITUDE, crs_assumed=True)


def _shape(polygons: list[ElementTree.Element]) -> shapely.Geometry | None:
    try:
        parts = [
            shapely.Polygon(_rings(polygon, "outer")[0], _rings(polygon, "inner"))
            for polygon in polygons
        ]
    except (ValueError, IndexError, shapely.GEOSException):
        return None
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)


def _rings(polygon: ElementTree.Element, side: str) -> list[list[list[float]]]:
    """The x and y of the points of a polygon's "outer" or "inner" rings."""
    rings = []
    for ring in polygon.findall(f"{side}BoundaryIs/LinearRing/coordinates"):
        # Points are separated by spaces, but some writers also put spaces around the commas.
        text = re.sub(" ?, ?", ",", " ".join((ring.text or "").split()))
        rings.append([[float(n) for n in point.split(",")[:2]] for point in text.split()])
    return rings


def _record(placemark: ElementTree.Element, types: dict[str, type]) -> dict[str, Any]:
    texts = {tag: placemark.findtext(tag) for tag in ("name", "description")}
    texts |= {data.get("name", ""): data.findtext("value") for data in placemark.iter("Data")}
    texts |= {data.get("name", ""): data.text for data in placemark.iter("SimpleData")}
    record: dict[str, Any] = {}
    for field, text in texts.items():
        if text and text.strip():
            try:
                record[field] = types.get(field, str)(text.strip())
            except ValueError:
                record[field] = text.strip()
    return record
