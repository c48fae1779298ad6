"""Payloads: the pickles that a job's steps hand each other.

A payload is kept in a row, in the column `parcel`. A large one goes to the object store, and its
row holds a pointer. Only workers write payloads, and a stored one is unpickled only if it matches
the checksum in its row, so write access to the store alone cannot run code.
"""

import hashlib
import io
import pickle
from typing import Any

from cropline.errors import LostFile
from cropline.store.object_writer import Destination
from cropline.store.objects import Storage, StoredFile

INLINE_BYTES = 32_000


class Lost(Exception):
    """A payload is gone, as after a restore, or was made by another release's code."""


class _Bulky(StoredFile):
    """Points to a payload that is too large for its row."""


def pack(value: object, destination: Destination) -> bytes:
    content = io.BytesIO()
    _Pickler(content, pickle.HIGHEST_PROTOCOL).dump(value)
    if content.tell() <= INLINE_BYTES:
        return content.getvalue()
    stored = destination.storage.put(destination.new_key(), "parcel", [content.getvalue()])
    return pack(_Bulky(**vars(stored)), destination)


def unpack(payload: bytes, storage: Storage) -> Any:
    value = _Unpickler(payload, storage).load()
    if not isinstance(value, _Bulky):
        return value
    try:
        content = value.read()
    except LostFile as error:
        raise Lost from error
    if hashlib.sha256(content).hexdigest() != value.sha256:
        raise ValueError(f"the stored object {value.key} has been changed")
    return unpack(content, storage)


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: object) -> str | None:
        # Each worker has its own connection, and the store may move between two steps.
        return "storage" if isinstance(value, Storage) else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, storage: Storage) -> None:
        super().__init__(io.BytesIO(content))
        self._storage = storage

    def persistent_load(self, _: Any) -> Storage:
        return self._storage
