"""Put a job's files into the user's folder, at no cost to what is there already."""

import os
import shutil
from collections.abc import Callable, Collection
from pathlib import Path
from tempfile import mkdtemp

from cropline.errors import BadInput
from cropline.phrases import quoted
from cropline_cli.display import warn

ALWAYS_SAVED = "provenance.json"  # so it marks a folder of results


def check_writable(folder: Path) -> None:
    """Refuse before the job, and not after it. Nothing is made yet, since the job may fail."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise BadInput(f"Cannot save in '{folder}', since '{existing}' is not a folder.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise BadInput(f"Cannot save in '{folder}', since you may not write to '{existing}'.")


def save_in(
    folder: Path, write: Callable[[Path], list[Path]], inputs: Collection[Path] = ()
) -> list[Path]:
    """Have `write` fill a new folder, and then move its files into `folder`.

    They replace an earlier job's results, but never one of `inputs` or the user's own files.
    """
    folder.mkdir(parents=True, exist_ok=True)
    new = Path(mkdtemp(prefix="new-results-", dir=folder))
    try:
        names = [path.name for path in write(new)]
    except BaseException:
        shutil.rmtree(new)
        raise
    holds_results = (folder / ALWAYS_SAVED).exists()
    in_the_way = [
        name
        for name in names
        if (folder / name).exists() and (not holds_results or _is_among(folder / name, inputs))
    ]
    if in_the_way:
        whose = "this job's input" if holds_results else "your own"
        raise BadInput(
            f"The results are in '{new}', since they would have replaced {whose} "
            f"{quoted(in_the_way)}. Give --out another folder."
        )
    if holds_results and (others := _other_files(folder, names, inputs)):
        warn([f"These files in '{folder}' are not from this job: {quoted(others)}."])
    saved = [(new / name).replace(folder / name) for name in names]
    new.rmdir()
    return saved


def _is_among(path: Path, others: Collection[Path]) -> bool:
    return any(other.exists() and other.samefile(path) for other in others)


def _other_files(folder: Path, names: Collection[str], inputs: Collection[Path]) -> list[str]:
    others = (path for path in folder.iterdir() if path.is_file() and path.name not in names)
    return sorted(path.name for path in others if not _is_among(path, inputs))
