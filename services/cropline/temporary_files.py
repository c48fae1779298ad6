"""A folder for each process's temporary files, which others remove if that process is killed."""

import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

PREFIX = "cropline-temporary-"


@cache
def own_folder() -> Path:
    """The folder for all of this process's temporary files. It is locked while we live."""
    unlocked = Path(tempfile.mkdtemp(prefix="cropline-new-"))
    fcntl.flock(os.open(unlocked, os.O_RDONLY), fcntl.LOCK_EX)
    # Named only now, so that nobody takes it for abandoned before it is locked.
    folder = unlocked.rename(unlocked.with_name(unlocked.name.replace("cropline-new-", PREFIX)))
    tempfile.tempdir = str(folder)
    return folder


def remove_abandoned() -> None:
    """Remove the folders of dead processes, which are those that can be locked."""
    for folder in own_folder().parent.glob(f"{PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's, or gone
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
            finally:
                os.close(descriptor)


def remove_own() -> None:
    shutil.rmtree(own_folder(), ignore_errors=True)
