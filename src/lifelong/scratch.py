"""Scratch folders that the next run removes if their process was killed.

A folder is in use while its lock is held, and the system drops the locks of a dead process.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PREFIX, SUFFIX, LOCK = ".lifelong-", ".partial", ".lock"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A private folder in `parent` for the block. It holds nothing but its lock."""
    _sweep(parent)
    while True:  # another process's sweep may take a folder in the instant before it is locked
        folder = Path(tempfile.mkdtemp(SUFFIX, PREFIX, parent))
        try:
            try:
                lock = (folder / LOCK).open("ab")
            except FileNotFoundError:
                continue
            with lock:
                if _take(lock) is not False:
                    yield folder
                    return
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _sweep(parent: Path) -> None:
    for folder in parent.glob(f"{PREFIX}*{SUFFIX}"):
        with suppress(OSError):  # it is another user's, or gone already
            if folder.is_symlink():
                continue
            with (folder / LOCK).open("ab") as lock:
                if not _take(lock):
                    continue
                shutil.rmtree(folder, ignore_errors=True)
            folder.rmdir()  # NFS keeps a file, and so its folder, until it is closed


def _take(lock: BinaryIO) -> bool | None:
    """Whether the folder is now the caller's alone; None where there are no locks to tell by."""
    if sys.platform == "win32":
        return None
    import fcntl

    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return os.path.samestat(os.fstat(lock.fileno()), Path(lock.name).stat())
    except (BlockingIOError, FileNotFoundError):
        return False
    except OSError:
        return None
