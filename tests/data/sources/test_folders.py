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
        (["cat/a.png", "cat/b.tga"], "b.tga is TGA"),
        (["cat/a.png", ".NET/b.png"], "NET is hidden but holds images"),
        (["train/a.png", "test/a.png"], "train is no class"),
        (["images/a.png"], "images is no class"),
        (["cat/a.png", "cat/b.nef"], "b.nef is NEF"),
        (["train/cat/a.png", "test/cat/a.png"], "train holds class folders itself"),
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


def grid(outer, inner):
    return [f"{a}/{b}/1.png" for a in outer.split(",") for b in inner.split(",")]


@pytest.mark.parametrize(
    ("names", "known", "advised"),
    [
        (grid("testing,training", "0,1"), [], "training"),
        (grid("test_cropped,train_cropped", "cat,dog"), [], "train_cropped"),
        (grid("january,february", "cat,dog"), [], "february"),
        (grid("north,south", "cat,dog"), [], "north"),
        (grid("photos", "cat,dog"), [], "photos"),
        (grid("2024-01", "cat") + grid("2024-02", "dog"), [], "2024-01"),
        (grid("north", "Cat") + grid("south", "eel"), ["cat"], "north"),
        (grid("north/train,south/train", "cat,dog"), [], "north"),
        (grid("extra", "cat") + ["cat/1.png", "dog/1.png"], [], "extra"),
        (grid("train", "cat,dog") + ["test/1.png"], [], "train"),
    ],
)
def test_a_parent_of_class_folders_is_refused(tmp_path, names, known, advised):
    write(tmp_path, *names)
    with pytest.raises(InputError, match=f"/{advised} holds class folders itself"):
        list_classes(tmp_path, known)


@pytest.mark.parametrize(
    ("names", "known"),
    [
        (grid("cat,dog", "2023,2024"), []),
        (grid("cat", "2023-05-01,june 2024,batch_2,images"), []),
        (grid("cat,dog", "train,test"), []),
        (grid("cat,dog", "indoor,outdoor"), ["cat", "dog"]),
        (grid("cat", "manx,siamese") + grid("dog", "beagle,pug"), []),
        (grid("cat", "cat") + grid("dog", "dog"), []),
        (grid("test tube", "a,b") + ["flask/1.png", "beaker/1.png"], []),
        ([".22 LR/1.png", ".308/.308 a.png", "9 mm/1.ico"], []),
        ([".NET/1.png"], [".NET"]),
    ],
)
def test_honest_classes_are_kept(tmp_path, names, known):
    write(tmp_path, *names, ".ipynb_checkpoints/1.png", ".git/1.png")
    classes = list_classes(tmp_path, known)
    assert set(classes) == {name.split("/")[0] for name in names}
    assert sum(map(len, classes.values())) == len(names)
