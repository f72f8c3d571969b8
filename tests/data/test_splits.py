import shutil
import weakref

import numpy as np
import pytest
import torch
import toys
from PIL import Image

from lifelong.data.benchmark import SPLITS, Benchmark, rotate
from lifelong.data.lazy import CPU
from lifelong.data.settings import Data
from lifelong.data.splits import prepare
from lifelong.errors import InputError
from lifelong.study.jobs import spread


@pytest.fixture(autouse=True)
def small_source(monkeypatch):
    monkeypatch.setattr("lifelong.data.sources.load", lambda *_: toys.source())


def prepared(kind, tasks=3, **changes):
    return prepare(Data(source="sample", tasks=kind, task_count=tasks, **changes), None, None)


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
    return prepare(Data(source="folders", tasks=list(tasks), size=4), root, root)


@pytest.mark.parametrize("kind", ["permutation", "rotation", "classes"])
def test_splits_are_disjoint_and_a_tenth_of_each_class_is_validation(kind):
    benchmark, classes = Benchmark(prepared(kind), CPU), 2 if kind == "classes" else 6
    for task in (1, 2, 3):
        parts = [benchmark.examples(task, split) for split in SPLITS]
        counts = [part.labels.unique(return_counts=True)[1].tolist() for part in parts]
        assert counts == [[18] * classes, [2] * classes, [5] * classes]
        assert len(set().union(*map(contents, parts))) == 25 * classes


def test_class_tasks_have_their_own_outputs_and_keep_their_names():
    benchmark, source = Benchmark(prepared("classes"), CPU), toys.source()
    assert benchmark.classes == [range(2), range(2, 4), range(4, 6)]
    named = zip(source.test_images, source.test_labels, strict=True)
    names = {image.tobytes(): source.classes[label] for image, label in named}
    for task, own in enumerate(benchmark.classes, 1):
        examples = benchmark.examples(task, "test")
        for image, label in zip(examples.images, examples.labels, strict=True):
            assert benchmark.names[label] == names[image.numpy().tobytes()]
            assert (~examples.mask[label]).nonzero().flatten().tolist() == list(own)


def test_a_permuted_task_moves_the_pixels_of_every_split_alike():
    def order(splits, task):
        splits.examples["test"].images[0] = torch.arange(36).view(6, 6)
        return Benchmark(splits, CPU).examples(task, "test").images[0].flatten().long()

    splits = prepared("permutation")
    orders, benchmark = torch.stack([order(splits, n) for n in (1, 2, 3)]), Benchmark(splits, CPU)
    assert len(orders.unique(dim=0)) == 3 and (orders.sort().values == torch.arange(36)).all()
    for split in SPLITS:
        first, third = (benchmark.examples(task, split).images.flatten(1) for task in (1, 3))
        assert torch.equal(third, first[:, orders[2]])
    assert all(order(prepared("permutation", 5), n + 1).equal(orders[n]) for n in range(3))


def test_ten_rotated_tasks_are_18_degrees_apart():
    splits = prepared("rotation", 10)
    images, benchmark = splits.examples["test"].images, Benchmark(splits, CPU)
    for task, degrees in enumerate(range(0, 180, 18), 1):
        assert torch.equal(benchmark.examples(task, "test").images, rotate(images, degrees))
    assert torch.equal(rotate(images, 90), images.rot90(1, (2, 3)))
    assert torch.equal(rotate(images, 0), images)


@pytest.mark.parametrize("kind", ["permutation", "rotation", "classes"])
def test_the_data_set_is_not_copied_for_each_task(kind):
    for tasks in (1, 3):
        splits = prepared(kind, tasks)
        assert sum(len(own.images) for own in splits.examples.values()) == 150
    benchmark, stored = Benchmark(splits, CPU), splits.examples["train"].images.untyped_storage()
    for task in (1, 2, 3):
        own = benchmark.task(task).train.images.untyped_storage()
        if task == 1 and kind != "classes":
            assert own.data_ptr() == stored.data_ptr()
            continue
        assert own.nbytes() == stored.nbytes() // (3 if kind == "classes" else 1)
        own = weakref.ref(own)
        assert own() is None


def test_the_seed_alone_decides_the_splits_and_a_limit_counts_by_class():
    first, again, other = (
        [(own.images, own.labels) for own in prepared("classes", seed=n, limit=3).examples.values()]
        for n in (0, 0, 1)
    )
    toys.assert_same(first, again)
    assert not torch.equal(first[0][0], other[0][0])
    assert first[0][1].bincount().tolist() == [3] * 6


@pytest.mark.parametrize(
    ("tasks", "message"), [(4, "needs at least two"), (7, "6 classes are too few for 7 tasks")]
)
def test_too_many_tasks_for_the_classes_are_refused(tasks, message):
    with pytest.raises(InputError, match=message):
        Benchmark(prepared("classes", tasks), CPU).check()


@pytest.mark.parametrize(
    ("second", "names", "setting"),
    [("ab", "mnab", "task"), ("mn", "mn", "domain"), ("an", "mna", "class")],
)
def test_new_classes_never_take_the_labels_of_old_ones(tmp_path, second, names, setting):
    benchmark = Benchmark(from_folders(tmp_path, january="mn", february=second), CPU)
    assert (benchmark.names, benchmark.setting) == (list(names), setting)
    for task, expected in ((1, "mn"), (2, second)):
        parts = [benchmark.examples(task, split) for split in SPLITS]
        assert len(set().union(*map(contents, parts))) == sum(map(len, parts)) == 12
        for part in parts:
            carried = list(map(chr, part.images[:, 0, 0, 0].tolist()))
            assert [names[label] for label in part.labels] == carried
            assert set(carried) == set(expected)


def test_a_task_whose_only_output_is_always_right_is_refused(tmp_path):
    with pytest.raises(InputError, match="class"):
        Benchmark(from_folders(tmp_path, january="mn", february="a"), CPU).check()


@pytest.mark.parametrize("copy", ["february/m", "january/m/again", "january/n/mislabelled"])
def test_a_picture_that_is_there_twice_is_never_in_two_splits(tmp_path, copy):
    from_folders(tmp_path, january="mn", february="mn")
    shutil.copytree(tmp_path / "january/m", tmp_path / copy / "copies")
    data = Data(source="folders", tasks=["january", "february"], size=4)
    benchmark = Benchmark(prepare(data, tmp_path, tmp_path), CPU)
    pictures = [
        contents(benchmark.examples(1, split)) | contents(benchmark.examples(2, split))
        for split in SPLITS
    ]
    assert sum(map(len, pictures)) == len(set().union(*pictures)) == 24


def test_a_class_is_not_tested_in_a_folder_that_has_none_of_it_to_train_on(tmp_path):
    tested = from_folders(tmp_path, january="mn", february="ab").examples["test"].images[0]
    (tmp_path / "february/m").mkdir()
    Image.fromarray(tested.permute(1, 2, 0).numpy()).save(tmp_path / "february/m/copy.png")
    data = Data(source="folders", tasks=["january", "february"], size=4)
    benchmark = Benchmark(prepare(data, tmp_path, tmp_path), CPU)
    assert benchmark.examples(2, "test").labels.tolist() in ([2, 3], [3, 2])


def test_one_folder_is_dealt_into_tasks_with_no_picture_in_two_splits(tmp_path):
    from_folders(tmp_path, photos="abcdef")
    shutil.copytree(tmp_path / "photos/a", tmp_path / "photos/a/again")
    data = Data(source="folders", folder="photos", tasks="classes", task_count=3, size=4)
    benchmark = Benchmark(prepare(data, tmp_path, tmp_path), CPU)
    parts = [benchmark.examples(task, split) for task in (1, 2, 3) for split in SPLITS]
    assert list(map(len, parts)) == [8, 2, 2] * 3
    assert len(set().union(*map(contents, parts))) == 36
    for part in parts:
        carried = list(map(chr, part.images[:, 0, 0, 0].tolist()))
        assert [benchmark.names[label] for label in part.labels] == carried


@pytest.mark.parametrize(
    ("kind", "setting", "starts", "stops"),
    [
        ("classes", "task", [0, 2, 4], [2, 4, 6]),
        ("classes", "class", [0, 0, 0], [2, 4, 6]),
        ("classes", "domain", [0, 0, 0], [2, 2, 2]),
        *((kind, "task", [0, 6, 12], [6, 12, 18]) for kind in ("permutation", "rotation")),
        *((kind, "domain", [0, 0, 0], [6, 6, 6]) for kind in ("permutation", "rotation")),
    ],
)
def test_the_setting_decides_which_outputs_compete(kind, setting, starts, stops):
    benchmark, size = Benchmark(prepared(kind, setting=setting), CPU), stops[0]
    assert benchmark.classes == list(map(range, starts, stops))
    for number, own in enumerate(benchmark.classes, 1):
        task = benchmark.task(number)
        assert (task.setting, task.classes, len(task.names)) == (setting, own, own.stop)
        assert task.train.labels.unique().tolist() == list(own)[-size:]
        assert [n for head in task.old_heads for n in head] == [*range([0, *stops][number - 1])]
        if setting == "task":
            assert (~task.train.mask[own[0]]).nonzero().flatten().tolist() == list(own)
        else:
            assert task.train.mask is None


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("permutation", {"setting": "class"}),
        ("rotation", {"setting": "class"}),
        ("classes", {"setting": "domain", "first_classes": 4}),
    ],
)
def test_a_setting_that_the_tasks_cannot_have_is_refused(kind, changes):
    with pytest.raises(InputError, match=f"`setting: {changes['setting']}` needs"):
        Benchmark(prepared(kind, **changes), CPU)


def test_the_first_task_may_have_more_classes_than_the_others():
    benchmark = Benchmark(prepared("classes", first_classes=4, setting="class"), CPU)
    labels = [benchmark.task(number).train.labels.unique().tolist() for number in (1, 2, 3)]
    assert labels == [[0, 1, 2, 3], [4], [5]]


@pytest.mark.parametrize(("order", "different"), [("fixed", 1), ("by_seed", 3)])
def test_each_seed_may_have_its_own_order_of_the_classes(order, different):
    splits = prepared("classes", class_order=order)
    names = ["".join(Benchmark(splits, CPU, seed).names) for seed in (0, 1, 2, 0)]
    assert len(set(names)) == different and names[0] == names[3]
    assert {"".join(sorted(own)) for own in names} == {"abcdef"}
    jobs = [toys.job("sn", toys.CONV, seed) for seed in (0, 1, 2, 0)]
    assert spread(lambda tasks, own: ["".join(tasks.names)] * len(own), splits, jobs) == names
