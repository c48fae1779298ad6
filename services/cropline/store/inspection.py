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
from cropline.formats.uploads import DatasetKind, InspectedDataset, inspect_dataset
from cropline.limits import check_limit
from cropline.store.catalogue import ORIGINAL, PARSED, CatalogueEntry
from cropline.store.object_writer import Destination, ObjectWriter
from cropline.store.objects import StoredFile

Kind = DatasetKind | Literal["images"]
FileWithHead = tuple[File, bytes]  # a file and its first bytes, which tell its format


@dataclass(frozen=True)
class InspectedUpload:
    kind: Kind
    name: str
    entries: list[CatalogueEntry]
    warnings: list[str] = field(default_factory=list)


def inspect_datasets(
    files: list[File], kind: DatasetKind | None, options: TableOptions, destination: Destination
) -> InspectedUpload:
    """Read a table, boundaries or a model. Several files of weather or boundaries become one."""
    writer = ObjectWriter(destination)
    if len(files) > 1:
        check_limit("max_dataset_bytes", sum(file.size for file in files), "Bytes in these files")
    if len(files) > 1 and kind == "table":
        frame, schema = stack_weather([(file.name, *read_table(file, options)) for file in files])
        name = joint_name([file.name for file in files])
        original: File = writer.add(name, io.BytesIO(write_table(frame, "csv"))).stored()
        found = InspectedDataset("table", schema.model_dump(), TableFile("table.parquet", frame))
    else:
        original = _joined_boundaries(files, writer) if len(files) > 1 else files[0]
        found = inspect_dataset(original, options, kind)
    entries = [CatalogueEntry(ORIGINAL, _stored(original, writer), found.info)]
    if found.parsed:
        # Under the name that its sender knows, for messages.
        parsed = MemoryFile(original.name, found.parsed.content)
        entries.append(CatalogueEntry(PARSED, _stored(parsed, writer)))
    return InspectedUpload(found.kind, original.name, entries)


def is_zip(head: bytes) -> bool:
    return head.startswith(archives.SIGNATURES)


def inspect_images(sent: list[FileWithHead], destination: Destination) -> InspectedUpload:
    """Check the images that were sent, and unpack those in ZIPs."""
    system_files = [file.name for file, _ in sent if is_system_file(file.name)]
    zips = [file for file, head in sent if is_zip(head)]
    images = [
        (file, head) for file, head in sent if not is_zip(head) and not is_system_file(file.name)
    ]
    for file, head in images:
        if not image_format(head) and not is_image_name(file.name):
            raise BadInput(f"'{file.name}' is not a PNG, JPEG or TIFF image, nor a ZIP of them.")
    writer = ObjectWriter(destination)
    skipped = system_files + _unpack(zips, len(images), writer)
    images += writer.stored()
    warnings = check_images([(file.name, head) for file, head in images], skipped)
    entries = []
    for file, head in images:
        info = None if image_format(head) else {"damaged": True}
        entries.append(CatalogueEntry(ORIGINAL, _stored(file, writer), info))
    name = next(file.name for file, _ in sent if file.name not in system_files)
    return InspectedUpload("images", name, entries, warnings)


def _stored(file: File, writer: ObjectWriter) -> StoredFile:
    if isinstance(file, StoredFile):
        return file
    return writer.add(file.name, file.open()).stored()


def _joined_boundaries(files: list[File], writer: ObjectWriter) -> StoredFile:
    from cropline.formats.plots.reading import as_one_geojson  # loads the geo libraries

    cure = "Upload each to /datasets, and give the list of their ids."
    content = as_one_geojson(files, cure)
    stem = files[0].name.rpartition(".")[0] or files[0].name
    return writer.add(f"{stem} and {len(files) - 1} more.geojson", io.BytesIO(content)).stored()


def _unpack(zips: list[File], count: int, writer: ObjectWriter) -> list[str]:
    """Write the ZIPs' images, and return their other files' names. `count` images came unpacked."""
    size, skipped = 0, []
    for file in zips:
        with archives.open_zip(file, "max_unpacked_bytes") as archive:
            members, others = zipped_images(archive, file.name)
            skipped += others
            count += len(members)
            size += sum(member.file_size for _, member in members)
            check_limit("max_files", count, "Images in this request")
            check_limit("max_unpacked_bytes", size, "Unpacked bytes in this request")
            for name, member in members:
                with archive.open(member) as stream:
                    writer.add(name, stream)
    return skipped
