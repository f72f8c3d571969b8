import shutil

import numpy as np
import pytest
import torch
import toys
from PIL import Image

from lifelong.data.splits import SPLITS, Data, prepare
from lifelong.data.tasks import Benchmark, rotate
from lifelong.errors import InputError

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def small_source(monkeypatch):
    monkeypatch.setattr("lifelong.data.sources.load", lambda *_: toys.source())


def prepared(kind, tasks=3, **changes):
    return prepare(Data(source="sample", tasks=kind, **changes), tasks, None, None)


def contents(examples):
    return {image.numpy().tobytes() for image in examples.images}


def from_folders(root, **tasks):
    """Each class name is a letter, which its images carry in their first pixel."""
    random = np.random.default_rng(0)
    for task, names in tasks.items():
        for name in names:
            (root / task / name).mkdir(parents=True)
            for number in range(6):
                pixels = random.integers(0, 256, (4, 4, 3), np.uint8)
                pixels[0, 0] = ord(name)
                Image.fromarray(pixels).save(root / task / name / f"{number}.png")
    return prepare(Data(source="folders", tasks=list(tasks), size=4), len(tasks), root, root)


@pytest.mark.parametrize("kind", ["permutation", "rotation", "classes"])
def test_splits_are_disjoint_and_a_tenth_of_each_class_is_validation(kind):
    benchmark, classes = Benchmark(*prepared(kind), CPU), 2 if kind == "classes" else 6
    for task in (1, 2, 3):
        parts = [benchmark.examples(task, split) for split in SPLITS]
        counts = [part.labels.unique(return_counts=True)[1].tolist() for part in parts]
        assert counts == [[18] * classes, [2] * classes, [5] * classes]
        assert len(set().union(*map(contents, parts))) == 25 * classes


def test_class_tasks_have_their_own_outputs_and_keep_their_names():
    tensors, plan = prepared("classes")
    benchmark, source = Benchmark(tensors, plan, CPU), toys.source()
    assert benchmark.classes == [range(2), range(2, 4), range(4, 6)]
    named = zip(source.test_images, source.test_labels, strict=True)
    names = {image.tobytes(): source.classes[label] for image, label in named}
    for task, own in enumerate(benchmark.classes, 1):
        examples = benchmark.examples(task, "test")
        for image, label in zip(examples.images, examples.labels, strict=True):
            assert plan["names"][label] == names[image.numpy().tobytes()]
            assert (~examples.foreign[label]).nonzero().flatten().tolist() == list(own)


def test_a_permuted_task_moves_the_pixels_of_every_split_alike():
    tensors, plan = prepared("permutation")
    benchmark, orders = Benchmark(tensors, plan, CPU), tensors["permutations"]
    assert len(orders.unique(dim=0)) == 3 and (orders.sort().values == torch.arange(36)).all()
    for split in SPLITS:
        first, third = (benchmark.examples(task, split).images.flatten(1) for task in (1, 3))
        assert torch.equal(third, first[:, orders[2]])
    assert torch.equal(prepared("permutation", 5)[0]["permutations"][:3], orders)


def test_ten_rotated_tasks_are_18_degrees_apart():
    tensors, plan = prepared("rotation", 10)
    images = tensors["test/images"]
    assert plan["angles"] == list(range(0, 180, 18))
    assert torch.equal(
        Benchmark(tensors, plan, CPU).examples(6, "test").images, images.rot90(1, (2, 3))
    )
    assert torch.equal(rotate(images, 0), images)


@pytest.mark.parametrize("kind", ["permutation", "rotation", "classes"])
def test_fault_6_the_data_set_is_not_copied_for_each_task(kind):
    for tasks in (1, 3):
        tensors, plan = prepared(kind, tasks)
        assert sum(len(tensors[f"{split}/images"]) for split in SPLITS) == 150
    benchmark, stored = Benchmark(tensors, plan, CPU), tensors["train/images"].untyped_storage()
    for task in (1, 2, 3) if kind == "classes" else (1,):
        assert benchmark.task(task).train.images.untyped_storage().data_ptr() == stored.data_ptr()


def test_the_seed_alone_decides_the_splits_and_a_limit_counts_by_class():
    first, again, other = (prepared("classes", seed=seed, limit=3)[0] for seed in (0, 0, 1))
    toys.assert_same(first, again)
    assert not torch.equal(first["train/images"], other["train/images"])
    assert first["train/labels"].bincount().tolist() == [3] * 6


def test_too_many_tasks_for_the_classes_are_refused():
    with pytest.raises(InputError, match="6 classes are too few for 4 tasks"):
        prepared("classes", 4)


@pytest.mark.parametrize(
    ("second", "names", "shared"), [("ab", "mnab", False), ("mn", "mn", True), ("an", "mna", True)]
)
def test_fault_8_new_classes_never_take_the_labels_of_old_ones(tmp_path, second, names, shared):
    tensors, plan = from_folders(tmp_path, january="mn", february=second)
    assert (plan["names"], plan["shared_head"]) == (list(names), shared)
    benchmark = Benchmark(tensors, plan, CPU)
    assert benchmark.outputs == len(names)
    for task, expected in ((1, "mn"), (2, second)):
        parts = [benchmark.examples(task, split) for split in SPLITS]
        assert len(set().union(*map(contents, parts))) == sum(map(len, parts)) == 12
        for part in parts:
            carried = list(map(chr, part.images[:, 0, 0, 0].tolist()))
            assert [names[label] for label in part.labels] == carried
            assert set(carried) == set(expected)


def test_a_task_whose_only_output_is_always_right_is_refused(tmp_path):
    with pytest.raises(InputError, match="class"):
        from_folders(tmp_path, january="mn", february="a")


@pytest.mark.parametrize("copy", ["february/m", "january/m/again", "january/n/mislabelled"])
def test_a_picture_that_is_there_twice_is_never_in_two_splits(tmp_path, copy):
    from_folders(tmp_path, january="mn", february="mn")
    shutil.copytree(tmp_path / "january/m", tmp_path / copy / "copies")
    data = Data(source="folders", tasks=["january", "february"], size=4)
    benchmark = Benchmark(*prepare(data, 2, tmp_path, tmp_path), CPU)
    pictures = [
        contents(benchmark.examples(1, split)) | contents(benchmark.examples(2, split))
        for split in SPLITS
    ]
    assert sum(map(len, pictures)) == len(set().union(*pictures)) == 24
