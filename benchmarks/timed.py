"""Time pickled calls in a new interpreter, perhaps a peer's: `python -m benchmarks.timed FILE`.

Prints the seconds of each and stays until its input closes, so that its memory can be read.
"""

import pickle
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path


def run_process(process_id: str, inputs: dict, outputs=None) -> None:
    import cropline  # here, so that a first call pays for it

    cropline.run(process_id, outputs=outputs, **inputs)


if __name__ == "__main__":
    calls = pickle.loads(Path(sys.argv[1]).read_bytes())
    seconds = []
    with redirect_stdout(sys.stderr):
        for call in calls:
            began = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - began)
    print(*seconds, flush=True)
    sys.stdin.read()
