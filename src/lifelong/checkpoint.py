"""Checkpoints: safetensors with a JSON description and a format version. Never pickles."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from lifelong.errors import InputError
from lifelong.files import replacing
from lifelong.migrations import from_format_1

FORMAT = 2
# A single metadata key, since safetensors writes several in no fixed order.
KEY = "lifelong"

Tensors = dict[str, Tensor]
Saved = tuple[Tensors, dict[str, Any]]  # tensors and their description


def save(path: Path, tensors: Mapping[str, Tensor], description: Mapping[str, Any]) -> None:
    """Write atomically. The same arguments give the same bytes."""
    header = json.dumps({"format": FORMAT, "description": description}, sort_keys=True)
    # safetensors refuses views of one buffer, which is what trained weights are.
    own = {name: t.detach().contiguous().to("cpu", copy=True) for name, t in tensors.items()}
    with replacing(path) as scratch:
        try:
            save_file(own, scratch, {KEY: header})
        except SafetensorError as error:  # how it reports a full disk
            raise InputError(f"{path} cannot be written: {error}") from error


def load(path: Path) -> Saved:
    """In the present format, whichever it was written in."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})[KEY])
            if header["format"] > FORMAT:
                raise InputError(
                    f"{path}: written in format {header['format']}, and this version of lifelong"
                    f" reads up to format {FORMAT}; upgrade lifelong"
                )
            names = file.keys()
            tensors = {name: file.get_tensor(name).clone() for name in names}
        saved = tensors, header["description"]
        return from_format_1(*saved) if header["format"] == 1 else saved
    except SafetensorError as error:
        raise InputError(f"{path}: cut short or not a safetensors file ({error})") from error
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path}: not a file that lifelong wrote") from error


def nest(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def part(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    """The inverse of `nest`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}


def by_seed(each: Mapping[int, Saved]) -> Saved:
    """The pipeline keeps all seeds of a stage in one file."""
    tensors = {n: t for seed, own in each.items() for n, t in nest(str(seed), own[0]).items()}
    return tensors, {str(seed): own[1] for seed, own in each.items()}


def of_seed(saved: Saved, seed: int) -> Saved:
    return part(str(seed), saved[0]), saved[1][str(seed)]
