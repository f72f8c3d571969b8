"""Finding the images in a folder, and the classes that its sub-folders stand for."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, UnidentifiedImageError

from lifelong.data.sources.images import FORMATS, is_heic
from lifelong.errors import InputError

_READABLE = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".bmp", ".gif", ".tif"),
    *(".tiff", ".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".avif"),
}
# Most camera raw files would open as TIFF and give only their thumbnail.
_UNREADABLE = {
    *(".heic", ".heif", ".hif", ".jxl", ".psd", ".svg", ".eps", ".exr", ".tga", ".dcm", ".raw"),
    *(".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw"),
}
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_SPLIT_NAMES = {"train", "test", "val", "valid", "validation"}


def list_images(path: Path) -> list[Path]:
    """The file itself, or every image at any depth of the folder, in order of name."""
    with _naming_os_errors():
        images = list(_walk(path)) if path.is_dir() else [_in_known_format(path)]
    if not images:
        raise InputError(f"{path} holds no images")
    return images


def list_classes(folder: Path) -> dict[str, list[Path]]:
    """The images of each sub-folder, under its name, in order of name."""
    with _naming_os_errors():
        entries = _visible(folder)
        subfolders = [entry for entry in entries if entry.is_dir()]
        loose = [entry for entry in entries if not entry.is_dir() and _is_image(entry)]
    if not subfolders:
        raise InputError(f"{folder} has no classes; put each class's images in a sub-folder")
    if loose:
        raise InputError(f"{loose[0]} lies beside the class folders; move it into one of them")
    classes: dict[str, list[Path]] = {}
    for subfolder in subfolders:
        images = list_images(subfolder)
        name = _composed(subfolder.name)
        if any(unicodedata.category(letter) == "Cs" for letter in name):
            raise InputError(f"{str(subfolder)!a} has a name that is not UTF-8; rename it")
        if name.lower() in _SPLIT_NAMES and len(subfolders) <= 3 and _only_nested(subfolder):
            raise InputError(f"{subfolder} holds class folders itself; give it, not its parent")
        classes.setdefault(name, []).extend(images)
    return classes


def is_clutter(name: str) -> bool:
    """Whether an operating system, and not the user, put this file or folder there."""
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:
        raise InputError(f"{folder} is a link back to a folder that holds it")
    for entry in _visible(folder):
        if entry.is_dir():
            yield from _walk(entry, (*above, real))
        elif _is_image(entry):
            yield _in_known_format(entry)


def _visible(folder: Path) -> list[Path]:
    entries = (entry for entry in folder.iterdir() if not is_clutter(entry.name))
    return sorted(entries, key=lambda entry: (_composed(entry.name), entry.name))


def _only_nested(folder: Path) -> bool:
    return all(entry.is_dir() or not _is_image(entry) for entry in _visible(folder))


def _composed(name: str) -> str:
    """macOS stores é as two code points, other systems as one."""
    return unicodedata.normalize("NFC", name)


def _is_image(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in _READABLE or suffix in _UNREADABLE:
        return True
    if path.exists() and not path.is_file():  # Opening a pipe would wait for ever.
        return False
    with path.open("rb") as file:
        try:
            Image.open(file, formats=FORMATS)
        except UnidentifiedImageError:
            return is_heic(path)
        except Exception:  # It starts like an image; reading it will say what is wrong.
            return True
    return True


def _in_known_format(path: Path) -> Path:
    path.stat()
    if path.suffix.lower() in _UNREADABLE:
        kind = path.suffix[1:].upper()
        raise InputError(f"{path} is {kind}, which cannot be read; convert it to JPEG or PNG")
    return path


@contextmanager
def _naming_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}") from None
