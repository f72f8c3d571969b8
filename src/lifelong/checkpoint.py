"""Checkpoints: safetensors with a JSON description and a format version. Never pickles."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from lifelong.errors import InputError
from lifelong.files import reading, replacing
from lifelong.migrations import migrated

FORMAT = 3
# A single metadata key, since safetensors writes several in no fixed order.
KEY = "lifelong"
MAX_BYTES = 16 * 2**30
MAX_HEADER_BYTES = 16 * 2**20  # parsed, JSON can take thirty times its size
OWN_MODULE = "backbone.module."  # in the names of the tensors of a user's module

Tensors = dict[str, Tensor]
Saved = tuple[Tensors, dict[str, Any]]  # tensors and their description


def save(path: Path, tensors: Mapping[str, Tensor], description: Mapping[str, Any]) -> None:
    """Write atomically. The same arguments give the same bytes."""
    header = json.dumps({"format": FORMAT, "description": description}, sort_keys=True)
    own = _separate(tensors)
    if name := _not_finite(own):
        raise InputError(f"{path} cannot be written: {name} holds numbers that are not finite")
    with replacing(path) as scratch:
        try:
            save_file(own, scratch, {KEY: header})
        except SafetensorError as error:  # how it reports a full disk
            cause = str(error).rpartition(": ")[2]
            raise InputError(f"{path} cannot be written: {cause}") from error
        if excess := _excess(scratch):
            raise InputError(f"{path} cannot be written: {excess}")


def load(path: Path) -> Saved:
    """In the present format, whichever it was written in."""
    if excess := _excess(path):
        raise InputError(f"{path}: {excess}")
    try:
        # Read, not mapped: a mapped file that is written over changes the tensors, or crashes.
        with safe_open(path, "pt", backend="pread") as file:
            header = json.loads((file.metadata() or {})[KEY])
            if header["format"] > FORMAT:
                raise InputError(
                    f"{path}: written in format {header['format']}, and this version of lifelong"
                    f" reads up to format {FORMAT}; upgrade lifelong"
                )
            names = file.keys()
            # Into torch's aligned memory, since a product's rounding depends on the alignment.
            tensors = {name: file.get_tensor(name).clone() for name in names}
        if name := _not_finite(tensors):
            raise InputError(f"{path}: damaged: {name} holds numbers that are not finite")
        return migrated(tensors, header["description"], header["format"])
    except SafetensorError as error:
        raise InputError(f"{path}: cut short or not a safetensors file ({error})") from error
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: not a file that lifelong wrote") from error
    except (MemoryError, OSError, RuntimeError) as error:  # torch's way to run out of memory
        cause = str(error).partition("\n")[0] or "out of memory"
        raise InputError(f"{path}: cannot be loaded ({cause})") from error


def nest(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def part(prefix: str, tensors: Mapping[str, Tensor], separator: str = "/") -> Tensors:
    """The inverse of `nest`."""
    start = prefix + separator
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}


def by_seed(each: Mapping[int, Saved]) -> Saved:
    """The pipeline keeps all seeds of a stage in one file."""
    tensors = {n: t for seed, own in each.items() for n, t in nest(str(seed), own[0]).items()}
    return tensors, {str(seed): own[1] for seed, own in each.items()}


def of_seed(saved: Saved, seed: int) -> Saved:
    return part(str(seed), saved[0]), saved[1][str(seed)]


def _separate(tensors: Mapping[str, Tensor]) -> Tensors:
    """On the CPU. safetensors refuses tensors that share memory, so only those are copied."""
    own, buffers = {}, set()
    for name, tensor in tensors.items():
        tensor = tensor.detach().cpu().contiguous()
        buffer = tensor.untyped_storage().data_ptr()
        own[name] = tensor.clone() if buffer in buffers else tensor
        buffers.add(buffer)
    return own


def _not_finite(tensors: Tensors) -> str | None:
    """The first such tensor's name. A user's module may hold infinities, as in a mask."""
    for name, tensor in tensors.items():
        if tensor.is_floating_point() and tensor.numel():
            is_bad = math.isnan if OWN_MODULE in name else lambda bound: not math.isfinite(bound)
            if any(is_bad(bound.item()) for bound in tensor.aminmax()):  # far faster than isfinite
                return name
    return None


def _excess(path: Path) -> str | None:
    """Which limit the file is over, by its size and its first bytes."""
    with reading(path) as file:
        size, start = os.fstat(file.fileno()).st_size, file.read(8)
    if size > MAX_BYTES:
        return f"over the limit of {MAX_BYTES >> 30} GB"
    if MAX_HEADER_BYTES < int.from_bytes(start, "little") < size:
        return f"its description is over the limit of {MAX_HEADER_BYTES >> 20} MB"
    return None
