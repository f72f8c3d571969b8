import shutil

import numpy as np
import pytest
from study.toy_sets import COUNTS, use_toy_counts, write_gtsrb, write_pacs

from lifelong.data.benchmark import Benchmark
from lifelong.data.lazy import CPU
from lifelong.data.settings import Data
from lifelong.data.sources import gtsrb, load, pacs
from lifelong.data.sources.catalogue import OFFICIAL, opened
from lifelong.data.splits import prepare
from lifelong.errors import InputError

ARCHIVES = [file.name for file in OFFICIAL["gtsrb"].files]


@pytest.fixture(autouse=True)
def toy_counts(monkeypatch):
    use_toy_counts(monkeypatch)


def assert_same(source, other):
    np.testing.assert_equal(vars(source), vars(other))


def test_gtsrb_knows_its_tracks_and_reads_the_labels_of_its_test_images(tmp_path):
    write_gtsrb(tmp_path / "gtsrb")
    with opened("gtsrb", tmp_path) as listing:
        assert len({file.group for file in listing.train}) == 4 * 3
        assert [file.label for file in listing.test] == [3, 2, 1, 0] * 3
    assert load("gtsrb", tmp_path).train_images.shape == (COUNTS["gtsrb"][1], 3, 32, 32)


def test_every_form_of_gtsrb_gives_the_same_arrays(tmp_path, monkeypatch):
    copy = write_gtsrb(tmp_path / "copy")
    source = load("gtsrb", tmp_path, copy)
    parts = "GTSRB/Training", "GTSRB/Final_Test", "GT-final_test.csv"
    for name, part in zip(ARCHIVES, parts, strict=True):
        shutil.make_archive(tmp_path / "raw/gtsrb" / name.removesuffix(".zip"), "zip", copy, part)
    assert_same(load("gtsrb", tmp_path / "raw"), source)
    (copy / "GTSRB/Final_Training").mkdir()
    (copy / "GTSRB/Training").rename(copy / "GTSRB/Final_Training/Images")
    with pytest.raises(InputError, match="24 training .* a whole copy has 4 classes, 39209"):
        load("gtsrb", tmp_path, copy)
    monkeypatch.setattr(gtsrb, "FINAL_TRAINING_IMAGES", 24)
    shutil.make_archive(tmp_path / "final", "gztar", copy)
    assert_same(load("gtsrb", tmp_path, tmp_path / "final.tar.gz"), source)


def test_gtsrb_s_table_without_labels_is_refused(tmp_path):
    (write_gtsrb(tmp_path / "gtsrb") / "GT-final_test.csv").write_text("Filename;Width\n0.ppm;9\n")
    with pytest.raises(InputError, match="GT-final_test.csv is cut short or corrupt .*ClassId"):
        load("gtsrb", tmp_path)


def test_every_fifth_file_of_pacs_is_for_testing(tmp_path):
    shutil.make_archive(
        tmp_path / "raw/pacs/PACS", "zip", write_pacs(tmp_path / "copy/kfold").parent
    )
    with opened("pacs", tmp_path / "raw") as listing:
        assert [file.path.name for file in listing.test] == ["0.png", "5.png"] * 8
        assert all(file.path.parts[-3] == file.group for file in listing.train)
    assert_same(
        load("pacs", tmp_path / "raw", size=8), load("pacs", tmp_path, tmp_path / "copy", 8)
    )


def test_pacs_says_where_to_put_it_and_refuses_a_part(tmp_path):
    with pytest.raises(InputError, match=r"no automatic download, so put .*sketch.* in \S+pacs,"):
        load("pacs", tmp_path)
    (write_pacs(tmp_path / "pacs") / "photo/dog/1.png").unlink()
    with pytest.raises(InputError, match="32 training and 15 test images, but a whole copy"):
        load("pacs", tmp_path)


def test_a_track_is_never_in_both_training_and_validation(tmp_path):
    source = load("gtsrb", tmp_path, write_gtsrb(tmp_path))
    track_of = {
        image.tobytes(): own
        for image, own in zip(source.train_images, source.groups[0], strict=True)
    }
    splits = prepare(Data(source="gtsrb", tasks="classes", task_count=2), tmp_path, tmp_path)
    train, held = (
        [track_of[image.numpy().tobytes()] for image in splits.examples[split].images]
        for split in ("train", "validation")
    )
    assert (len(train), len(held)) == (16, 8) and not set(train) & set(held)


def test_each_style_of_pacs_is_a_task(tmp_path):
    data = Data(source="pacs", tasks="styles", task_count=4, size=8, limit=2, test_limit=1)
    source = load("pacs", tmp_path, write_pacs(tmp_path), 8)
    benchmark = Benchmark(prepare(data, tmp_path, tmp_path), CPU)
    assert benchmark.setting == "domain"
    for number, style in enumerate(pacs.STYLES, 1):
        for split, images, groups, count in (
            ("train", source.train_images, source.groups[0], 4),
            ("test", source.test_images, source.groups[1], 2),
        ):
            own = {image.numpy().tobytes() for image in benchmark.examples(number, split).images}
            assert len(own) == count and own <= {x.tobytes() for x in images[groups == style]}


def test_only_the_first_classes_can_be_taken(tmp_path):
    data = Data(source="gtsrb", tasks="classes", task_count=1, class_count=3)
    splits = prepare(data, tmp_path, write_gtsrb(tmp_path))
    assert len(splits.plan["names"]) == 3
    assert all(own.labels.unique().tolist() == [0, 1, 2] for own in splits.examples.values())
