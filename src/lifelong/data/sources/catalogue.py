"""The public data sets: where each comes from, and where a local copy is looked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lifelong.data.sources import cifar, cub, mnist, sample
from lifelong.data.sources.archives import archives_in, unpacked
from lifelong.data.sources.class_folders import read_copy
from lifelong.data.sources.download import Download
from lifelong.data.sources.source import Source
from lifelong.errors import InputError

Reader = Callable[[Path], Source | None]  # None: the folder holds no such layout.

_MNIST_MIRRORS = (
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "http://yann.lecun.com/exdb/mnist/",
)
_CIFAR_HOME = "https://www.cs.toronto.edu/~kriz/"
_CUB_HOME = "https://data.caltech.edu/records/65de6-vp158/files/"


def _download(name: str, md5: str, *homes: str, query: str = "") -> Download:
    return Download(name, md5, [home + name + query for home in homes])


@dataclass(frozen=True)
class Official:
    files: Sequence[Download]
    counts: tuple[int, int, int]  # classes, training images, test images


OFFICIAL = {
    "mnist": Official(
        [
            _download(name, md5, *_MNIST_MIRRORS)
            for name, md5 in [
                ("train-images-idx3-ubyte.gz", "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
                ("train-labels-idx1-ubyte.gz", "d53e105ee54ea40749a09fcbcd1e9432"),
                ("t10k-images-idx3-ubyte.gz", "9fb629c4189551a2d022fa330f9573f3"),
                ("t10k-labels-idx1-ubyte.gz", "ec29112dd5afa0611ce80d1b7f02629c"),
            ]
        ],
        (10, 60_000, 10_000),
    ),
    "cifar10": Official(
        [_download("cifar-10-python.tar.gz", "c58f30108f718f92721af3b95e74349a", _CIFAR_HOME)],
        (10, 50_000, 10_000),
    ),
    "cifar100": Official(
        [_download("cifar-100-python.tar.gz", "eb9058c3a382ffc7106e4002c42a8d85", _CIFAR_HOME)],
        (100, 50_000, 10_000),
    ),
    "cub200": Official(
        [
            _download(
                "CUB_200_2011.tgz",
                "97eceeb196236b17998738112f37df78",
                _CUB_HOME,
                query="?download=1",
            )
        ],
        (200, 5_994, 5_794),
    ),
}


def load(name: str, raw: Path, local: Path | None = None, size: int | None = None) -> Source:
    """A data set from `local` if given, else from `raw`, else downloaded into `raw/name`.

    `size` is the side of `cub200`'s crops, 224 by default; the others keep their own.
    """
    if name == "sample":
        return sample.read()
    if name not in OFFICIAL:
        raise InputError(f"there is no data set {name!r}; choose sample, {', '.join(OFFICIAL)}")
    files, read, home = OFFICIAL[name].files, _reader(name, size or 224), raw / name

    def official_in(folder: Path) -> list[Path]:
        return [path for path in archives_in(folder) if path.name == files[0].name]

    def places(folder: Path) -> list[Path]:
        # The official archive comes first: the folder may hold an unpacking that was cut off.
        return [*official_in(folder), folder, *archives_in(folder)]

    try:
        if local:
            if not local.expanduser().exists():
                raise InputError(f"{local} does not exist")
            source = _read_first(read, places(local.expanduser()))
        elif not (source := _read_first(read, [*places(home), *official_in(raw)])):
            for file in files:
                if not (home / file.name).exists():
                    file.save_in(home)
            source = _read_first(read, places(home))
        if not source:
            raise InputError(f"{local or home} holds no whole copy of {name}")
    except InputError as error:
        wanted = ", ".join(file.name for file in files)
        origin = files[0].urls[0].rpartition("/")[0] if files[1:] else files[0].urls[0]
        setting = f"set sources.{name} in params.yaml to"
        other = f"and {setting} null" if local else f"or {setting} a whole copy"
        raise InputError(f"{error}; put {wanted} from {origin} in {home}, {other}") from None
    return source


def _reader(name: str, size: int) -> Reader:
    counts = OFFICIAL[name].counts
    if name == "mnist":
        return lambda folder: mnist.read(folder) or read_copy(folder, (1, 28, 28), "", counts)
    if name == "cub200":
        # Plain train/ and test/ folders of CUB usually hold whole photos, so they are not taken.
        shape = (3, size, size)
        return lambda folder: (
            cub.read(folder, shape) or read_copy(folder, shape, "_cropped", counts)
        )
    official = cifar.CIFAR10 if name == "cifar10" else cifar.CIFAR100
    return lambda folder: official.read(folder) or read_copy(folder, cifar.SHAPE, "", counts)


def _read_first(read: Reader, places: Sequence[Path]) -> Source | None:
    for place in filter(Path.exists, places):
        with unpacked(place) as folder:
            if source := read(folder):
                return source
    return None
