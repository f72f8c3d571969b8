import base64
import io
import tracemalloc
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from lifelong import InputError
from lifelong.classifier.predictor import Predictor
from lifelong.data.preparation import Preparation


class Echo(Predictor):
    """Each input is its own probabilities, followed by its familiarity."""

    def __init__(self, *classes, familiar=True):
        self.classes, self.familiar = list(classes), familiar

    def _runner(self, task):
        def run(chunk):
            return chunk[:, :-1], chunk[:, -1] if self.familiar else None

        return run, self.classes, Preparation((len(self.classes) + 1,))


class Constant(Predictor):
    """Always answers the first class."""

    def __init__(self, classes, shape=(3, 8, 8), value=0.5):
        self.classes, self.shape, self.value = classes, shape, value

    def _runner(self, task):
        def run(chunk):
            return np.full((len(chunk), len(self.classes)), self.value, np.float32), None

        return run, self.classes, Preparation(self.shape)


ROWS = np.float32([[0.2, 0.7, 0.1, 0.05], [0.5, 0.1, 0.4, 0.04], [0.1, 0, 0.9, 0.8]])


def test_runners_up_are_in_order_and_end_with_the_classes():
    assert Echo(*"abc").predict(ROWS)[0].runners_up == ()
    first = Echo(*"abc").predict(ROWS, top=9)[0]
    assert (first.label, first.confidence, first.familiarity) == ("b", ROWS[0, 1], ROWS[0, 3])
    assert first.runners_up == (("a", ROWS[0, 0]), ("c", ROWS[0, 2]))


@pytest.mark.parametrize(
    ("unknown", "labels"),
    [(False, "b a c"), (True, "b unknown c"), (0.99, "b a c"), (0.5, "unknown unknown c")],
)
def test_unknown_keeps_the_stated_share(unknown, labels):
    assert [own.label for own in Echo(*"abc").predict(ROWS, unknown=unknown)] == labels.split()


def test_a_class_called_unknown_is_told_from_the_answer():
    known, stranger, _ = Echo("a", "unknown", "c").predict(ROWS, unknown=True, top=2)
    assert (known.label, known.unknown) == ("unknown", False)
    assert (stranger.label, stranger.unknown) == ("(unknown)", True)
    assert stranger.runners_up == (("a", 0.5),)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"unknown": True}, "no familiarity"), ({"unknown": 95}, "share"), ({"top": 0}, "top")],
)
def test_what_cannot_be_answered_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Echo(*"abc", familiar=False).predict(ROWS, **options)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_an_output_that_is_not_finite_is_no_prediction(value):
    broken = Constant(["a", "b"], (4,), value)
    with pytest.raises(InputError, match="NaN or infinity for input 0"):
        broken.predict(ROWS)
    with pytest.raises(InputError, match="NaN"):
        broken.evaluate((ROWS, list("aab")))


def test_calibration_is_of_learned_classes_and_familiarity_of_all():
    scores = Echo(*"abc").evaluate((ROWS, ["b", "stranger", "a"]))
    assert scores.accuracy == pytest.approx(1 / 3)
    assert scores.calibration.overconfidence == pytest.approx(0.8 - 0.5)
    assert scores.calibration.expected_error == pytest.approx((0.3 + 0.9) / 2)
    assert scores.as_json()["familiarity"] == {"auroc": 1, "known_kept": 1, "unknown_kept": 0}


def test_figures_that_lack_images_are_none(tmp_path):
    assert Echo(*"abc").evaluate((ROWS, list("abc"))).familiarity.auroc is None
    strangers = Echo(*"abc").evaluate((ROWS, list("xyz")), report=tmp_path / "page.html")
    assert strangers.calibration is strangers.familiarity.known_kept is None


def test_many_classes_take_bounded_memory_and_a_small_page(tmp_path):
    classes = [f"class {number}" for number in range(5000)]
    data = np.zeros((10_000, 4), np.float32), classes * 2  # 200 MB of probabilities
    tracemalloc.start()
    try:
        Constant(classes, (4,)).evaluate(data, report=tmp_path / "page.html")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 60e6 and (tmp_path / "page.html").stat().st_size < 1e6


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


def test_the_page_shows_the_confused_photos_and_keeps_names_as_text(tmp_path):
    marked = '"><script>{{ 1 + 1 }} &amp;'
    for name, colour in {"blue": "blue", marked: "red"}.items():
        (tmp_path / "test" / name).mkdir(parents=True)
        photo = Image.new("RGB", (400, 200), colour)
        photo.save(tmp_path / "test" / name / "1.jpg", comment="private")
    model = Constant(["blue", marked])
    model.evaluate(tmp_path / "test", report=tmp_path / "page.html")

    page = Page(tmp_path / "page.html")
    tags = [tag for tag, _ in page.tags]
    assert page.texts.count(marked) == 2 and "script" not in tags and "circle" in tags
    links = [own[key] for _, own in page.tags for key in ("src", "href") if key in own]
    assert all(link.startswith(("data:", "#")) for link in links)
    (image,) = (own for tag, own in page.tags if tag == "img")
    assert image["alt"] == f"{marked}/1.jpg"
    jpeg = base64.b64decode(image["src"].partition(",")[2])
    assert Image.open(io.BytesIO(jpeg)).getpixel((9, 9))[0] > 240 and b"private" not in jpeg

    with pytest.raises(InputError, match="is the input"):
        model.evaluate(tmp_path / "test", report=tmp_path / "test/blue/1.jpg")
