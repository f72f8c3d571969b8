"""A zip or tar file as a tree of members, read without unpacking it into any folder."""

import io
import shutil
import stat
import tarfile
import weakref
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from threading import Lock
from typing import IO, Any

from lifelong.data.sources.archives import parsing
from lifelong.data.sources.members import Member
from lifelong.errors import InputError
from lifelong.progress import progress

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
MAX_MEMBERS, MAX_DEPTH, MAX_NAME = 500_000, 32, 1024
MAX_MEMBER_BYTES, MAX_INDEX_BYTES, MAX_HEADER_BYTES = 2**28, 2**26, 2**20
# Images hardly compress, so an archive that grows more than this is not one of images.
FREE_BYTES, MAX_GROWTH = 2**28, 100

Listing = Iterator[tuple[str, int, Callable[[], bytes]]]  # each file's name, size and content


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and not path.is_dir()


def opened(path: Path) -> Member:
    """The archive as a folder. It stays open for as long as any member is in use."""
    with parsing(path), ExitStack() as on_failure:
        archive = _Archive(path)
        on_failure.callback(archive.files.close)
        root = archive.tree()
        on_failure.pop_all()
    return root


def _named(location: str, content: Callable[[], bytes]) -> bytes:
    with parsing(location):
        return content()


def _link() -> bytes:
    raise OSError(0, "it is a link; pack the file that it leads to")


class _ShortReads(io.BufferedReader):
    """`zipfile` reads its index at once, however large the archive says that it is."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > MAX_INDEX_BYTES:
            raise InputError(f"{self.name} has an index over the limit of 64 MB; split it up")
        return super().read(size)


class _ShortHeader(tarfile.TarInfo):
    """`tarfile` reads a long name or an extended header at once, however large it is."""

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:  # its hook for subclasses
        if not self.isreg() and self.size > MAX_HEADER_BYTES:
            raise ValueError("a member's header is over 1 MB")
        return super()._proc_member(archive)  # type: ignore[misc]


class _Archive:
    def __init__(self, path: Path) -> None:
        self.path, self.files, self.lock = path, ExitStack(), Lock()
        weakref.finalize(self, self.files.close)
        self.file = self.files.enter_context(_ShortReads(io.FileIO(path)))
        self.count = self.unpacked = 0

    def tree(self) -> Member:
        root = Member(str(self.path), children={})
        is_zip = self.path.suffix.lower() == ".zip"
        for name, size, content in self._zip() if is_zip else self._tar():
            parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
            if ".." in parts or not 0 < len(parts) <= MAX_DEPTH or len(name) > MAX_NAME:
                raise InputError(f"{root} holds {name[:80]!r}, a name that is unsafe or too long")
            folder: Any = root
            for part in parts[:-1]:
                if part not in folder.children or not folder.children[part].is_dir():
                    self._add(folder, Member(f"{folder}/{part}", children={}))
                folder = folder.children[part]
            location = f"{folder}/{parts[-1]}"
            self._add(folder, Member(location, partial(_named, location, content), size))
        return root

    def _add(self, folder: Any, member: Member) -> None:
        """Of two files with one name the later counts, as when they are unpacked."""
        if member.is_dir():
            self._admit(member.name, 0)
        if (twin := folder.children.get(member.name)) and twin.is_dir() != member.is_dir():
            raise InputError(f"{member} is both a file and a folder")
        folder.children[member.name] = member

    def _admit(self, name: str, size: int, overhead: int = 0) -> None:
        self.count, self.unpacked = self.count + 1, self.unpacked + size + overhead
        if self.count > MAX_MEMBERS:
            raise InputError(
                f"{self.path} is over the limit of {MAX_MEMBERS:,} entries; split it up"
            )
        if not 0 <= size <= MAX_MEMBER_BYTES:
            raise InputError(f"{self.path} holds {name[:80]!r}, which is over the limit of 256 MB")
        # Against the bytes read so far, which stops a bomb at its start. A zip's index is last.
        if self.unpacked > FREE_BYTES + MAX_GROWTH * self.file.tell():
            raise InputError(
                f"{self.path} unpacks to over {MAX_GROWTH} times its size; if you trust it, unpack"
                " it and give the folder"
            )

    def _zip(self) -> Listing:
        archive = zipfile.ZipFile(self.file)
        for member in archive.infolist():
            self._admit(name := _zip_name(member), member.file_size)
            if member.flag_bits & 1:
                raise InputError(f"{self.path} needs a password; unpack it and give the folder")
            # `zipfile` puts no bound on what the other methods unpack to.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{self.path} is not deflated; unpack it and give the folder")
            if stat.S_ISLNK(member.external_attr >> 16):
                yield name, 0, _link
            elif not name.endswith(("/", "\\")):
                yield name, member.file_size, partial(self._unzip, archive, member)

    def _unzip(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
        with self.lock, archive.open(member) as source:
            shutil.copyfileobj(source, content := io.BytesIO())
        return content.getvalue()

    def _tar(self) -> Listing:
        """A compressed tar cannot be read out of order, so it goes to a file with no name."""
        earlier: dict[str, tuple[int, Callable[[], bytes]]] = {}
        with (
            tarfile.open(fileobj=self.file, tarinfo=_ShortHeader, encoding="utf-8") as archive,
            progress(None, "file", f"opening {self.path.name}") as meter,
        ):
            stream: Any = archive.fileobj
            store = stream if stream is self.file else self.files.enter_context(TemporaryFile())  # noqa: SIM115
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                self._admit(member.name, member.size, member.offset_data - member.offset)
                meter.update(1)
                if member.issparse():
                    raise InputError(f"{self.path} has sparse files; unpack it and give the folder")
                if member.isfile():
                    start = member.offset_data
                    if store is not stream:
                        start = self._copy(stream, member.size, store)
                    content = partial(self._stretch, store, start, member.size)
                    earlier[member.name] = member.size, content
                    yield member.name, member.size, content
                elif member.islnk() or member.issym():
                    target = earlier.get(member.linkname) if member.islnk() else None
                    yield member.name, *(target or (0, _link))
            self._check_end(stream, archive.offset)

    def _copy(self, stream: IO[bytes], size: int, store: IO[bytes]) -> int:
        start = store.tell()
        for left in range(size, 0, -(2**20)):
            block = stream.read(min(left, 2**20))
            try:
                store.write(block)
                store.flush()
            except OSError as error:
                with suppress(OSError):  # closing tries the write again
                    store.close()
                raise InputError(
                    f"{self.path} cannot be unpacked in {gettempdir()}: {error.strerror}"
                ) from None
        return start

    def _check_end(self, stream: IO[bytes], offset: int) -> None:
        """`tarfile` takes a damaged or missing header for the end, and skips gzip's checksum."""
        if stream.tell() != offset + tarfile.BLOCKSIZE:
            raise ValueError("its end is missing")
        while block := stream.read(2**20):
            self._admit("", 0, len(block))
            if block.strip(b"\0"):
                raise ValueError("a member's header is damaged")

    def _stretch(self, store: IO[bytes], start: int, size: int) -> bytes:
        with self.lock:
            store.seek(start)
            return b"".join(store.read(min(left, 2**24)) for left in range(size, 0, -(2**24)))


def _zip_name(member: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 without the flag that says so."""
    if not member.flag_bits & 0x800:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename
