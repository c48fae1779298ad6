"""SQLite or Postgres behind one small interface."""

import os
import socket
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from pydantic_core import to_json
from sqlalchemy import (
    Connection,
    Double,
    Row,
    Select,
    Table,
    create_engine,
    event,
    exc,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from cropline.errors import Outage
from cropline.store.watchdog import PROBE_SECONDS, Watchdog

Record = Row[*tuple[Any, ...]]
Query = Select[*tuple[Any, ...]]

POSTGRES_CONNECTION = {
    "connect_timeout": PROBE_SECONDS,
    "tcp_user_timeout": 15_000,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
}
POSTGRES_SESSION = (
    # A frozen process must not keep its row locks.
    "SET idle_in_transaction_session_timeout = '10s'; "
    # The queue tables are near empty when measured and full soon after; a scan planned for the
    # empty table would make a backlog cost its square.
    "SET enable_seqscan = off; SET jit = off; "
    "SET synchronous_commit = off"  # transactions turn it on again
)
POSTGRES_BEGIN = ["BEGIN; SET LOCAL synchronous_commit TO DEFAULT"]
# SQLite cannot wait for the write lock once a transaction has read.
SQLITE_BEGIN = ["PRAGMA synchronous = FULL", "BEGIN IMMEDIATE"]
SQLITE_NO_SYNC = "PRAGMA synchronous = NORMAL"
READ_ONLY = "25006"  # the SQLSTATE of a write that Postgres refuses
UNAVAILABLE = "The database cannot be used now. Try again shortly."


class _Now(FunctionElement[float]):
    type = Double()
    inherit_cache = True


@compiles(_Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(_Now, "postgresql")
def _postgres_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


NOW = _Now()  # one clock for all machines


class Database:
    def __init__(self, url: str) -> None:
        address = make_url(url)
        self.is_sqlite = address.get_backend_name() == "sqlite"
        self.engine = create_engine(
            address if self.is_sqlite else address.set(drivername="postgresql+psycopg"),
            isolation_level="AUTOCOMMIT",
            connect_args={"timeout": 30} if self.is_sqlite else POSTGRES_CONNECTION,
            pool_size=16,
            max_overflow=0,
            pool_use_lifo=True,
            pool_reset_on_return=None,
            hide_parameters=True,
            json_serializer=lambda value: to_json(value, inf_nan_mode="null").decode(),
        )
        event.listen(self.engine, "connect", _set_up_sqlite if self.is_sqlite else _set_up_postgres)
        self._watchdog = Watchdog(self._connect_anew, UNAVAILABLE)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """Each statement commits by itself, without waiting for the disk.

        A crash of the database may undo the last moment's writes. That suits claims, leases and
        progress, which are made again; anything promised to a user needs a `transaction`.
        """
        in_use: list[Connection] = []  # empty while connecting, which has a time limit of its own
        interrupt = partial(_interrupt, in_use)
        if not self.is_sqlite:
            self._watchdog.begin(interrupt)
        try:
            with self.engine.connect() as connection:
                in_use.append(connection)
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            if isinstance(error, exc.DBAPIError) and _is_read_only(error):
                # A session may stay read-only when the server no longer is, or has been replaced.
                self.engine.dispose()
                raise Outage("The database is read-only for now. Try again shortly.") from error
            transient = exc.OperationalError | exc.InterfaceError | exc.TimeoutError
            if isinstance(error, transient) or error.connection_invalidated:
                raise Outage(UNAVAILABLE) from error
            raise
        finally:
            self._watchdog.end(interrupt)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """All or nothing, and on disk when it ends. Lock a job's row before its tasks' rows."""
        with self.connect() as connection:
            try:
                for statement in SQLITE_BEGIN if self.is_sqlite else POSTGRES_BEGIN:
                    connection.exec_driver_sql(statement)
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                with suppress(exc.SQLAlchemyError):  # the failure may have ended it already
                    connection.exec_driver_sql("ROLLBACK")
                raise
            if self.is_sqlite:
                connection.exec_driver_sql(SQLITE_NO_SYNC)

    def _connect_anew(self) -> None:
        arguments, options = self.engine.dialect.create_connect_args(self.engine.url)
        self.engine.dialect.connect(*arguments, **{**options, **POSTGRES_CONNECTION}).close()


def advisory_lock(connection: Connection, name: str) -> None:
    """Hold the lock of this name until the transaction ends. SQLite's write lock does as much."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


def require_writable(connection: Connection) -> None:
    """Raise `Outage` if Postgres is read-only: it then refuses even a write of no rows."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("DELETE FROM chores WHERE false")


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes ON CONFLICT clauses."""
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)


def _is_read_only(error: exc.DBAPIError) -> bool:
    return getattr(error.orig, "sqlstate", None) == READ_ONLY


def _interrupt(in_use: list[Connection]) -> None:
    """Shut the connection's socket, from any thread, so that the statement under way fails."""
    for connection in in_use:
        driver: Any = connection.connection.driver_connection
        with socket.socket(fileno=os.dup(driver.fileno())) as duplicate:
            duplicate.shutdown(socket.SHUT_RDWR)


def _set_up_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute(SQLITE_NO_SYNC)


def _set_up_postgres(connection: Any, _: object) -> None:
    connection.execute(POSTGRES_SESSION)
