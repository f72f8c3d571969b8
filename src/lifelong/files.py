"""Writing files so that a crash leaves either the old file or the new one."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lifelong.errors import InputError


def check_output(path: Path, sources: Iterable[Path | str | None] = ()) -> None:
    """Find out before the work whether its result can be written, and not over its sources."""
    try:
        target = Path(os.path.realpath(path))  # it may lead through folders yet to be made
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is not a plain file; give a file name")
        for source in (Path(source).expanduser() for source in sources if source):
            if target.exists() and source.exists() and target.samefile(source):
                raise InputError(f"{path} is the input {source}; give the output another name")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place and the mode of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        scratch.touch(0o600 if path.exists() else 0o666)  # what was private is never on show
        mode = (path if path.exists() else scratch).stat().st_mode
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.chmod(mode)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
