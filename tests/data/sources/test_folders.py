import pytest
import toys
from PIL import Image

from lifelong.data.settings import Data
from lifelong.data.sources.folders import list_classes, list_images
from lifelong.data.splits import prepare
from lifelong.errors import InputError


def write(root, *names):
    for shade, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), shade).save(root / name, "PNG")


def test_a_messy_folder_lists_like_a_clean_one(tmp_path):
    write(tmp_path, "cafe\u0301 noir/B.JPG", "cafe\u0301 noir/trip/no-suffix", "dog/a.WebP")
    write(tmp_path, ".DS_Store", "__MACOSX/dog/a.png", "dog/._a.png", "dog/.cache/a.png")
    for name in ("README", "labels.csv", "dog/Thumbs.db"):
        (tmp_path / name).write_text("not a picture")
    names = {name: [path.name for path in paths] for name, paths in list_classes(tmp_path).items()}
    assert list(names.items()) == [("caf\xe9 noir", ["B.JPG", "no-suffix"]), ("dog", ["a.WebP"])]
    assert [path.name for path in list_images(tmp_path)] == ["B.JPG", "no-suffix", "a.WebP"]
    assert list_images(tmp_path / "dog/a.WebP") == [tmp_path / "dog/a.WebP"]


def test_links_are_followed_but_not_in_circles(tmp_path):
    write(tmp_path, "store/a.png", "photos/cat/b.png")
    (tmp_path / "photos/dog").symlink_to(tmp_path / "store")
    assert list_classes(tmp_path / "photos")["dog"] == [tmp_path / "photos/dog/a.png"]
    (tmp_path / "store/again").symlink_to(tmp_path / "store")
    with pytest.raises(InputError, match="again is a link back"):
        list_classes(tmp_path / "photos")


@pytest.mark.parametrize("name", ["dog", "cat/b.png"])
def test_a_broken_link_is_not_skipped(tmp_path, name):
    write(tmp_path, "cat/a.png")
    (tmp_path / name).symlink_to(tmp_path / "unmounted")
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        list_classes(tmp_path)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "photos cannot be read"),
        (["a.png"], "photos has no classes"),
        (["cat/a.png", "dog/.DS_Store"], "dog holds no images"),
        (["cat/a.png", "b.png"], "b.png lies beside the class folders"),
        (["cat/a.png", "cat/IMG_1.HEIC"], "IMG_1.HEIC is HEIC"),
        (["cat/a.png", "cat/b.nef"], "b.nef is NEF"),
        (["train/cat/a.png", "test/cat/a.png"], "test holds class folders itself"),
    ],
)
def test_a_bad_folder_is_named_with_its_cause(tmp_path, names, message):
    write(tmp_path / "photos", *names)
    with pytest.raises(InputError, match=message):
        list_classes(tmp_path / "photos")


def test_train_can_be_a_class(tmp_path):
    write(tmp_path, "bus/a.png", "train/a.png")
    assert list(list_classes(tmp_path)) == ["bus", "train"]


def test_tasks_do_not_depend_on_file_names(tmp_path):
    write(tmp_path / "one", "cat/a.png", "cat/b.png", "cat/c.png", "dog/d.png")
    write(tmp_path / "two", "cat/z.png", "cat/y.png", "cat/x.png", "dog/w.png")
    one, two = (
        prepare(Data(source="folders", tasks=[name], size=2), tmp_path, tmp_path)
        for name in ("one", "two")
    )
    shades = {}
    for ours, theirs in zip(one.examples.values(), two.examples.values(), strict=True):
        toys.assert_same((ours.images, ours.labels), (theirs.images, theirs.labels))
        names = [one.plan["names"][label] for label in ours.labels]
        shades |= zip(ours.images[:, 0, 0, 0].tolist(), names, strict=True)
    assert shades == {0: "cat", 1: "cat", 2: "cat", 3: "dog"}
