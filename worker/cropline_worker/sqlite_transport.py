"""kombu's SQLAlchemy transport, adapted for use as the embedded broker.

The stock one polls once a second and keeps delivered rows. It also has no event loop, so Celery
gives it a pool whose children share one lock, which stays locked if its holder is killed.
"""

import json
import sqlite3
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import TRANSPORT_ALIASES
from kombu.transport import sqlalchemy as stock
from sqlalchemy import Connection, Engine, create_engine, event

POLL_SECONDS = 0.01
TAKE = "DELETE FROM kombu_message WHERE id = ? RETURNING payload"
PEEK = "SELECT min(id) FROM kombu_message"
PUT = "INSERT INTO kombu_message (payload, visible, version) VALUES (?, 1, 1)"


class Channel(stock.Channel):
    """Holds one queue, whatever its name."""

    def _engine_from_config(self) -> Engine:
        engine = create_engine(self.connection.client.hostname, connect_args={"timeout": 30})
        # Losing messages is safe, since the jobs' own database is the truth.
        pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF"
        event.listen(engine, "connect", lambda connection, _: connection.executescript(pragmas))
        return engine

    @cached_property
    def _connection(self) -> Connection:
        return self._open()[0].connect().execution_options(isolation_level="AUTOCOMMIT")

    def _value_of(self, statement: str, *parameters: object) -> Any:
        """The driver's own call, since SQLAlchemy's takes most of an idle worker's time."""
        driver = self._connection.connection.driver_connection
        rows = driver.execute(statement, parameters).fetchall()  # type: ignore[union-attr]
        return rows[0][0] if rows else None

    def _put(self, queue: str, message: Any, **_: Any) -> None:  # type: ignore[override]
        self._connection.exec_driver_sql(PUT, (json.dumps(message),))

    def _get(self, queue: str, timeout: object = None) -> Any:
        # Looking first keeps an idle worker from taking the write lock.
        oldest = self._value_of(PEEK)
        payload = oldest and self._value_of(TAKE, oldest)
        if not payload:
            raise Empty
        return json.loads(payload)


class SqliteTransport(stock.Transport):
    Channel = Channel
    cycle: Any
    implements = stock.Transport.implements.extend(asynchronous=True)
    # Celery reconnects after these. The driver's own calls raise its error, and not SQLAlchemy's.
    connection_errors: Any = (*stock.Transport.connection_errors, sqlite3.OperationalError)

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        def poll() -> None:
            with suppress(Empty):
                while True:
                    self.cycle.get(self._deliver)

        # The loop ticks when a slot comes free, and the timer makes it tick while nothing happens.
        loop.on_tick.add(poll)
        loop.call_repeatedly(POLL_SECONDS, lambda: None)


def broker_url(file: Path) -> str:
    TRANSPORT_ALIASES["embedded"] = f"{__name__}:SqliteTransport"
    return f"embedded+sqlite:///{file}"
