"""One upload on its way in: its files are in the object store, and no row names them yet."""

from dataclasses import dataclass, field

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.store.catalogue import CatalogueEntry
from cropline.store.inspection import InspectedUpload, Kind
from cropline.store.object_writer import Destination, ObjectWriter
from cropline.store.objects import Storage, StoredFile
from cropline.store.schema import new_id


@dataclass
class IncomingUpload:
    storage: Storage
    tenant_id: str
    kind: Kind | None  # None for a dataset of any kind
    takes_several: bool = False  # boundary files, or tables of weather
    id: str = field(default_factory=new_id)
    entries: list[CatalogueEntry] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    name: str = ""

    def __post_init__(self) -> None:
        self.destination = Destination(self.storage, self.tenant_id, "uploads", self.id)
        self.writer = ObjectWriter(self.destination)

    def expect(self, name: str) -> ObjectWriter:
        """Check that one more file may come, and return the writer to add it to."""
        if self.name and self.kind != "images" and not self.takes_several:
            raise BadInput(f"A dataset is one file, and '{self.name}' came with another.")
        check_limit("max_files", len(self.writer) + 1, "Files in this request")
        self.name = self.name or name
        return self.writer

    def accept(self, found: InspectedUpload) -> list[str]:
        """Take on what the inspection found. Returns the keys of files not kept, such as ZIPs."""
        self.kind, self.name = found.kind, found.name
        self.entries, self.warnings = found.entries, found.warnings
        kept = {entry.file.key for entry in self.entries if isinstance(entry.file, StoredFile)}
        return [file.key for file, _ in self.writer.stored() if file.key not in kept]

    def abandon(self) -> None:
        """Delete whatever was written for this upload."""
        self.writer.wait()
        self.destination.delete_written()
