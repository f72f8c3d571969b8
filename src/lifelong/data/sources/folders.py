"""Finding the images in a folder, and the classes that its sub-folders stand for."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from PIL import Image, UnidentifiedImageError

from lifelong.data.names import composed, is_text
from lifelong.data.sources.images import FORMATS, is_heic, quiet_pillow
from lifelong.data.sources.members import Entry, Member
from lifelong.data.sources.nesting import holder_of_classes
from lifelong.errors import InputError

E = TypeVar("E", Path, Member)
Skipped = dict[str, str] | None  # what could not be read, and why. None: refuse it instead

_READABLE = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".bmp", ".gif", ".tif"),
    *(".tiff", ".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".avif", ".heic", ".heif", ".hif"),
    *(".ico", ".pcx", ".qoi"),
}
# Most camera raw files would open as TIFF and give only their thumbnail.
_UNREADABLE = {
    *(".jxl", ".jxr", ".psd", ".xcf", ".svg", ".eps", ".emf", ".wmf", ".exr", ".hdr", ".tga"),
    *(".dds", ".icns", ".cur", ".sgi", ".ras", ".xbm", ".xpm", ".pam", ".fits", ".dcm", ".raw"),
    *(".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw"),
}
IMAGE_SUFFIXES = _READABLE | _UNREADABLE
_HOW_TO_LABEL = "put each class's images in a sub-folder, or give a CSV file of paths and labels"
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_TOOL_FOLDERS = re.compile(
    r"\.(_.*|git|hg|svn|dvc|v?env|idea|vscode|.*cache|ipynb_checkpoints|.*thumb.*|trash.*|comments"
    r"|appledouble|spotlight.*|fseventsd|temporaryitems|snapshots?|st(folder|versions)|picasa.*)",
    re.IGNORECASE,
)


def list_images(path: E, skipped: Skipped = None) -> list[E]:
    """The file itself, or every image at any depth of the folder, in order of name."""
    before = len(skipped or ())
    with quiet_pillow():
        images = [image for image, _ in _walk(path, skipped, named=True)]
    if not images and len(skipped or ()) == before:
        raise InputError(f"{path} holds no images")
    return images


def list_classes(
    folder: E, known: Collection[str] = (), skipped: Skipped = None
) -> dict[str, list[E]]:
    """The images of each sub-folder, under its name, in order of name."""
    found: dict[str, list[tuple[E, tuple[str, ...]]]] = {}
    with quiet_pillow():
        for subfolder in _class_folders(folder, known, skipped):
            if not is_text(name := composed(subfolder.name)):
                raise InputError(f"{str(subfolder)!a} has a name that is not UTF-8; rename it")
            before = len(skipped or ())
            with skipping(subfolder, skipped):
                if images := list(_walk(subfolder, skipped)):
                    found.setdefault(name, []).extend(images)
                elif len(skipped or ()) == before:
                    raise InputError(f"{subfolder} holds no images")
    trails = {name: [trail for _, trail in images] for name, images in found.items()}
    if holder := holder_of_classes(trails, known):
        name, inner = holder
        if not inner:
            raise InputError(f"{folder}/{name} is no class's name; {_HOW_TO_LABEL}")
        raise InputError(
            f"{folder}/{name} holds class folders itself, such as {inner[0]!r}; give it, not its"
            " parent (if it is one class, move its images up out of its sub-folders)"
        )
    return {name: [image for image, _ in images] for name, images in found.items()}


def unwrapped(folder: Member, known: Collection[str]) -> Member:
    """Without the folders that packing put around an archive's class folders."""
    subfolders, files = _contents(folder)
    if len(subfolders) != 1 or composed(subfolders[0].name) in known or _has_images(files):
        return folder
    return unwrapped(subfolders[0], known) if _contents(subfolders[0])[0] else folder


def is_clutter(name: str) -> bool:
    """Whether a system or a tool put it there. None of them starts a name as `.22 LR` does."""
    return bool(re.match(r"\.[A-Za-z_~#@]", name)) or name in _SYSTEM_FOLDERS


@contextmanager
def skipping(name: object, skipped: Skipped) -> Iterator[None]:
    """If the block cannot read `name`, note why in `skipped`, or with none, refuse it."""
    try:
        try:
            yield
        except OSError as error:
            raise InputError(f"{name} cannot be read: {error.strerror or error}") from None
    except InputError as error:
        if skipped is None:
            raise
        skipped[str(name)] = str(error).removeprefix(f"{name} ")


def _class_folders(folder: E, known: Collection[str], skipped: Skipped) -> list[E]:
    with skipping(folder, None):
        subfolders, files = _contents(folder)
        hidden = [entry for entry in _entries(folder) if is_clutter(entry.name) and entry.is_dir()]
    for entry in hidden:
        if composed(entry.name) in known:
            subfolders.append(entry)
        elif entry.name not in _SYSTEM_FOLDERS and not _TOOL_FOLDERS.fullmatch(entry.name):
            with skipping(entry, skipped):
                if any(_walk(entry, {})):
                    raise InputError(f"{entry} is hidden but holds images; rename or remove it")
    if not subfolders:
        raise InputError(f"{folder} has no classes; {_HOW_TO_LABEL}")
    for file in files:
        with skipping(file, skipped):
            if _is_image(file):
                raise InputError(f"{file} lies beside the class folders; move it into one of them")
    return subfolders


def _walk(
    entry: E, skipped: Skipped, above: tuple[Entry, ...] = (), named: bool = False
) -> Iterator[tuple[E, tuple[str, ...]]]:
    """Each image, with the names of the folders between it and where the walk began."""
    with skipping(entry, skipped):
        if not entry.is_dir():
            if named or _is_image(entry):
                yield _in_known_format(entry), ()
            return
        if (real := entry.resolve() if isinstance(entry, Path) else entry) in above:
            raise InputError(f"{entry} is a link back to a folder that holds it")
        own = (entry.name,) if above else ()
        for child in _entries(entry):
            if not is_clutter(child.name):
                for image, trail in _walk(child, skipped, (*above, real)):
                    yield image, own + trail


def _entries(folder: E) -> list[E]:
    return sorted(folder.iterdir(), key=lambda entry: (composed(entry.name), entry.name))


def _contents(folder: E) -> tuple[list[E], list[E]]:
    """Its sub-folders and its files."""
    entries = [entry for entry in _entries(folder) if not is_clutter(entry.name)]
    return [e for e in entries if e.is_dir()], [e for e in entries if not e.is_dir()]


def _has_images(files: list[Member]) -> bool:
    return any(file.suffix.lower() in IMAGE_SUFFIXES for file in files)


def _is_image(file: Entry) -> bool:
    if file.suffix.lower() in IMAGE_SUFFIXES:
        return True
    if isinstance(file, Path) and file.exists() and not file.is_file():
        return False  # Opening a pipe would wait for ever.
    with file.open("rb") as stream:
        try:
            Image.open(stream, formats=FORMATS)
        except UnidentifiedImageError:
            return is_heic(stream)
        except Exception:  # It starts like an image; reading it will say what is wrong.
            return True
    return True


def _in_known_format(file: E) -> E:
    if isinstance(file, Path):
        file.stat()
    if file.suffix.lower() in _UNREADABLE:
        kind = file.suffix[1:].upper()
        raise InputError(f"{file} is {kind}, which cannot be read; convert it to JPEG or PNG")
    return file
