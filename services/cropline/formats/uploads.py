"""Tell what an uploaded dataset is, and check it with that format's reader."""

from dataclasses import dataclass
from typing import Any, Literal

from cropline.errors import BadInput
from cropline.files import File, MemoryFile
from cropline.formats import archives
from cropline.formats.models import MANIFEST, model_info, read_model
from cropline.formats.plots.recognising import plots_format
from cropline.formats.tables.options import TableOptions
from cropline.formats.tables.reading import read_table
from cropline.formats.tables.stored import TableFile
from cropline.limits import check_limit

DatasetKind = Literal["table", "plots", "model"]


@dataclass(frozen=True)
class InspectedDataset:
    kind: DatasetKind
    info: dict[str, Any]
    parsed: TableFile | None = None  # kept, so that it is parsed only once


def inspect_dataset(
    file: File, options: TableOptions, kind: DatasetKind | None = None
) -> InspectedDataset:
    """Read `file` as `kind`, or as whatever its content shows it to be."""
    if not file.size:
        raise BadInput(f"'{file.name}' is empty. Check that the file was saved, and send it again.")
    check_limit("max_dataset_bytes", file.size, f"Bytes in '{file.name}'")
    if not isinstance(file, MemoryFile):
        file = MemoryFile(file.name, file.read())
    kind = kind or _recognise(file)
    if kind == "model":
        return InspectedDataset("model", model_info(read_model(file)))
    if kind == "plots":
        from cropline.formats.plots.reading import plots_info, read_plots  # loads the geo libraries

        return InspectedDataset("plots", plots_info(read_plots(file)))
    frame, schema = read_table(file, options)
    info = schema.model_dump() | {"options": options.model_dump(exclude_defaults=True)}
    return InspectedDataset("table", info, TableFile("table.parquet", frame))


def _recognise(file: File) -> DatasetKind:
    if file.head(4) in archives.SIGNATURES:
        with archives.open_zip(file) as archive:
            if MANIFEST in archive.namelist():
                return "model"
    return "plots" if plots_format(file) else "table"
