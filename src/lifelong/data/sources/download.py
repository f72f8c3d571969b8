"""Fetching an official file: it gets its name only once its checksum is right."""

import hashlib
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any, cast

from lifelong.errors import InputError
from lifelong.progress import Meter, progress


@dataclass(frozen=True)
class Download:
    name: str
    md5: str
    urls: Sequence[str]

    def save_in(self, folder: Path) -> None:
        """What has arrived is kept, so the next mirror or the next run goes on from there."""
        folder.mkdir(parents=True, exist_ok=True)
        partial, causes = folder / f".{self.name}.partial", []
        for url in self.urls:
            try:
                self._complete(partial, url)
            except Exception as error:  # the hub's client raises many types
                causes.append(str(error).strip().partition("\n")[0] or type(error).__name__)
                continue
            if _md5(partial) == self.md5:
                partial.replace(folder / self.name)
                return
            partial.unlink()
            causes.append("it arrived cut short or with the wrong checksum")
        if partial.exists() and not partial.stat().st_size:
            partial.unlink()
        raise InputError(f"{self.name} could not be downloaded ({'; '.join(causes)})")

    def _complete(self, partial: Path, url: str) -> None:
        """`http_get` takes any address, and after a dropped connection asks for the rest."""
        from huggingface_hub.errors import HfHubHTTPError
        from huggingface_hub.file_download import http_get

        with partial.open("ab") as file:
            try:
                http_get(
                    url,
                    file,
                    resume_size=file.tell(),
                    headers={"User-Agent": "lifelong", "Accept-Encoding": "identity"},
                    displayed_filename=self.name,
                    tqdm_class=cast(Any, _meter),
                )
            except HfHubHTTPError as error:
                # That status says that there is no rest.
                if error.response.status_code != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                    raise


def _meter(total: int | None, initial: int, desc: str, **_: Any) -> AbstractContextManager[Meter]:
    return progress(total and total - initial, "byte", f"downloading {desc}")


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
