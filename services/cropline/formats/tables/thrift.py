"""Thrift's compact protocol, in which Parquet describes itself.

A struct is a dict by field number.
"""

from typing import Any

MAX_DEPTH = 12


class Long(int):
    """An integer that is written as 64 bits."""


class Reader:
    """Strings are skipped. Raises ValueError or IndexError on damage."""

    def __init__(self, content: bytes, at: int) -> None:
        self.content = content
        self.at = at

    def struct(self, depth: int = 0) -> dict[int, Any]:
        fields, number = {}, 0
        while head := self.content[self.at]:
            self.at += 1
            number = number + (head >> 4) if head >> 4 else self._value(4, depth)
            fields[number] = head & 15 == 1 if head & 15 < 3 else self._value(head & 15, depth)
        self.at += 1
        return fields

    def _value(self, kind: int, depth: int) -> Any:
        if 4 <= kind <= 6:
            zigzag = self._varint()
            return (zigzag >> 1) ^ -(zigzag & 1)
        if kind in (1, 2, 3, 7, 8):
            skipped = self._varint() if kind == 8 else 8 if kind == 7 else 1
            self.at += skipped
            return None
        if depth < MAX_DEPTH and kind == 12:
            return self.struct(depth + 1)
        if depth < MAX_DEPTH and kind in (9, 10):
            head = self.content[self.at]
            self.at += 1
            count = self._varint() if head >> 4 == 15 else head >> 4
            if count <= len(self.content) - self.at:
                return [self._value(head & 15, depth + 1) for _ in range(count)]
        raise ValueError("its footer cannot be read")

    def _varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.content[self.at]
            self.at += 1
            value |= (byte & 127) << shift
            if byte < 128:
                return value
        raise ValueError("its footer cannot be read")


def encode(struct: dict[int, Any]) -> bytes:
    """For field numbers that rise by at most 15, and lists of at most 14 items."""
    content, last = b"", 0
    for number, value in sorted(struct.items()):
        kind, body = _encoded(value)
        content, last = content + bytes([(number - last) << 4 | kind]) + body, number
    return content + b"\0"


def _encoded(value: Any) -> tuple[int, bytes]:
    match value:
        case bool():
            return 1 if value else 2, b""
        case int():
            return 6 if isinstance(value, Long) else 5, _varint(
                2 * value if value >= 0 else -2 * value - 1
            )
        case bytes():
            return 8, _varint(len(value)) + value
        case dict():
            return 12, encode(value)
    kinds, bodies = zip(*map(_encoded, value), strict=True)
    return 9, bytes([len(value) << 4 | kinds[0]]) + b"".join(bodies)


def _varint(number: int) -> bytes:
    low, rest = number & 127, number >> 7
    return bytes([low | 128]) + _varint(rest) if rest else bytes([low])
