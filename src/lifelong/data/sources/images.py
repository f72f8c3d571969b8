"""Image files, however they were saved, as uint8 arrays of one shape."""

import io
import os
import struct
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError
from tqdm import tqdm

from lifelong.errors import InputError

Shape = tuple[int, int, int]  # channels (1 or 3), height, width
Box = tuple[int, int, int, int]  # left, top, right, bottom

MAX_PIXELS = 120_000_000
# Pillow's other decoders stay off: some start outside programs, and none is used for photos.
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "JPEG2000", "AVIF")
SMALL_BYTES = 8000  # such a file is mostly parsing, and threads would only fight over the GIL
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
    images = np.empty((len(paths), *shape), np.uint8)
    threads = 1 if _are_small(paths) else min(8, os.cpu_count() or 1)
    step = min(64, len(paths) // (4 * threads) + 1)

    def fill(start: int) -> int:
        indices = range(start, min(start + step, len(paths)))
        for index in indices:
            images[index] = _read(paths[index], shape, boxes[index] if boxes else None)
        return len(indices)

    progress = tqdm(total=len(paths), desc="reading images", delay=2, leave=False, disable=None)
    with warnings.catch_warnings(), progress, ThreadPoolExecutor(threads) as pool:
        # Pillow warns of odd metadata and of sizes that MAX_PIXELS already rules on.
        warnings.filterwarnings("ignore", module="PIL")
        for count in pool.map(fill, range(0, len(paths), step)):
            progress.update(count)
    return images


def is_heic(path: Path) -> bool:
    """Judged by content, since phones also hand out HEIC photos named .jpg."""
    with path.open("rb") as file:
        return file.read(12)[4:] in (b"ftypheic", b"ftypheix", b"ftypmif1")


def _are_small(paths: Sequence[Path]) -> bool:
    sample = [path for path in paths[:: len(paths) // 16 + 1] if os.access(path, os.R_OK)]
    return sum(map(os.path.getsize, sample)) <= SMALL_BYTES * len(sample)


def _read(path: Path, shape: Shape, box: Box | None) -> np.ndarray:
    channels, height, width = shape
    try:
        image = _flatten(_decode(path, max(height, width), box))
    except Image.DecompressionBombError:
        raise InputError(f"{path} {_TOO_LARGE}") from None
    except UnidentifiedImageError:
        cause = "is HEIC; convert it to JPEG" if is_heic(path) else "is corrupt or not an image"
        raise InputError(f"{path} {cause}") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except Exception as error:  # Damaged input makes Pillow's decoders raise many types.
        raise InputError(f"{path} is corrupt, cut short or unsupported ({error})") from None
    image = image.convert("L" if channels == 1 else "RGB")
    pixels = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))
    return pixels.reshape(height, width, channels).transpose(2, 0, 1)


def _decode(path: Path, side: int, box: Box | None) -> Image.Image:
    with Path(path).open("rb") as file:
        image = Image.open(file, formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if image.format == "PNG":  # Decoding alone does not check its checksums.
            image.verify()
            image = Image.open(file, formats=["PNG"])
        if box:
            left, top, right, bottom = box
            return image.crop((left, top, min(right, image.width), min(bottom, image.height)))
        # A JPEG decodes far faster at 1/2 to 1/8 scale; twice the final size keeps it sharp.
        image.draft(None, (2 * side, 2 * side))
        image.load()
        return _upright(image)


def _upright(image: Image.Image) -> Image.Image:
    # ImageOps.exif_transpose also rewrites the other tags, and fails on some cameras' odd ones.
    try:
        turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, struct.error):  # Viewers ignore unreadable EXIF too.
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
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(io.BytesIO(inks), srgb, "CMYK", "RGB").apply(image)
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("RGB")
