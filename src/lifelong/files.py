"""Reading files, and writing them so that a crash leaves either the old file or the new one."""

import json
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from lifelong.errors import InputError
from lifelong.scratch import scratch_folder


def check_output(path: Path, sources: Iterable[Path | str | None] = ()) -> None:
    """Find out before the work whether its result can be written, and not over its sources."""
    with _writing(path):
        target = Path(os.path.realpath(path))  # it may lead through folders yet to be made
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is not a plain file; give a file name")
        for source in (Path(source).expanduser() for source in sources if source):
            if target.exists() and source.exists() and target.samefile(source):
                raise InputError(f"{path} is the input {source}; give the output another name")
        with scratch_folder(next(up for up in path.absolute().parents if up.exists())):
            _refuse_read_only(path)


@contextmanager
def replacing(path: Path, like: Path | None = None) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block succeeds.

    It gets the mode of `like`, which by default is the file that it replaces.
    """
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _refuse_read_only(path)
        # A whole folder, since some writers put a temporary file of their own beside the target.
        with scratch_folder(path.parent) as folder:
            scratch, like = folder / "new", like or path
            scratch.touch()
            mode = (like if like.exists() else scratch).stat().st_mode
            yield scratch
            with scratch.open("rb+") as written:
                scratch.chmod(mode)
                os.fsync(written.fileno())
            scratch.replace(path)
    _sync_folder(path.parent)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """A plain file, open. What keeps it from being read is an InputError that names it."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would wait for ever
            raise InputError(f"{path}: not a plain file")
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except MemoryError:
        raise InputError(f"{path}: too large for the memory that is free") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}") from None


def _refuse_read_only(path: Path) -> None:
    """A rename asks only the folder's permission, and root may write to anything."""
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"{path} is read-only; give the output another name")


def _sync_folder(folder: Path) -> None:
    """So that a rename outlasts a power cut. Windows and some network drives cannot do it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
