"""Put a job's files into the user's folder, at no cost to what is there already."""

import json
import os
import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from cropline.errors import BadInput, NotFound
from cropline.phrases import quoted
from cropline_cli.display import warn

SAVED_NAMES = ".cropline-results"  # lists the files that jobs have put in its folder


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
    earlier = _earlier_results(folder)
    in_the_way = [
        name
        for name in names
        if (folder / name).exists() and (name not in earlier or _is_among(folder / name, inputs))
    ]
    if in_the_way:
        raise BadInput(
            f"The results are in '{new}', since they would have replaced an input or a file of "
            f"your own: {quoted(in_the_way)}. Give --out another folder."
        )
    left = sorted(name for name in earlier.difference(names) if (folder / name).exists())
    if left:
        warn([f"These files in '{folder}' are from an earlier job: {quoted(left)}."])
    (folder / SAVED_NAMES).write_text("\n".join([*left, *names]), "utf-8")
    saved = [(new / name).replace(folder / name) for name in names]
    new.rmdir()
    return saved


def _is_among(path: Path, others: Collection[Path]) -> bool:
    return any(other.exists() and other.samefile(path) for other in others)


def _earlier_results(folder: Path) -> set[str]:
    if (folder / SAVED_NAMES).exists():
        return set((folder / SAVED_NAMES).read_text("utf-8").splitlines())
    # The Python client keeps no list. Its files are known by the provenance that it saves.
    with suppress(OSError, ValueError, KeyError, TypeError, NotFound):
        process_id = json.loads((folder / "provenance.json").read_bytes())["process"]
        from cropline.processes.registry import find_process  # slow to import

        outputs = find_process(process_id).all_outputs
        return {path.name for path in folder.iterdir() if path.stem in outputs}
    return set()
