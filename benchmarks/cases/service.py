"""The empty job, which is the floor of each interface."""

from benchmarks.case import Case

LETTERS = {"small": 10, "usual": 100, "large": 1000}


def echo(folder, size):
    if size == "other":
        return None
    return Case(f"{LETTERS[size]:,} letters", {"message": "a" * LETTERS[size]})


CASES = {"echo": echo}
