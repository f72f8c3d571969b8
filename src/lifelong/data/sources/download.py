"""Fetching an official file: it gets its name only once its checksum is right."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import Request, urlopen

from tqdm import tqdm

from lifelong.errors import InputError
from lifelong.files import replacing

_PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Download:
    name: str
    md5: str
    urls: Sequence[str]

    def save_in(self, folder: Path) -> None:
        causes = []
        for url in self.urls:
            try:
                with replacing(folder / self.name) as scratch:
                    if self._fetch(url, scratch) != self.md5:
                        raise OSError("it arrived cut short or with the wrong checksum")
                return
            except (OSError, HTTPException) as error:
                causes.append(" ".join(str(getattr(error, "reason", error)).split()))
        raise InputError(f"{self.name} could not be downloaded ({'; '.join(causes)})")

    def _fetch(self, url: str, target: Path) -> str:
        digest = hashlib.md5(usedforsecurity=False)
        request = Request(url, headers={"User-Agent": "lifelong"})
        with urlopen(request, timeout=_PATIENCE_SECONDS) as response, target.open("wb") as file:
            with tqdm(total=response.length, desc=self.name, unit="B", unit_scale=True) as progress:
                while chunk := response.read(1 << 18):
                    file.write(chunk)
                    digest.update(chunk)
                    progress.update(len(chunk))
            return digest.hexdigest()
