"""Have an upload's files checked, in a child process wherever that means reading them."""

from functools import partial

from cropline.formats.tables.options import TableOptions
from cropline.store.inspection import Sent, inspect_datasets, inspect_images, is_zip
from cropline.store.intake import Intake
from cropline.store.objects import StoredFile
from cropline_api.state import Service


async def inspect_upload(
    service: Service, intake: Intake, options: TableOptions, sent: list[Sent] | None = None
) -> None:
    """Fills in the intake. `sent` is for files that did not come through its own arrivals."""
    sent = sent or [*await service.in_thread(intake.arrivals.stored)]
    name, size = sent[0][0].name, sum(file.size for file, _ in sent)
    if intake.kind != "images":
        files = [file for file, _ in sent]
        inspect = partial(inspect_datasets, files, intake.kind, options, intake.destination)
        found = await service.children.run(inspect, name, size)
    elif any(is_zip(each) or not isinstance(each[0], StoredFile) for each in sent):
        inspect = partial(inspect_images, sent, intake.destination)
        found = await service.children.run(inspect, name, size, only_copies=True)
    else:
        found = inspect_images(sent, intake.destination)
    if unwanted := intake.accept(found):
        await service.in_thread(intake.storage.delete, unwanted)
