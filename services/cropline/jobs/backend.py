"""The database, the object store and the broker, as every API process and worker has them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cropline.settings import Settings
from cropline.store.database import Database, Record
from cropline.store.objects import Storage

# Puts tasks on the queues of their releases, given rows of `id` and `release`. It may fail in
# silence: the sweeper publishes forgotten rows again.
Publish = Callable[[Sequence[Record]], None]


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    storage: Storage
    publish: Publish

    @classmethod
    def open(cls, settings: Settings, publish: Publish) -> "Backend":
        settings.make_data_dir()
        return cls(settings, Database(settings.database), Storage(settings.storage), publish)
