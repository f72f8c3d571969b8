"""What a command's output may never replace."""

import os
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from lifelong.errors import InputError
from lifelong.files import check_output

FILES = ("model", "other", "base", "classes", "data", "check")
NETWORKS = ("weights", "backbone", "architecture")


def guard_output(given: Namespace, images: Iterable[Path | str | None] = ()) -> None:
    """Refuse an input or a read-only file, and without --force any file."""
    path, options = given.output, vars(given)
    sources = [*map(options.get, FILES), *options.get("old", ()), *images]
    for network in filter(None, map(options.get, NETWORKS)):
        sources += _files_of(str(network))
    check_output(path, sources)
    if not given.force and (path.is_symlink() or Path(os.path.realpath(path)).exists()):
        raise InputError(f"{path} exists; give the output another name, or --force to replace it")


def _files_of(network: str) -> Iterator[Path]:
    """Weights with their configuration, a folder's files, or the source of a user's module."""
    path = Path(network.removeprefix("local-dir:")).expanduser()
    if path.is_file():
        yield from (path, path.with_name("config.json"))
    elif path.is_dir():
        yield from path.iterdir()
    elif ":" in network:
        yield Path(network.partition(":")[0].replace(".", "/") + ".py")
