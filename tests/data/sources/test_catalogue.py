import gzip
import hashlib
import pickle
import shutil
import struct
import threading
from dataclasses import astuple
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants
from PIL import Image

from lifelong.data.sources import load
from lifelong.data.sources.catalogue import OFFICIAL, Official
from lifelong.data.sources.download import Download
from lifelong.errors import InputError

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 3, 32, 32), np.uint8)
LABELS = np.arange(12) % 2
CLASSES = ["zebra", "ant"]


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """A folder on a loopback server that stands in for every official host."""
    folder = tmp_path / "served"
    folder.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.005,)).start()
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    mirrors = [f"http://127.0.0.1:{server.server_port}/{path}" for path in ("dead/", "")]

    def publish():
        for name, official in OFFICIAL.items():
            files = []
            for file in official.files:
                path = folder / file.name
                md5 = hashlib.md5(path.read_bytes() if path.exists() else b"").hexdigest()
                files.append(Download(file.name, md5, [url + file.name for url in mirrors]))
            monkeypatch.setitem(OFFICIAL, name, Official(files, (2, 10, 2)))

    publish()
    yield folder, publish
    server.shutdown()
    server.server_close()


def write_mnist(folder, zipped=True):
    folder.mkdir(parents=True, exist_ok=True)
    for split, rows in (("train", slice(10)), ("t10k", slice(10, 12))):
        for kind, values in (("images", PIXELS[rows, 0, :28, :28]), ("labels", LABELS[rows])):
            content = struct.pack(f">{1 + values.ndim}I", 0x800 + values.ndim, *values.shape)
            content += values.astype(np.uint8).tobytes()
            path = folder / f"{split}-{kind}-idx{values.ndim}-ubyte{'.gz' * zipped}"
            path.write_bytes(gzip.compress(content) if zipped else content)


def python2_batch(pixels, labels, key):
    """A batch with the opcodes of the official files, which Python 2 wrote."""

    def text(value):
        return b"T" + struct.pack("<I", len(value)) + value

    return (
        b"\x80\x02}(" + text(b"data") + b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\n"
        b"K\x00\x85U\x01b\x87R(K\x01K" + bytes([len(labels)]) + b"M\x00\x0c\x86cnumpy\ndtype\n"
        b"U\x02u1K\x00K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89"
        + text(pixels.tobytes()) + b"tb" + text(key) + b"]("
        + b"".join(b"K" + bytes([label]) for label in labels) + b"eu."
    )  # fmt: skip


def write_cifar(folder, name="cifar10", binary=False):
    folder.mkdir(parents=True)
    fine = name == "cifar100"
    batches = {f"data_batch_{i + 1}": slice(2 * i, 2 * i + 2) for i in range(5)}
    batches = {"train": slice(10)} if fine else batches
    for batch, rows in {**batches, "test" if fine else "test_batch": slice(10, 12)}.items():
        pixels, labels = PIXELS[rows].reshape(-1, 3072), LABELS[rows]
        if binary:
            table = np.column_stack([*[labels + 7] * fine, labels, pixels])
            table.astype(np.uint8).tofile(folder / f"{batch}.bin")
        else:
            content = python2_batch(pixels, labels, b"fine_" * fine + b"labels")
            assert np.array_equal(pickle.loads(content, encoding="latin1")["data"], pixels)
            (folder / batch).write_bytes(content)
    if binary:
        (folder / ("fine_label_names.txt" if fine else "batches.meta.txt")).write_text(
            "\n".join(CLASSES) + "\n\n"
        )
    else:
        names = pickle.dumps({"fine_" * fine + "label_names": CLASSES})
        (folder / ("meta" if fine else "batches.meta")).write_bytes(names)
    return folder


def write_copy(folder, suffix=""):
    for index, (pixels, label) in enumerate(zip(PIXELS, LABELS, strict=True)):
        split = ("train" if index < 10 else "test") + suffix
        path = folder / split / CLASSES[label] / f"{99 - index}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.transpose(1, 2, 0)).save(path)
    return folder


def pack(folder, target, kind="gztar"):
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.make_archive(str(folder), kind, folder.parent, folder.name)).replace(target)


def assert_same(one, other):
    for left, right in zip(astuple(one), astuple(other), strict=True):
        np.testing.assert_array_equal(left, right, strict=True)


def assert_holds(source, pixels=PIXELS, classes=CLASSES):
    assert source.classes == sorted(classes)
    for images, labels, rows in (
        (source.train_images, source.train_labels, range(10)),
        (source.test_images, source.test_labels, range(10, 12)),
    ):
        assert (images.shape[1:], labels.dtype) == (pixels.shape[1:], np.int64)
        got = [(x.tobytes(), source.classes[y]) for x, y in zip(images, labels, strict=True)]
        assert sorted(got) == sorted((pixels[i].tobytes(), classes[LABELS[i]]) for i in rows)


def test_the_sample_is_balanced_and_its_splits_are_apart(tmp_path):
    source = load("sample", tmp_path)
    assert source.train_images.shape == (4000, 1, 28, 28)
    assert np.bincount(source.train_labels).tolist() == [400] * 10
    assert np.bincount(source.test_labels).tolist() == [100] * 10
    assert len({x.tobytes() for x in (*source.train_images, *source.test_images)}) == 5000
    ink = [source.train_images[source.train_labels == digit].mean() for digit in range(10)]
    assert (np.argmin(ink), np.argmax(ink)) == (1, 0)


@pytest.mark.parametrize("zipped", [True, False])
def test_mnist_gzipped_anew_or_not_at_all(tmp_path, zipped):
    write_mnist(tmp_path / "mnist/MNIST/raw", zipped)
    assert_holds(load("mnist", tmp_path), PIXELS[:, :1, :28, :28], list("0123456789"))


@pytest.mark.parametrize("zipped", [True, False])
def test_cut_mnist_says_which_file_to_put_where(tmp_path, zipped):
    write_mnist(tmp_path / "mnist", zipped)
    path = next(tmp_path.glob("mnist/t10k-images*"))
    path.write_bytes(path.read_bytes()[:-784])
    with pytest.raises(InputError, match=r"t10k-images\S+ is cut short.*; put .* in \S+mnist,"):
        load("mnist", tmp_path)


@pytest.mark.parametrize("name", ["cifar10", "cifar100"])
def test_every_form_of_cifar_gives_the_same_arrays(tmp_path, name):
    python, copy = write_cifar(tmp_path / "py", name), write_copy(tmp_path / "copy")
    binary = write_cifar(tmp_path / "bin", name, binary=True)
    pack(python, tmp_path / "raw" / OFFICIAL[name].files[0].name)
    source = load(name, tmp_path / "raw")
    assert_holds(source)
    archives = pack(binary, tmp_path / "b.tgz"), pack(copy, tmp_path / "c.zip", "zip")
    for local in (python, binary, copy, *archives):
        assert_same(load(name, tmp_path / "none", local), source)


def test_a_pickle_cannot_run_code(tmp_path):
    folder = write_cifar(tmp_path / "cifar10")
    (folder / "test_batch").write_text(f"cos\nmkdir\n(V{tmp_path / 'ran'}\ntR.")
    with pytest.raises(InputError, match="test_batch .* asks to run os.mkdir"):
        load("cifar10", tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[:-2000], lambda b: b[:9000] + b"??" + b[9002:], lambda b: b"<html>"],
    ids=["cut", "flipped", "page"],
)
def test_a_damaged_archive_is_refused(tmp_path, damage):
    path = pack(write_cifar(tmp_path / "py"), tmp_path / "cifar10/cifar-10-python.tar.gz")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"^\S+tar.gz is cut short or corrupt .*; put cifar-10.*$"):
        load("cifar10", tmp_path)


def test_half_a_folder_is_not_taken_for_data(tmp_path):
    (write_copy(tmp_path / "cifar100") / "train/ant/98.png").unlink()
    with pytest.raises(InputError, match="train has 9 images in 2 classes, but a whole copy"):
        load("cifar100", tmp_path)
    (write_cifar(tmp_path / "cifar10/py") / "data_batch_3").unlink()
    with pytest.raises(InputError, match="data_batch_3 cannot be read"):
        load("cifar10", tmp_path)


def test_cub_is_cut_to_its_boxes(tmp_path):
    root = tmp_path / "CUB_200_2011"
    tables = {"images": "", "bounding_boxes": "", "train_test_split": ""}
    for index, (pixels, label) in enumerate(zip(PIXELS, LABELS, strict=True)):
        name = f"{CLASSES[label]}/{index}.png"
        photo = Image.new("RGB", (50, 35))
        photo.paste(Image.fromarray(pixels.transpose(1, 2, 0)), (index, 3))
        (root / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        photo.save(root / "images" / name)
        values = name, f"{index}.0 3.0 32.0 40.0", int(index < 10)  # The box overshoots below.
        for table, value in zip(tables, values, strict=True):
            tables[table] += f"{index + 1} {value}\n"
    for table, text in tables.items():
        (root / f"{table}.txt").write_text(text)
    source = load("cub200", tmp_path, pack(root, tmp_path / "cub.tgz"), size=32)
    assert_holds(source)
    write_copy(tmp_path / "cub200", "_cropped")
    assert_same(load("cub200", tmp_path, size=32), source)
    assert load("cub200", tmp_path, root).test_images.shape == (2, 3, 224, 224)
    (root / "images.txt").write_text("1 zebra/0.png\n")
    with pytest.raises(InputError, match="list different images"):
        load("cub200", tmp_path, root)


def test_a_download_tries_each_mirror_and_happens_once(tmp_path, served):
    folder, publish = served
    archive = pack(write_cifar(tmp_path / "py"), folder / "cifar-10-python.tar.gz")
    publish()
    assert_holds(load("cifar10", tmp_path / "raw"))
    archive.unlink()
    assert_holds(load("cifar10", tmp_path / "raw"))


def test_a_bad_download_leaves_nothing_and_the_next_run_goes_on(tmp_path, served):
    folder, publish = served
    write_mnist(folder)
    publish()
    path = folder / "t10k-images-idx3-ubyte.gz"
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    with pytest.raises(InputError, match=f"{path.name} could not be downloaded .*wrong checksum"):
        load("mnist", tmp_path / "raw")
    assert [left.name[:5] for left in (tmp_path / "raw/mnist").iterdir()] == ["train"] * 2
    path.write_bytes(whole)
    assert len(load("mnist", tmp_path / "raw").test_labels) == 2


def test_a_dead_host_says_which_file_to_put_where(tmp_path):
    with pytest.raises(InputError, match=r"put CUB_200_2011.tgz from http\S+ in \S+raw/cub200,"):
        load("cub200", tmp_path / "raw")


def test_a_wrong_name_or_local_path_is_refused_without_a_download(tmp_path):
    with pytest.raises(InputError, match="no data set 'minst'"):
        load("minst", tmp_path)
    with pytest.raises(InputError, match="typo does not exist"):
        load("mnist", tmp_path, tmp_path / "typo")
    with pytest.raises(InputError, match="served holds no whole copy of mnist"):
        load("mnist", tmp_path, tmp_path / "served")
