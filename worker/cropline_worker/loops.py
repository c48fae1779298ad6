"""The background threads of a worker's parent process."""

import threading
import time
from collections.abc import Callable

from cropline.errors import Outage
from cropline.logs import log


def repeat(name: str, step: Callable[[], object], seconds: float) -> None:
    """Call `step` for as long as the process lives, whatever it raises."""

    def loop() -> None:
        while True:
            try:
                step()
            except Outage as error:
                log.warning("%s is waiting: %s", name, error.__cause__ or error)
                time.sleep(1)
            except Exception:
                log.exception("%s failed", name)
                time.sleep(1)
            time.sleep(seconds)

    threading.Thread(target=loop, name=name, daemon=True).start()
