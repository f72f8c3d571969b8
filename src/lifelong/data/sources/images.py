"""Image files, however they were saved, as uint8 arrays of one shape."""

import io
import os
import re
import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from lifelong.data.preparation import Preparation
from lifelong.data.sources.members import Entry, Member
from lifelong.data.sources.mending import mended
from lifelong.data.threads import in_parallel
from lifelong.errors import InputError
from lifelong.progress import progress

Shape = tuple[int, int, int]  # channels (1 or 3), height, width
Box = tuple[int, int, int, int]  # left, top, right, bottom

MAX_PIXELS = 120_000_000
# Pillow's other decoders stay off: some start outside programs, and none is used for photos.
FORMATS = (
    *("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "JPEG2000", "AVIF"),
    *("ICO", "PCX", "QOI"),
)
SMALL_BYTES = 8000  # such a file is mostly parsing, and threads would only fight over the GIL
MENDED_BYTES = 2**26
_HEIC_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_LARGE = f"is over the limit of {MAX_PIXELS // 10**6} megapixels; save a smaller copy"


def read_image(path: Path, shape: Shape) -> np.ndarray:
    """The image upright, on white where transparent, and stretched to `shape`."""
    return read_images([path], shape)[0]


def read_images(
    paths: Sequence[Path], shape: Shape, boxes: Sequence[Box] | None = None
) -> np.ndarray:
    """`read_image` for many files, on several threads; `boxes` are cut out before resizing."""
    images, how = np.empty((len(paths), *shape), np.uint8), Preparation(shape)

    def fill(row: int) -> None:
        image = decoded(Path(paths[row]), draft_side(how), boxes[row] if boxes else None)
        images[row] = fitted(image, how, paths[row])

    with quiet_pillow(), progress(len(paths), "image", "reading") as meter:
        for _ in in_parallel(fill, len(paths), are_large(paths)):
            meter.update(1)
    return images


def draft_side(how: Preparation) -> int | None:
    """A JPEG decodes far faster at 1/2 to 1/8 scale; twice the final size keeps it sharp.

    A model that states its own resize gets the very pixels that it was trained on.
    """
    return 2 * max(how.shape[1:]) if how.resize is None else None


def decoded(file: Entry, side: int | None = None, box: Box | None = None) -> Image.Image:
    """Upright, as 8-bit grey or RGB. A JPEG may shrink, but not below `side`."""
    with _naming_errors(file), file.open("rb") as opened:
        stream = opened if opened.seekable() else io.BytesIO(opened.read())
        try:
            image = _decode(stream, side, box)
        except (OSError, SyntaxError, ValueError):
            stream.seek(0)
            versions = mended(stream.read(MENDED_BYTES))
            if not versions:
                raise
            image = _decode(io.BytesIO(versions[0]), side, box)
            others = (_decode(io.BytesIO(version), side, box) for version in versions[1:])
            if any(other.tobytes() != image.tobytes() for other in others):
                raise
        return _flatten(image)


def plain(image: Image.Image, name: object) -> Image.Image:
    """An image that is already open, as `decoded` would give its file."""
    with _naming_errors(name):
        _check_size(*image.size)
        image.load()
        return _flatten(_upright(image))


def fitted(image: Image.Image, how: Preparation, name: object) -> np.ndarray:
    """Channels first. With `how.resize`, exactly as torchvision's Resize and CenterCrop."""
    channels, height, width = how.shape
    if isinstance(how.resize, int):
        short = min(image.size)
        size = int(how.resize * image.width / short), int(how.resize * image.height / short)
    else:
        size = (how.resize[1], how.resize[0]) if how.resize else (width, height)
    if size[0] * size[1] > MAX_PIXELS:
        raise InputError(f"{name} is too long and thin to be resized by its shorter side")
    if image.mode != (mode := "L" if channels == 1 else "RGB"):
        image = image.convert(mode)
    image = image.resize(size, Image.Resampling[how.interpolation.upper()])
    if size != (width, height):
        left, top = _margin(size[0], width), _margin(size[1], height)
        image = image.crop((left, top, left + width, top + height))
    return np.asarray(image).reshape(height, width, channels).transpose(2, 0, 1)


def is_heic(stream: IO[bytes]) -> bool:
    """Judged by content, since phones also hand out HEIC photos named .jpg."""
    stream.seek(0)
    start = stream.read(40)
    stream.seek(0)
    return start[4:8] == b"ftyp" and start[8:12] in _HEIC_BRANDS and b"avif" not in start


def are_large(files: Sequence[Entry]) -> bool:
    """Whether threads would decode them faster."""
    sizes = [
        file.size if isinstance(file, Member) else os.stat(file).st_size  # noqa: PTH116
        for file in files[:: len(files) // 16 + 1]
        if isinstance(file, Member) or os.access(file, os.R_OK)
    ]
    return sum(sizes) > SMALL_BYTES * len(sizes)


@contextmanager
def quiet_pillow() -> Iterator[None]:
    """Pillow warns of odd metadata, and of sizes that MAX_PIXELS already rules on.

    Beside other threads, `catch_warnings` could put back the wrong filters.
    """
    filters = cast(list[Any], warnings.filters)
    filters.insert(0, own := ("ignore", None, Warning, re.compile(r"PIL\b"), 0))
    try:
        yield
    finally:
        with suppress(ValueError):
            filters.remove(own)


@contextmanager
def _naming_errors(name: object) -> Iterator[None]:
    try:
        yield
    except (InputError, ImportError):
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{name} {_TOO_LARGE}") from None
    except UnidentifiedImageError:
        raise InputError(f"{name} is corrupt or not an image") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{name} cannot be read: {error.strerror}") from None
    except Exception as error:  # Damaged input makes the decoders raise many types.
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"{name} is corrupt, cut short or unsupported ({cause})") from None


def _margin(side: int, kept: int) -> int:
    """Negative where the image is too small, and gets a black border."""
    return round((side - kept) / 2) if side >= kept else -((kept - side) // 2)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError


def _decode(stream: IO[bytes], side: int | None, box: Box | None) -> Image.Image:
    image = _open_heic(stream) if is_heic(stream) else Image.open(stream, formats=FORMATS)
    _check_size(*image.size)
    if image.format == "PNG":  # Decoding alone does not check its checksums.
        image.verify()
        image = Image.open(stream, formats=["PNG"])
    if box:
        left, top, right, bottom = box
        return image.crop((left, top, min(right, image.width), min(bottom, image.height)))
    if side:
        image.draft(None, (side, side))
    image.load()
    return _upright(image)


def _open_heic(stream: IO[bytes]) -> Image.Image:
    from pi_heif import open_heif

    photo = open_heif(stream)
    _check_size(*photo.size)
    return photo.to_pillow()


def _upright(image: Image.Image) -> Image.Image:
    # ImageOps.exif_transpose also rewrites the other tags, and fails on some cameras' odd ones.
    try:
        turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, TypeError, struct.error):  # Viewers ignore bad EXIF too.
        return image
    return image if turn is None else image.transpose(turn)


def _flatten(image: Image.Image) -> Image.Image:
    """Any pixel mode as 8-bit grey or RGB."""
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion clips these at 255, which leaves a white picture.
        white = 1 if image.mode == "F" else 65535
        values = np.asarray(image, np.float32)
        if not 0 <= values.min() <= values.max() <= white:
            raise ValueError(f"pixel values lie outside 0 to {white}")
        return Image.fromarray((values * (255 / white)).round().astype(np.uint8))
    if image.mode == "CMYK" and (inks := image.info.get("icc_profile")):
        from PIL import ImageCms

        # Like a browser, ignore a profile that is damaged or is not one of inks.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.buildTransform(io.BytesIO(inks), srgb, "CMYK", "RGB").apply(image)
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("RGB")
