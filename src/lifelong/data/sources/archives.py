"""Unpacking local copies of a data set, and finding files in them."""

import pickle
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from tempfile import gettempdir

from lifelong.data.sources.folders import is_clutter
from lifelong.errors import InputError
from lifelong.scratch import scratch_folder

_SUFFIXES = (".tar.gz", ".tgz", ".tar", ".zip")
_DAMAGE = (
    *(OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, RuntimeError),
    *(zlib.error, LZMAError, tarfile.TarError, zipfile.BadZipFile, pickle.UnpicklingError),
)


def find(folder: Path, pattern: str) -> list[Path]:
    """Matches in `folder` or up to two levels below, where unpacking tends to leave them."""
    return [
        path
        for depth in range(3)
        for path in sorted(folder.glob("*/" * depth + pattern))
        if not any(map(is_clutter, path.relative_to(folder).parts))
    ]


def archives_in(folder: Path) -> list[Path]:
    paths = sorted(folder.glob("*"))
    return [path for path in paths if path.name.endswith(_SUFFIXES) and not is_clutter(path.name)]


@contextmanager
def parsing(path: Path | str) -> Iterator[None]:
    """Turn whatever goes wrong while making sense of `path` into a line that names it."""
    try:
        yield
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{path} cannot be read: {error.strerror}") from None
        cause = str(error).partition("\n")[0].rstrip(":")
        raise InputError(f"{path} is cut short or corrupt ({cause})") from None


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A folder as it is, or an archive's files in a scratch folder that no later run can see."""
    if path.is_dir():
        yield path
        return
    with scratch_folder(Path(gettempdir())) as scratch:
        folder = scratch.resolve()
        with parsing(path):
            if path.suffix.lower() == ".zip":
                shutil.unpack_archive(path, folder, "zip")
            else:
                _untar(path, folder)
        try:
            yield folder
        except InputError as error:
            raise InputError(str(error).replace(str(folder), str(path))) from None


def _untar(path: Path, folder: Path) -> None:
    # Plain files only: `extractall` is unsafe before Python 3.11.4, which Debian 12 predates.
    with tarfile.open(path) as archive:
        for member in archive:
            target = (folder / member.name).resolve()
            if not target.is_relative_to(folder):
                raise ValueError(f"{member.name} points outside the archive")
            if member.isfile() and (content := archive.extractfile(member)):
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
        # gzip's checksum follows the last member, where tarfile stops reading.
        while archive.fileobj and archive.fileobj.read(1 << 20):
            pass
