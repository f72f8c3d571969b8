"""Files and folders that have no path of their own, such as those in an archive."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import BinaryIO, Literal


@dataclass(frozen=True, eq=False, slots=True)
class Member:
    """As much of `Path` as listing and reading images need."""

    location: str  # for messages, such as photos.zip/cat/1.jpg
    content: Callable[[], bytes] = bytes
    size: int = 0
    children: "dict[str, Member] | None" = None  # None for a file

    def __str__(self) -> str:
        return self.location

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix

    def is_dir(self) -> bool:
        return self.children is not None

    def iterdir(self) -> Iterator["Member"]:
        return iter((self.children or {}).values())

    def open(self, mode: Literal["rb"]) -> BinaryIO:
        return io.BytesIO(self.content())


Entry = Path | Member
