"""Time a pickled call in a new interpreter, perhaps a peer's: `python -m benchmarks.timed FILE N`.

Prints the seconds of N calls and stays until its input closes, so that its memory can be read.
"""

import pickle
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path


def run_process(process_id: str, inputs: dict) -> None:
    import cropline  # here, so that a first call pays for it

    cropline.run(process_id, **inputs)


if __name__ == "__main__":
    call = pickle.loads(Path(sys.argv[1]).read_bytes())
    seconds = []
    with redirect_stdout(sys.stderr):
        for _ in range(int(sys.argv[2])):
            began = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - began)
    print(*seconds, flush=True)
    sys.stdin.read()
