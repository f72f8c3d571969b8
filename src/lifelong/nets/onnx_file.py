"""What an exported file says of itself, written and read with neither torch nor onnx."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, get_args

from lifelong.data.preparation import Interpolation, Preparation
from lifelong.data.sources.images import draft_side
from lifelong.errors import InputError
from lifelong.files import reading

INPUT, OUTPUTS = "images", ["probabilities", "familiarity"]
MAX_BYTES = 2**31 - 1  # protobuf's own limit
MAX_METADATA_BYTES = 16 * 2**20
MAX_INPUT_VALUES = 2**26
MAX_RESIZE = 8192
MAX_FIELDS = 10_000  # of the model's message; all its nodes and weights are in one
# Protobuf's tags, from onnx.proto: of a model's version and metadata, and an entry's two parts.
VERSION, METADATA, KEY, VALUE = 0x08, 0x72, 0x0A, 0x12


@dataclass(frozen=True)
class Metadata:
    classes: list[str]
    preparation: Preparation
    external_data: str | None = None  # the file beside it that holds the weights

    def entries(self) -> dict[str, str]:
        own = {"classes": self.classes, "preprocessing": _preprocessing(self.preparation)}
        more = {"external_data": self.external_data} if self.external_data else {}
        return {key: json.dumps(value) for key, value in (own | more).items()}


def is_onnx(path: Path) -> bool:
    """By its first bytes, whatever its name."""
    with reading(path) as file:
        return _starts_as_onnx(file.read(9))


def read_metadata(path: Path, file: BinaryIO) -> Metadata:
    """The graph is skipped, so a foreign or oversized file is refused before it is loaded."""
    if not _starts_as_onnx(file.read(9)):
        raise InputError(f"{path}: not an ONNX file")
    if (size := file.seek(0, os.SEEK_END)) > MAX_BYTES:
        raise InputError(f"{path}: over the limit of 2 GB for an ONNX file")
    try:
        places = [
            (start, length) for tag, start, length in _fields(file, 0, size) if tag == METADATA
        ]
        if sum(length for _, length in places) > MAX_METADATA_BYTES:
            raise InputError(
                f"{path}: its metadata is over the limit of {MAX_METADATA_BYTES >> 20} MB"
            )
        entries = dict(_entry(file, *place) for place in places)
    except ValueError:
        raise InputError(f"{path}: cut short or damaged") from None
    try:
        return _parsed(entries)
    except (LookupError, TypeError, ValueError, RecursionError):
        raise InputError(
            f"{path}: does not name its classes and preprocessing as `lifelong export` does"
        ) from None


def _preprocessing(how: Preparation) -> dict[str, Any]:
    if how.resize is None:
        resize = "the whole image, stretched"
    else:
        side = "the shorter side" if isinstance(how.resize, int) else "height and width"
        resize = f"{side} to resize_to, and then the middle cut out"
    draft = draft_side(how) if how.takes_images else None
    return {
        "shape": how.shape,
        "dtype": "float32",
        "scale": 1 / 255,
        "unit_range": how.unit_range,
        "color": {1: "L", 3: "RGB"}[how.shape[0]] if how.takes_images else None,
        "jpeg_draft": [draft, draft] if draft else None,  # for Pillow's Image.draft
        "resize": f"{resize}, with Pillow's {how.interpolation} filter",
        "resize_to": how.resize,
        "interpolation": how.interpolation,
        "orientation": "upright, by the EXIF tag",
        "background": "white",
        "normalization": "inside the graph",
    }


def _parsed(entries: dict[bytes, bytes]) -> Metadata:
    classes, how = json.loads(entries[b"classes"]), json.loads(entries[b"preprocessing"])
    shape, resize = tuple(how["shape"]), how.get("resize_to")
    if isinstance(resize, list):
        height, width = resize
        resize = height, width
    sides = () if resize is None else resize if isinstance(resize, tuple) else (resize,)
    interpolation = how.get("interpolation", "bicubic")
    external_data = json.loads(entries.get(b"external_data", b"null"))
    if not (
        isinstance(classes, list)
        and set(map(type, classes)) == {str}
        and all(type(side) is int and side > 0 for side in (*shape, *sides))
        and 0 < len(shape) <= 8
        and math.prod(shape) <= MAX_INPUT_VALUES
        and all(side <= MAX_RESIZE for side in sides)
        and interpolation in get_args(Interpolation)
        and isinstance(external_data, str | None)
    ):
        raise ValueError
    preparation = Preparation(shape, resize, interpolation, bool(how.get("unit_range")))
    return Metadata(classes, preparation, external_data)


def _starts_as_onnx(start: bytes) -> bool:
    """With its version. A safetensors file starts with a length, which can look the same."""
    return start[:1] == bytes([VERSION]) and start[4:9] != b"\0\0\0\0{"


def _entry(file: BinaryIO, start: int, length: int) -> tuple[bytes, bytes]:
    parts = {}
    for tag, own_start, own_length in _fields(file, start, start + length):
        file.seek(own_start)
        parts[tag] = file.read(own_length)
    return parts.get(KEY, b""), parts.get(VALUE, b"")


def _fields(file: BinaryIO, position: int, end: int) -> list[tuple[int, int, int]]:
    """The tag, start and length of each field of a protobuf message."""
    fields: list[tuple[int, int, int]] = []
    while position < end:
        file.seek(position)
        tag, number = _varint(file), _varint(file)
        is_number, has_length = tag & 7 == 0, tag & 7 == 2
        fields.append((tag, file.tell(), number if has_length else 0))
        position = sum(fields[-1][1:])
        if not (is_number or has_length) or position > end or len(fields) > MAX_FIELDS:
            raise ValueError
    return fields


def _varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        [byte] = file.read(1)
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    raise ValueError
