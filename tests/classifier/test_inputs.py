import io
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from classifier.pictures import SHAPE, as_files, draw
from PIL import Image
from torch.utils.data import ConcatDataset, DataLoader, Subset, TensorDataset
from torchvision import datasets, transforms

from lifelong.classifier import items, objects
from lifelong.classifier.examples import labelled
from lifelong.classifier.inputs import class_names, extended, listed, unlabelled
from lifelong.data import lazy
from lifelong.data.preparation import Preparation
from lifelong.errors import InputError

HOW, UNIT, CPU = Preparation(SHAPE), Preparation(SHAPE, unit_range=True), torch.device("cpu")
IMAGES, NAMES = draw({"cat": 0, "dog": 1}, 3)
PIXELS = IMAGES.numpy()
LAST = PIXELS.transpose(0, 2, 3, 1)


@pytest.fixture
def folder(tmp_path):
    return as_files(tmp_path / "photos", IMAGES, NAMES)


def read(found, how=HOW):
    return np.concatenate(list(found.chunks(how)))


def files(folder):
    return sorted(folder.glob("*/*"))


FORMS = {
    "tensor": lambda _: IMAGES,
    "channels last": lambda _: LAST,
    "list of arrays": lambda _: list(LAST),
    "list of tensors": lambda _: list(IMAGES),
    "paths": files,
    "array of paths": lambda folder: np.array(list(map(str, files(folder)))),
    "generator": lambda folder: iter(files(folder)),
    "bytes": lambda folder: [path.read_bytes() for path in files(folder)],
    "streams": lambda folder: [io.BytesIO(path.read_bytes()) for path in files(folder)],
    "PIL": lambda folder: [Image.open(path) for path in files(folder)],
}


@pytest.mark.parametrize("how", [HOW, Preparation((1, 8, 12)), Preparation((3, 8, 10), 12)])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_pixels_of_the_files(folder, form, how):
    expected = read(listed(folder).items, how)
    assert np.array_equal(read(listed((FORMS[form](folder), NAMES)).items, how), expected)
    assert np.array_equal(read(unlabelled([FORMS[form](folder)])[0], how), expected)


def test_sources_of_several_kinds_keep_their_order(folder, monkeypatch):
    monkeypatch.setattr(items, "CHUNK_ROWS", 4)
    first = files(folder)[0]
    found, _ = unlabelled([first, LAST[1], IMAGES[2:4] / 255, first.read_bytes(), folder / "dog"])
    assert found.paths == [first, None, None, None, None, *files(folder)[3:]]
    assert np.allclose(read(found), PIXELS[[0, 1, 2, 3, 0, 3, 4, 5]] / 255)
    assert found[[7, 0]].paths == [files(folder)[5], first]
    assert [found.picture(row, 8).size for row in range(5)] == [(8, 8)] * 5
    assert unlabelled([torch.ones(2, 5)])[0].picture(0, 8) is None


def test_grey_and_float_arrays_need_no_channels_in_front():
    assert np.array_equal(read(unlabelled([PIXELS[:, 0]])[0]), PIXELS[:, [0, 0, 0]])
    assert np.allclose(read(unlabelled([LAST / 255])[0]), PIXELS / 255)


@pytest.mark.parametrize("kept", [0, 2**20])
@pytest.mark.parametrize("transform", [None, transforms.ToTensor()])
def test_a_data_set_gives_its_class_names(folder, transform, kept, monkeypatch):
    monkeypatch.setattr(objects, "KEPT_BYTES", kept)
    whole = datasets.ImageFolder(folder, transform)
    found = listed(ConcatDataset([Subset(whole, [5, 0]), whole]))
    assert found.names == ["dog", "cat", *NAMES]
    expected = PIXELS[[5, 0, *range(6)]]
    assert np.allclose(read(found.items), expected / 255 if transform else expected)
    assert np.allclose(read(unlabelled([whole])[0]), read(found.items)[2:])


def test_a_data_set_s_own_labels_stand(folder):
    assert listed(TensorDataset(IMAGES, torch.arange(6))).names == list("012345")
    shifted = datasets.ImageFolder(folder, target_transform=lambda label: 1 - label)
    assert listed(shifted).names == list("111000")


def test_labels_may_be_gathered_one_by_one():
    numbers = torch.arange(3)
    for labels in (list(numbers), list(numbers.numpy()), numbers[:, None], range(3)):
        assert class_names(labels) == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (5, "give a folder"),
        (IMAGES, "give a folder"),
        (DataLoader(IMAGES), "not a DataLoader"),
        (["a.png", "b.png", "c.png"], "no labels"),
        (("a.png", ["cat"]), "one for each label"),
        (([None], ["cat"]), "input 0 is of type NoneType"),
        (([b"text"], ["cat"]), "input 0 is corrupt"),
        (([], []), "no inputs"),
        ((IMAGES, 3), "labels must be"),
        ((IMAGES[0], "abc"), "single input in a list"),
        ((torch.zeros(1, 3, 8, 8), [0]), r"not \(1, 3, 8, 8\)"),
        ((np.zeros((1, *SHAPE), complex), [0]), "real numbers"),
        ((np.full((1, *SHAPE), 1e300), [0]), "NaN or infinity"),
        ("labels.xlsx", "save it as CSV"),
        ("nowhere", "nowhere cannot be read"),
    ],
)
def test_bad_data_is_refused_with_its_cause(data, message):
    with pytest.raises(InputError, match=message):
        read(listed(data).items)


@pytest.mark.parametrize("how", [HOW, UNIT])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64])
def test_one_image_in_0_to_255_is_refused(how, dtype):
    images = (IMAGES / 255).to(dtype)
    images[4] = IMAGES[4]
    for given in (images, list(images)):
        with pytest.raises(InputError, match="not 0 to 1"):
            read(unlabelled([given])[0], how)
        with pytest.raises(InputError, match="not 0 to 1"):
            labelled([listed((given, NAMES))], ["cat", "dog"], how, CPU)


def test_only_a_model_that_normalises_refuses_other_floats():
    for floats in ((IMAGES / 255 - 0.45) / 0.22, IMAGES * 40.0, IMAGES / 50):
        assert np.array_equal(read(unlabelled([floats])[0]), floats)
        with pytest.raises(InputError, match="not 0 to 1"):
            read(unlabelled([floats])[0], UNIT)
    rows = torch.tensor([[30.0, 200.0]])
    assert np.array_equal(read(unlabelled([rows])[0], Preparation((2,))), rows)


def test_what_is_skipped_is_named(folder):
    bad = {"cat/empty.jpg": "corrupt", "cat/raw.nef": "is NEF", "eel/cut.png": "corrupt"}
    (folder / "eel").mkdir()
    for name in bad:
        (folder / name).touch()
    (folder / "dog/gone.png").symlink_to("nowhere")
    bad["dog/gone.png"] = "cannot be read"
    found = listed(folder, skip_unreadable=True)
    assert found.names == NAMES and np.array_equal(read(found.items), PIXELS)
    assert found.skipped.keys() == {str(folder / name) for name in bad}
    assert all(cause in found.skipped[str(folder / name)] for name, cause in bad.items())
    assert unlabelled([folder], skip_unreadable=True)[1] == found.skipped
    with pytest.raises(InputError, match="no image could be read.*cut.png"):
        unlabelled([folder / "eel"], skip_unreadable=True)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_latin_1_file_name_is_read(folder):
    (folder / "dog/5.png").rename(folder / os.fsdecode(b"dog/caf\xe9.png"))
    assert np.array_equal(read(listed(folder).items), PIXELS)


@pytest.mark.parametrize(
    ("known", "new"),
    [
        *[("golden retriever", new) for new in ("golden_retriever", "Golden-Retriever")],
        *[("golden retriever", new) for new in ("GoldenRetriever", "golden\xa0retriever\u200b")],
        ("00007", "7"),
        ("cat", "cat."),
    ],
)
def test_a_respelt_class_is_refused(known, new):
    with pytest.raises(InputError, match="differs from class"):
        extended([known], [{new}])


def test_signs_and_numbers_tell_classes_apart():
    assert len(extended(["1", "A", "1-2", "C"], [{"-1", "A-", "12", "C++", "10"}])) == 9


def test_examples_are_held_only_if_they_fit(folder, monkeypatch):
    parts = [listed(folder), listed((IMAGES, NAMES)), listed((list(LAST[::-1]), NAMES[::-1]))]
    stored, tensor, arrays = labelled(parts, ["dog", "cat"], HOW, CPU)
    assert tensor.images.data_ptr() == IMAGES.data_ptr()
    assert stored.images.equal(arrays.images) and stored.labels.equal(arrays.labels)
    monkeypatch.setattr(lazy, "HELD_BYTES", 0)
    monkeypatch.setattr(lazy, "CHUNK_ROWS", 4)
    (large,) = labelled(parts[:1], ["dog", "cat"], HOW, CPU)
    assert not large.in_memory and large.labels.tolist() == [1, 1, 1, 0, 0, 0]
    assert torch.cat([chunk.images for chunk in large.chunks()]).equal(IMAGES)


def test_reading_inputs_imports_nothing_slow():
    slow = {"torch", "pandas", "pydantic", "scipy", "tqdm", "pi_heif"}
    code = f"import sys, lifelong.classifier.inputs; assert not {slow} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
