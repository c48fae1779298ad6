import sqlite3
from contextlib import closing

import pytest
from kombu import Connection

from cropline_worker.sqlite_transport import broker_url


def test_a_failed_look_at_the_queue_is_an_error_that_celery_reconnects_after(tmp_path):
    file = tmp_path / "broker.db"
    with Connection(broker_url(file)) as connection:
        channel = connection.default_channel
        assert channel.basic_get("jobs") is None
        with closing(sqlite3.connect(file)) as other:
            other.execute("DROP TABLE kombu_message")
        with pytest.raises(connection.connection_errors, match="no such table"):
            channel.basic_get("jobs")
