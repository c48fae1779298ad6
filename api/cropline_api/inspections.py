"""Have an upload's files checked, in a child process wherever that means reading them."""

from functools import partial

from cropline.formats.tables.options import TableOptions
from cropline.store.incoming_upload import IncomingUpload
from cropline.store.inspection import FileWithHead, inspect_datasets, inspect_images, is_zip
from cropline.store.objects import StoredFile
from cropline_api.state import Service


async def inspect_upload(
    service: Service,
    incoming: IncomingUpload,
    options: TableOptions,
    sent: list[FileWithHead] | None = None,
) -> None:
    """Check the upload's files, and fill in its kind, name and entries.

    `sent` is for files that did not come through its own writer, as a resumable upload's did not.
    """
    sent = sent or [*await service.in_thread(incoming.writer.stored)]
    files = [file for file, _ in sent]
    name, size = files[0].name, sum(file.size for file in files)
    if incoming.kind != "images":
        inspect = partial(inspect_datasets, files, incoming.kind, options, incoming.destination)
        found = await service.children.run(inspect, name, size)
    elif any(is_zip(head) or not isinstance(file, StoredFile) for file, head in sent):
        inspect = partial(inspect_images, sent, incoming.destination)
        found = await service.children.run(inspect, name, size, only_copies=True)
    else:
        found = inspect_images(sent, incoming.destination)
    if unwanted := incoming.accept(found):
        await service.in_thread(incoming.storage.delete, unwanted)
