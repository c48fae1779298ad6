"""Find out what the files of an upload are, and store the forms in which they are kept.

This reads what strangers send, so the API runs it in a child process. It deletes nothing.
"""

import io
from dataclasses import dataclass, field
from typing import Literal

from cropline.errors import BadInput
from cropline.files import File, MemoryFile
from cropline.formats import archives
from cropline.formats.image_sets import (
    check_images,
    image_format,
    is_image_name,
    is_system_file,
    zipped_images,
)
from cropline.formats.tables.options import TableOptions
from cropline.formats.tables.reading import read_table
from cropline.formats.tables.stored import TableFile
from cropline.formats.tables.weather.stacking import joint_name, stack_weather
from cropline.formats.tables.writing import write_table
from cropline.formats.uploads import DatasetKind, Inspected, inspect_dataset
from cropline.limits import check_limit
from cropline.store.catalogue import ORIGINAL, PARSED, CatalogueEntry
from cropline.store.object_writer import Destination, ObjectWriter
from cropline.store.objects import StoredFile

Kind = DatasetKind | Literal["images"]
Sent = tuple[File, bytes]  # with its first bytes


@dataclass(frozen=True)
class Inspection:
    kind: Kind
    name: str
    entries: list[CatalogueEntry]
    warnings: list[str] = field(default_factory=list)


def inspect_datasets(
    files: list[File], kind: DatasetKind | None, options: TableOptions, destination: Destination
) -> Inspection:
    """Several weather tables, or several boundary files, are kept as one."""
    arrivals = ObjectWriter(destination)
    if len(files) > 1:
        check_limit("max_dataset_bytes", sum(file.size for file in files), "Bytes in these files")
    if len(files) > 1 and kind == "table":
        frame, schema = stack_weather([(file.name, *read_table(file, options)) for file in files])
        name = joint_name([file.name for file in files])
        original: File = arrivals.add(name, io.BytesIO(write_table(frame, "csv"))).stored()
        found = Inspected("table", schema.model_dump(), TableFile("table.parquet", frame))
    else:
        original = _joined_boundaries(files, arrivals) if len(files) > 1 else files[0]
        found = inspect_dataset(original, options, kind)
    entries = [CatalogueEntry(ORIGINAL, _stored(original, arrivals), found.info)]
    if found.parsed:
        # Under the name that its sender knows, for messages.
        entries.append(
            CatalogueEntry(
                PARSED, _stored(MemoryFile(original.name, found.parsed.content), arrivals)
            )
        )
    return Inspection(found.kind, original.name, entries)


def is_zip(sent: Sent) -> bool:
    return sent[1][:4] in archives.SIGNATURES


def inspect_images(sent: list[Sent], destination: Destination) -> Inspection:
    stray = [file.name for file, _ in sent if is_system_file(file.name)]
    images = [each for each in sent if not is_zip(each) and not is_system_file(each[0].name)]
    for file, head in images:
        if not image_format(head) and not is_image_name(file.name):
            raise BadInput(f"'{file.name}' is not a PNG, JPEG or TIFF image, nor a ZIP of them.")
    arrivals = ObjectWriter(destination)
    skipped = stray + _unpack([each[0] for each in sent if is_zip(each)], len(images), arrivals)
    images += arrivals.stored()
    warnings = check_images([(file.name, head) for file, head in images], skipped)
    entries = [
        CatalogueEntry(
            ORIGINAL, _stored(file, arrivals), None if image_format(head) else {"damaged": True}
        )
        for file, head in images
    ]
    name = next(file.name for file, _ in sent if file.name not in stray)
    return Inspection("images", name, entries, warnings)


def _stored(file: File, arrivals: ObjectWriter) -> StoredFile:
    if isinstance(file, StoredFile):
        return file
    return arrivals.add(file.name, file.open()).stored()


def _joined_boundaries(files: list[File], arrivals: ObjectWriter) -> StoredFile:
    from cropline.formats.plots.reading import as_one_geojson  # loads the geo libraries

    cure = "Upload each to /datasets, and give the list of their ids."
    content = as_one_geojson(files, cure)
    stem = files[0].name.rpartition(".")[0] or files[0].name
    return arrivals.add(f"{stem} and {len(files) - 1} more.geojson", io.BytesIO(content)).stored()


def _unpack(zips: list[File], count: int, arrivals: ObjectWriter) -> list[str]:
    """Add the ZIPs' images to the `count` that came alone, and name their other files."""
    size, skipped = 0, []
    for file in zips:
        with archives.open_zip(file, "max_unpacked_bytes") as archive:
            members, others = zipped_images(archive, file.name)
            skipped += others
            count, size = count + len(members), size + sum(m.file_size for _, m in members)
            check_limit("max_files", count, "Images in this request")
            check_limit("max_unpacked_bytes", size, "Unpacked bytes in this request")
            for name, member in members:
                with archive.open(member) as stream:
                    arrivals.add(name, stream)
    return skipped
