"""Single bytes in a file, found several times quicker than by the methods of `bytes`."""

from collections.abc import Iterator

import numpy as np

BLOCK_BYTES = 250_000  # stays in the processor's cache


def count_byte(content: bytes, byte: int) -> int:
    return sum(int(np.count_nonzero(block == byte)) for _, block in _blocks(content))


def find_byte(content: bytes, byte: int) -> Iterator[np.ndarray]:
    """Its positions, a block of the file at a time."""
    if byte in content:
        yield from (np.flatnonzero(block == byte) + start for start, block in _blocks(content))


def _blocks(content: bytes) -> Iterator[tuple[int, np.ndarray]]:
    data = np.frombuffer(content, np.uint8)
    return ((at, data[at : at + BLOCK_BYTES]) for at in range(0, len(data), BLOCK_BYTES))
