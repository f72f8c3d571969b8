"""The public data sets: where each comes from, and where a local copy is looked for."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from lifelong.data.sources import cifar, cub, gtsrb, mnist, pacs, sample
from lifelong.data.sources.archives import archives_in, unpacked
from lifelong.data.sources.class_folders import read_copy
from lifelong.data.sources.download import Download
from lifelong.data.sources.listing import Listing
from lifelong.data.sources.source import Source
from lifelong.errors import InputError

# From a folder, or from one for each of the official archives. None: they hold no such layout.
Reader = Callable[..., Source | Listing | None]
SIDES = {"cub200": 224, "gtsrb": 32, "pacs": 224}  # by default, where images differ in size

_MNIST_MIRRORS = (
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "http://yann.lecun.com/exdb/mnist/",
)
_CIFAR_HOME = "https://www.cs.toronto.edu/~kriz/"
_CUB_HOME = "https://data.caltech.edu/records/65de6-vp158/files/"
_GTSRB_HOME = "https://sid.erda.dk/public/archives/daaeac0d7ce1152aea9b61d9f1e19370/"


def _download(name: str, md5: str, *homes: str, query: str = "") -> Download:
    return Download(name, md5, [home + name + query for home in homes])


@dataclass(frozen=True)
class Official:
    files: Sequence[Download]  # none if no script can download it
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
    "gtsrb": Official(
        [
            _download(name, md5, _GTSRB_HOME)
            for name, md5 in [
                ("GTSRB-Training_fixed.zip", "513f3c79a4c5141765e10e952eaa2478"),
                ("GTSRB_Final_Test_Images.zip", "c7e4e6327067d32654124b0fe9e82185"),
                ("GTSRB_Final_Test_GT.zip", "fe31e9c9270bbcd7b84b7f21a9d9d9e5"),
            ]
        ],
        (43, 26_640, 12_630),
    ),
    "pacs": Official([], (7, 7_984, 2_007)),
}


def load(name: str, raw: Path, local: Path | None = None, size: int | None = None) -> Source:
    """A data set from `local` if given, else from `raw`, else downloaded into `raw/name`.

    `size` is the side of the images of the sets in `SIDES`; the others keep their own.
    """
    if name == "sample":
        return sample.read()
    with opened(name, raw, local, size) as found:
        return found.read(_shape(name, size)) if isinstance(found, Listing) else found


@contextmanager
def opened(
    name: str, raw: Path, local: Path | None = None, size: int | None = None
) -> Iterator[Source | Listing]:
    """As `load`, but GTSRB and PACS stay files, which can be read inside the block."""
    if name not in OFFICIAL:
        raise InputError(f"there is no data set {name!r}; choose sample, {', '.join(OFFICIAL)}")
    files, read, home = OFFICIAL[name].files, _reader(name, size), raw / name

    def official_in(folder: Path) -> list[Path]:
        return [path for path in archives_in(folder) if path.name in (own.name for own in files)]

    def places(folder: Path) -> list[list[Path]]:
        # The official archives come first: the folder may hold an unpacking that was cut off.
        return [official_in(folder), [folder], *([path] for path in archives_in(folder))]

    try:
        with ExitStack() as kept:
            if local:
                if not local.expanduser().exists():
                    raise InputError(f"{local} does not exist")
                found = _read_first(read, places(local.expanduser()), kept)
            elif not (found := _read_first(read, [*places(home), official_in(raw)], kept)):
                for file in files:
                    if not (home / file.name).exists():
                        file.save_in(home)
                found = _read_first(read, places(home), kept)
            if not found:
                raise InputError(f"{local or home} holds no whole copy of {name}")
            yield found
    except InputError as error:
        setting = f"set sources.{name} in params.yaml to"
        other = f"and {setting} null" if local else f"or {setting} a whole copy"
        raise InputError(f"{error}; {_wanted(files)} in {home}, {other}") from None


def _wanted(files: Sequence[Download]) -> str:
    if not files:
        styles = ", ".join(pacs.STYLES)
        return f"it has no automatic download, so put its folders {styles} or an archive of them"
    origin = files[0].urls[0].rpartition("/")[0] if files[1:] else files[0].urls[0]
    return f"put {', '.join(file.name for file in files)} from {origin}"


def _shape(name: str, size: int | None) -> tuple[int, int, int]:
    return 3, size or SIDES[name], size or SIDES[name]


def _reader(name: str, size: int | None) -> Reader:
    counts = OFFICIAL[name].counts
    if name == "mnist":
        return lambda folder: mnist.read(folder) or read_copy(folder, (1, 28, 28), "", counts)
    if name == "cub200":
        # Plain train/ and test/ folders of CUB usually hold whole photos, so they are not taken.
        shape = _shape(name, size)
        return lambda folder: (
            cub.read(folder, shape) or read_copy(folder, shape, "_cropped", counts)
        )
    if name == "gtsrb":
        return lambda *folders: gtsrb.listed(folders, counts)
    if name == "pacs":
        return lambda folder: pacs.listed(folder, counts)
    official = cifar.CIFAR10 if name == "cifar10" else cifar.CIFAR100
    return lambda folder: official.read(folder) or read_copy(folder, cifar.SHAPE, "", counts)


def _read_first(
    read: Reader, places: Sequence[Sequence[Path]], kept: ExitStack
) -> Source | Listing | None:
    """A listing's files stay unpacked until `kept` closes."""
    for paths in places:
        if paths and all(map(Path.exists, paths)):
            with ExitStack() as folders:
                found = read(*(folders.enter_context(unpacked(path)) for path in paths))
                if isinstance(found, Listing):
                    kept.enter_context(folders.pop_all())
            if found:
                return found
    return None
