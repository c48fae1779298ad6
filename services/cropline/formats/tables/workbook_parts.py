"""What a workbook's XML says and the loader passes over: errors, merged cells, hidden sheets."""

import zipfile
from dataclasses import dataclass
from xml.etree import ElementTree

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.numbers import ambiguous_texts

ERROR_CELL = r'r="[A-Z]+[0-9]+"[^<>]* t="e"[^<>]*>(?:<f[^<]*(?:</f>)?)?<v>#(?:[^N]|N[^/])'
UNCALCULATED_CELL = r'r="[A-Z]+[0-9]+"(?: s="[0-9]+")?><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
MERGED_AREA = r'mergeCell ref="[A-Z]{1,3}[0-9]{1,7}:[A-Z]{1,3}[0-9]{1,7}'
LONG_DECIMAL = r"\.[0-9]{10}|[0-9][eE]-[0-9]"
TEXT_END = r"</(?:\w+:)?t>"
SHARED_STRINGS = "xl/sharedstrings.xml"


@dataclass(frozen=True)
class Sheet:
    name: str
    part: str
    visible: bool


@dataclass(frozen=True)
class SheetDetails:
    """Cells and areas go by their addresses, such as B2 and A2:A5."""

    errors: list[str]
    uncalculated: list[str]
    merged: list[str]
    has_long_decimals: bool
    ambiguous_texts: list[str]


class WorkbookParts:
    def __init__(self, name: str, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {m.filename.replace("\\", "/").lower(): m for m in archive.infolist()}
        if "xl/workbook.xml" not in self._members:
            if "xl/workbook.bin" in self._members:
                kind = "a binary workbook (.xlsb)"
            elif "content.xml" in self._members:
                kind = "an OpenDocument file"
            else:
                kind = "a ZIP archive"
            raise BadInput(f"'{name}' is {kind}, not a table. Send one XLSX or CSV file.")

    def sheets(self) -> list[Sheet]:
        targets = {
            link.get("Id"): link.get("Target", "").lower()
            for link in ElementTree.fromstring(self._read("xl/_rels/workbook.xml.rels"))
            if link.get("Type", "").endswith("/worksheet")
        }
        sheets = []
        for node in ElementTree.fromstring(self._read("xl/workbook.xml")).iterfind(".//{*}sheet"):
            link = next((value for key, value in node.items() if key.endswith("}id")), None)
            if link in targets:
                part = "xl/" + targets[link].removeprefix("/").removeprefix("xl/")
                visible = node.get("state") in (None, "visible")
                sheets.append(Sheet(node.attrib["name"], part, visible))
        if not sheets:
            raise ValueError("it has no sheets")
        return sheets

    def details(self, sheet: Sheet) -> SheetDetails:
        xml = self._searchable(sheet.part)
        ambiguous = ambiguous_texts(xml, ">", TEXT_END)
        if SHARED_STRINGS in self._members:
            ambiguous += ambiguous_texts(self._searchable(SHARED_STRINGS), ">", TEXT_END)
        return SheetDetails(
            errors=_addresses(xml, ERROR_CELL),
            uncalculated=_addresses(xml, UNCALCULATED_CELL),
            merged=_addresses(xml, MERGED_AREA),
            has_long_decimals=xml.str.contains(LONG_DECIMAL)[0],
            ambiguous_texts=ambiguous,
        )

    def _read(self, part: str) -> bytes:
        return self._archive.read(self._members[part])

    def _searchable(self, part: str) -> pl.Series:
        """As one string, which polars searches many times faster than `re` does."""
        return pl.Series([self._read(part).decode("latin-1")])


def _addresses(xml: pl.Series, pattern: str) -> list[str]:
    return [tag.split('"')[1] for tag in xml.str.extract_all(pattern)[0]]
