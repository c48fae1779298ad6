"""Who a key belongs to, remembered for a moment so that a poll costs one query."""

import asyncio
import time

from cropline.store import keys
from cropline.store.database import Database


class KeyCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: dict[str, tuple[float, keys.Caller]] = {}

    async def by_key(self, key: str) -> keys.Caller | None:
        key_hash, now = keys.hash_key(key), time.monotonic()
        expires, caller = self._known.get(key_hash, (0.0, None))
        if now >= expires:
            caller = await asyncio.to_thread(keys.caller_with_hash, self._database, key_hash)
            if caller:
                self._known[key_hash] = (now + keys.CACHE_SECONDS, caller)
        return caller

    async def by_id(self, key_id: str) -> keys.Caller | None:
        return await asyncio.to_thread(keys.caller_with_id, self._database, key_id)
