"""Runs the API under uvicorn."""

import math
import os
import signal
import socket
import tempfile
from contextlib import suppress

from uvicorn import Config, Server
from uvicorn.supervisors import Multiprocess

from cropline.settings import Settings


def run_api(settings: Settings, listener: socket.socket, processes: int = 1) -> None:
    """Serve until SIGTERM or SIGINT, then let open requests finish."""
    config = Config(
        "cropline_api.app:create_app",
        factory=True,
        workers=processes,
        log_config=None,
        access_log=False,
        server_header=False,
        http="cropline_api.protocol:BoundedProtocol",
        ws="none",
        # Only the scheme in links depends on a proxy's headers, so any proxy may set them.
        forwarded_allow_ips="*",
        timeout_keep_alive=math.ceil(settings.idle_seconds),
        timeout_graceful_shutdown=max(1, round(settings.drain_seconds)),
        timeout_worker_healthcheck=60,
    )
    if processes > 1:
        with tempfile.TemporaryDirectory(prefix="cropline-metrics-") as folder:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
            Multiprocess(config, sockets=[listener]).run()
        return
    # uvicorn raises the signal again once it has stopped, which must not skip our clean-up.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        Server(config).run([listener])
