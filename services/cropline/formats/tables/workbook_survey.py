"""Measure a sheet before it is loaded, and note what the loader would pass over in silence.

The loader allocates the whole rectangle between the outermost cells and a copy of every shared
string, and it aborts the interpreter if it cannot. Two cells in a tiny file are enough for that.
"""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.parsers import expat

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.cells import check_density, check_size
from cropline.formats.tables.numbers import typed_doubts
from cropline.limits import check_limit, limits

BLOCK_BYTES = 4_000_000
INDEX_BYTES = 20_000_000  # the list of sheets, which is parsed whole
ANY_CELL = r"[<:]c[ \t\r\n/>]"
ATTRIBUTES = r'(?: (?:s|t|cm|vm|ph)="[0-9A-Za-z]*")*'
# As Excel and nearly every library writes it.
USUAL_CELL = rf'<c r="[A-Z]{{1,3}}[0-9]{{1,7}}"{ATTRIBUTES} ?/?>(?:</c>)?'
ERROR_CELL = r'r="[A-Z]+[0-9]+"[^<>]* t="e"[^<>]*>(?:<f[^<]*(?:</f>)?)?<v>#(?:[^N]|N[^/])'
UNCALCULATED_CELL = r'r="[A-Z]+[0-9]+"(?: s="[0-9]+")?><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
TEXT_END = r"</(?:\w+:)?t>"
STRINGS = "xl/sharedstrings.xml"
LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


@dataclass(frozen=True)
class Sheet:
    name: str
    part: str
    visible: bool


@dataclass
class Survey:
    """Rows and columns count from 1, and only cells with content count."""

    rows: int = 0
    columns: int = 0
    cells: int = 0
    first_row: int = 2**31
    first_column: int = 2**31
    has_long_decimals: bool = False
    errors: list[str] = field(default_factory=list)
    uncalculated: list[str] = field(default_factory=list)
    merged: list[str] = field(default_factory=list)
    typed_doubts: list[str] = field(default_factory=list)

    def include(self, row: int, column: int) -> None:
        self.rows, self.first_row = max(self.rows, row), min(self.first_row, row)
        self.columns, self.first_column = max(self.columns, column), min(self.first_column, column)


def position(reference: str) -> tuple[int, int]:
    """The row and column of "AB12"."""
    letters = reference.upper().rstrip("0123456789")
    column = sum((LETTERS.index(c) + 1) * 26**n for n, c in enumerate(reversed(letters[:8])))
    return int(reference[len(letters) :]), column


class Surveyor:
    def __init__(self, name: str, archive: zipfile.ZipFile) -> None:
        self.name = name
        self.archive = archive
        self.parts = {m.filename.replace("\\", "/").lower(): m for m in archive.infolist()}
        if "xl/workbook.xml" not in self.parts:
            kind = "an OpenDocument file" if "content.xml" in self.parts else "a ZIP archive"
            kind = "a binary workbook (.xlsb)" if "xl/workbook.bin" in self.parts else kind
            raise BadInput(f"'{name}' is {kind}, not a table. Send one XLSX or CSV file.")
        if len(self.parts) < len(archive.infolist()):
            raise ValueError("two parts have the same name")
        self.sheets = self._sheets()
        self.string_sizes, self.shared_doubts = self._shared_strings()

    def survey(self, sheet: Sheet) -> Survey:
        survey, usual, strings = Survey(typed_doubts=[*self.shared_doubts]), True, 0
        for xml in self._blocks(sheet.part, b"<row"):
            tags = _found(xml, USUAL_CELL)
            usual = usual and len(tags) == xml.str.count_matches(ANY_CELL)[0]
            _include(survey, tags)
            check_size(self.name, survey.rows, survey.columns)
            strings += xml.str.count_matches(r"""["']s["']""")[0]
            survey.has_long_decimals |= xml.str.contains(r"\.[0-9]{10}|[0-9][eE]-[0-9]")[0]
            for cells, pattern in (
                (survey.errors, ERROR_CELL),
                (survey.uncalculated, UNCALCULATED_CELL),
            ):
                cells += [tag.split('"')[1] for tag in _found(xml, pattern).head(5)]
            survey.typed_doubts += typed_doubts(xml, ">", TEXT_END)
            merges = _found(xml, r'mergeCell ref="[A-Z]+[0-9]+:[A-Z]+[0-9]+')
            survey.merged += [tag.partition('"')[2] for tag in merges]
        if not usual:
            self._walk(sheet, survey)
        check_density(self.name, survey.rows, survey.columns, survey.cells)
        if strings * self.string_sizes.to_numpy().max(initial=0) > limits().max_dataset_bytes:
            self._check_text_bytes(sheet)
        return survey

    def _sheets(self) -> list[Sheet]:
        targets = {
            link.get("Id"): link.get("Target", "").lower()
            for link in self._tree("xl/_rels/workbook.xml.rels")
            if link.get("Type", "").endswith("/worksheet")
        }
        sheets = []
        for node in self._tree("xl/workbook.xml").iterfind(".//{*}sheet"):
            link = next((value for key, value in node.items() if key.endswith("}id")), None)
            if link in targets:
                part = "xl/" + targets[link].removeprefix("/").removeprefix("xl/")
                sheets.append(
                    Sheet(node.attrib["name"], part, node.get("state") in (None, "visible"))
                )
        if not 0 < len(sheets) == len({s.name for s in sheets}) == len({s.part for s in sheets}):
            raise ValueError("no sheets, or the same one twice")
        return sheets

    def _tree(self, part: str) -> ElementTree.Element:
        if self.parts[part].file_size > INDEX_BYTES:
            raise ValueError("its list of sheets is too long")
        return ElementTree.fromstring(self.archive.read(self.parts[part]))

    def _blocks(self, part: str, boundary: bytes) -> Iterator[pl.Series]:
        """The XML in pieces that end before a tag, each as one string for polars to search."""
        rest = b""
        with self.archive.open(self.parts[part]) as stream:
            while block := stream.read(BLOCK_BYTES):
                block = rest + block
                cut = max(block.rfind(boundary), 0) or block.rfind(b"<")
                if cut < 0 or len(block) - cut > 10 * BLOCK_BYTES:
                    raise ValueError("a cell without end")
                cut = len(block) if len(block) < BLOCK_BYTES else cut
                yield pl.Series([block[:cut].decode("latin-1")])
                rest = block[cut:]
        if rest:
            yield pl.Series([rest.decode("latin-1")])

    def _shared_strings(self) -> tuple[pl.Series, list[str]]:
        sizes, doubts = [pl.Series([], dtype=pl.Int64)], []
        if STRINGS in self.parts:
            for xml in self._blocks(STRINGS, b"<si"):
                for claim in _found(xml, r"""uniqueCount\s*=\s*["'][0-9]+""").head(5):
                    count = int(re.split("[\"']", claim)[1])
                    check_limit("max_table_cells", count, f"Text cells in '{self.name}'")
                    if count > self.parts[STRINGS].file_size:
                        raise ValueError("it claims more text cells than it has")
                items = _found(xml, r"(?s)<(?:\w+:)?si(?:\s*/>|[\s>].*?</(?:\w+:)?si\s*>)")
                sizes.append(items.str.len_chars().cast(pl.Int64))
                doubts += typed_doubts(xml, ">", TEXT_END)
        return pl.concat(sizes), doubts

    def _check_text_bytes(self, sheet: Sheet) -> None:
        total = 0
        for xml in self._blocks(sheet.part, b"<row"):
            uses = _found(xml, r"""["']s["'][^<>]*>\s*<(?:\w+:)?v>\s*[0-9]+""")
            indices = uses.str.extract(r"([0-9]+)$").cast(pl.Int64, strict=False)
            total += int(self.string_sizes.gather(indices, null_on_oob=True).sum())
            check_limit("max_dataset_bytes", total, f"Bytes of text in '{self.name}'")

    def _walk(self, sheet: Sheet, survey: Survey) -> None:
        """Any valid XML, more slowly: some writers leave out the cells' addresses."""
        row, column = 1, 0

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal row, column
            match tag.rpartition(":")[2]:
                case "row":
                    row = int(attributes.get("r", row))
                case "c":
                    column += 1
                    cell[:] = position(attributes["r"]) if "r" in attributes else (row, column)
                    column = cell[1]
                case "v" | "is":
                    survey.include(*cell)
                    survey.cells += 1
                    check_size(self.name, survey.rows, survey.columns)

        def end(tag: str) -> None:
            nonlocal row, column
            if tag.rpartition(":")[2] == "row":
                row, column = row + 1, 0

        cell = [1, 1]
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = start, end
        with self.archive.open(self.parts[sheet.part]) as stream:
            parser.ParseFile(stream)


def _found(xml: pl.Series, pattern: str) -> pl.Series:
    return xml.str.extract_all(pattern)[0]


def _include(survey: Survey, tags: pl.Series) -> None:
    tag = pl.first()
    address = (
        tag.filter(~tag.str.ends_with("/>") & ~tag.str.ends_with("</c>"))
        .str.slice(6)
        .str.split_exact('"', 1)
        .struct[0]
    )
    addresses = tags.to_frame().select(address).to_series()
    survey.cells += len(addresses)
    if len(addresses):
        rows = addresses.str.strip_chars_start(LETTERS).cast(pl.Int32).to_numpy()
        columns = [
            position(f"{c}1")[1] for c in addresses.str.strip_chars_end("0123456789").unique()
        ]
        survey.include(int(rows.min()), min(columns))
        survey.include(int(rows.max()), max(columns))
