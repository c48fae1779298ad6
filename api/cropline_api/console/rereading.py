"""Read an uploaded table again, with other options."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection

from cropline.errors import BadInput, Conflict, NotFound
from cropline.files import JoinedFile
from cropline.formats.tables.options import TableOptions
from cropline.jobs.references import upload_named_by
from cropline.methods.preparation.column_names import name_key
from cropline.processes.binding import checked_options
from cropline.store import uploads
from cropline.store.incoming_upload import IncomingUpload
from cropline_api.inspections import inspect_upload
from cropline_api.state import Service


async def read_again(
    service: Service, tenant_id: str, upload_id: str, options: TableOptions
) -> str:
    """The id of the new reading, since an id must always mean the same values.

    It takes the place of the old one in lists, unless it is of another sheet.
    """
    storage = service.backend.storage
    upload, original = await service.read(uploads.with_original, storage, tenant_id, upload_id)
    if upload.kind != "table" or not original.info:
        raise BadInput(f"'{upload.name}' is not a table, so there is no other way to read it.")
    if same := await service.read(uploads.find_reading, upload, original.file, options):
        return same
    sheet = original.info["read_as"].get("sheet")
    incoming = IncomingUpload(storage, tenant_id, "table")

    def record(connection: Connection) -> None:
        uploads.create(connection, incoming)
        new_sheet = (incoming.entries[0].info or {})["read_as"].get("sheet")
        if name_key(new_sheet or "") == name_key(sheet or ""):
            uploads.replace(connection, tenant_id, upload_id, incoming.id)

    try:
        copy = JoinedFile(original.file.name, [original.file])
        await inspect_upload(service, incoming, options, [(copy, b"")])
        await service.write(record)
    except (BadInput, Conflict, NotFound):
        await service.in_thread(incoming.abandon)
        raise
    return incoming.id


async def with_more_options(
    service: Service, tenant_id: str, upload_id: str, more: Mapping[str, Any]
) -> str:
    """As `read_again`, keeping the options that the table has. Another sheet starts with none."""
    storage = service.backend.storage
    _, original = await service.read(uploads.with_original, storage, tenant_id, upload_id)
    options = {} if "sheet" in more else dict((original.info or {}).get("options", {}))
    for name, value in more.items():
        had = options.get(name)
        options[name] = (
            [*had, *value] if isinstance(had, list) and isinstance(value, list) else value
        )
    return await read_again(service, tenant_id, upload_id, checked_options(options))


async def answered(
    service: Service, tenant_id: str, inputs: Mapping[str, Any], answer: Mapping[str, Any]
) -> dict[str, Any]:
    """The inputs that an answer sets. For `left.sheet`, that is a new reading in `left`."""
    changes = {name: value for name, value in answer.items() if "." not in name}
    for name in answer.keys() - changes.keys():
        table, _, option = name.partition(".")
        if not (upload_id := upload_named_by(changes.get(table) or inputs.get(table))):
            raise BadInput(f"'{table}' is not one uploaded table, so it cannot be read again.")
        more = {option: answer[name]}
        changes[table] = await with_more_options(service, tenant_id, upload_id, more)
    return changes
