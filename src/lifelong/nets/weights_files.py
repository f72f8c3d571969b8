"""Other programs' checkpoints: where they are, and what they hold. No code in them is run."""

import argparse
import re
import zipfile
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from lifelong.errors import InputError

SUFFIXES = (".safetensors", ".pth", ".pt", ".bin", ".ckpt", ".tar")
HUB_FILES = ("model.safetensors", "pytorch_model.bin")
SOURCE = re.compile(r"(hf[-_]hub|local-dir):(.+)")
DEPTH = 3  # of dictionaries round the weights

Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    state_dicts: dict[str, Weights]  # by their place in the file, such as "model_state_dict."
    entries: dict[Any, Any]  # all that the file holds


def locate(name: str) -> Path:
    """The file itself, or that of a folder, of `local-dir:FOLDER` or of `hf-hub:OWNER/NAME`."""
    source = SOURCE.fullmatch(name)
    if source and source[1] != "local-dir":
        return _from_hub(source[2])
    path = Path(source[2] if source else name).expanduser()
    if not path.is_dir():
        return path
    files = [path / own for own in HUB_FILES if (path / own).is_file()][:1]
    files = files or [file for file in path.iterdir() if file.suffix.lower() in SUFFIXES]
    if len(files) != 1:
        raise InputError(f"{path} holds {len(files)} weights files; give one")
    return files[0]


def _from_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    repository, _, revision = name.partition("@")

    def fetch(file: str) -> Path:
        return Path(hf_hub_download(repository, file, revision=revision or None))

    try:
        fetch("config.json")  # it lands beside the weights
        try:
            return fetch(HUB_FILES[0])
        except EntryNotFoundError:
            return fetch(HUB_FILES[1])
    except Exception as error:  # the hub's client raises many types
        raise cannot_fetch(name, error) from error


def cannot_fetch(name: str, error: Exception) -> InputError:
    return InputError(
        f"cannot fetch the weights of {name} from huggingface.co ({type(error).__name__});"
        " try again, give a local weights file, or take mlp, lenet or alexnet, which need none"
    )


def read(path: Path) -> Checkpoint:
    if not path.is_file():
        raise InputError(f"{path}: no such weights file")
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"
    try:
        entries = load_file(path) if is_safetensors else _unpickled(path)
        state_dicts = dict(_state_dicts(entries, "", set()))
    except Exception as error:  # damaged files raise many types
        raise InputError(
            f"{path}: cut short, or holds something other than weights, such as TorchScript;"
            " give a file from torch.save(model.state_dict(), path)"
        ) from error
    if not state_dicts:
        raise InputError(
            f"{path}: holds no state dict. A whole pickled module is not opened, since that runs"
            " code; load it in your own program, and torch.save(model.state_dict(), path)"
        )
    return Checkpoint(path, state_dicts, entries)


class _Inert:
    """Stands in for every class and function that a pickle names and torch does not allow."""

    def __new__(cls, *arguments: Any) -> Any:
        # With no arguments it may be a kind of dict, and torch gives items only to real ones.
        return super().__new__(cls) if arguments else OrderedDict()

    def __setstate__(self, state: Any) -> None:
        pass


def _unpickled(path: Path) -> Any:
    allowed: list[Any] = [argparse.Namespace]
    if zipped := zipfile.is_zipfile(path):  # torch cannot look into its format from before 1.6
        allowed = [
            (_empty_dict if name == "collections.defaultdict" else _Inert, name)
            for name in torch.serialization.get_unsafe_globals_in_checkpoint(path)
        ]
    # Leaving the block would also take back what the host had allowed.
    known = torch.serialization.get_safe_globals()
    with torch.serialization.safe_globals([own for own in allowed if own not in known]):
        return torch.load(path, "cpu", weights_only=True, mmap=zipped)


def _empty_dict(*_: Any) -> dict[Any, Any]:
    return {}


def _state_dicts(entries: Any, place: str, seen: set[int]) -> Iterator[tuple[str, Weights]]:
    if not isinstance(entries, dict) or id(entries) in seen or place.count(".") > DEPTH:
        return
    seen.add(id(entries))
    named = {key: own for key, own in entries.items() if isinstance(key, str)}
    if weights := {key: own.detach() for key, own in named.items() if isinstance(own, Tensor)}:
        yield place, weights
    for key, own in named.items():
        yield from _state_dicts(own, f"{place}{key}.", seen)
