"""Files to ship give the same answers and nothing else; edited files are refused in one line."""

import json

import pytest
import timm
import torch
import toys
from classifier.helpers import ALL, FIRST, SECOND, command, own_module
from classifier.pictures import SHAPE, draw
from exported import session
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch.utils._python_dispatch import TorchDispatchMode
from toys import cpu_only  # noqa: F401

from lifelong import Classifier, InputError
from lifelong.classifier.shipped import OnnxClassifier
from lifelong.nets.network import seeded

LOOK = {"m": 9, "n": 10}
IMAGES = torch.cat([draw(ALL, 4, seed=5)[0], draw(LOOK, 4, seed=5, channel=2)[0]])


def small_conv():
    layers = torch.nn.Conv2d(3, 4, 4, 4), torch.nn.ReLU(), torch.nn.Flatten()
    return toys.scrambled(torch.nn.Sequential(*layers, torch.nn.Linear(64, 2)))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A transformer with taps and rare looks, a trained head with a gate, and a method's state."""
    folder = tmp_path_factory.mktemp("models")
    with seeded(0):
        vit = timm.create_model("test_vit", img_size=32, depth=2)
    save_file(vit.state_dict(), folder / "vit.safetensors")
    config = {"architecture": "test_vit", "model_args": {"img_size": 32, "depth": 2}}
    (folder / "config.json").write_text(json.dumps(config))
    own = Classifier.new(folder / "vit.safetensors", shape=(3, 32, 32), device="cpu")
    own.learn(draw(ALL, 60, side=32)).learn(draw(LOOK, 5, channel=2, side=32)).save(folder / "wide")
    assert len(own.model.head.owners) > len(ALL) and len(own.model.blocks) > 2

    own = Classifier.wrap(small_conv(), SHAPE, list(FIRST), layers=["1"], device="cpu")
    own.learn(draw(SECOND, 30), old=draw(FIRST, 10)).save(folder / "adopted")
    assert own.model.head.gate

    own = Classifier.wrap(own_module(), SHAPE, device="cpu")
    own.learn(draw(FIRST), method="ewc", settings={"strength": 77}, epochs=1).save(folder / "ewc")
    return folder


def opened(path, name):
    return Classifier.load(
        path, {"adopted": small_conv, "ewc": own_module}.get(name, lambda: None)()
    )


def inputs_for(classifier):
    return torch.nn.functional.interpolate(IMAGES, classifier.model.spec.shape[1:])


@pytest.mark.parametrize(
    ("name", "familiarity"), [("wide", True), ("adopted", True), ("adopted", False)]
)
def test_onnx_gives_torch_s_answers_for_any_batch(files, name, familiarity, tmp_path):
    classifier = opened(files / name, name)
    classifier.export(tmp_path / "model.onnx", familiarity=familiarity)
    images = inputs_for(classifier)
    with torch.no_grad():
        logits, familiar = classifier.model.answers(images / 255)
    expected, run = (
        [logits.softmax(1), familiar][: 1 + familiarity],
        session(tmp_path / "model.onnx"),
    )
    for count in (1, len(images)):
        found = run.run(None, {"images": (images[:count] / 255).numpy()})
        torch.testing.assert_close(
            list(map(torch.tensor, found)), [own[:count] for own in expected], atol=2e-3, rtol=0
        )
    shipped = OnnxClassifier.load(tmp_path / "model.onnx").predict(images)
    assert [p.label for p in shipped] == [p.label for p in classifier.predict(images)]


@pytest.mark.parametrize("familiarity", [False, True])
@pytest.mark.parametrize("name", ["wide", "adopted", "ewc"])
def test_a_shipped_file_only_predicts(files, name, familiarity, tmp_path):
    classifier, path = opened(files / name, name), tmp_path / "shipped.safetensors"
    classifier.export(path, familiarity=familiarity)
    tensors, description = read(path)
    assert all(key.startswith("model/") for key in tensors)
    assert any("familiarity" in key for key in tensors) == familiarity
    assert description["updates"] == [] and description["method"]["settings"] == {}

    shipped, images = opened(path, name), inputs_for(classifier)
    for ours, theirs in zip(shipped.predict(images), classifier.predict(images), strict=True):
        assert (ours.label, ours.confidence) == (theirs.label, theirs.confidence)
        assert ours.familiarity == (theirs.familiarity if familiarity else None)
    assert not shipped.info()["can_learn"] and set(shipped.info()["classes"].values()) == {0}
    batch = images[:2], ["m", "n"]
    for change in (
        lambda: shipped.learn(batch),
        lambda: shipped.unlearn(batch),
        lambda: shipped.remove("m"),
        lambda: shipped.rename("m", "n"),
        lambda: shipped.merge(classifier),
        lambda: classifier.merge(shipped),
    ):
        with pytest.raises(InputError, match="exported without its statistics"):
            change()
    shipped.rename("m", "em").save(tmp_path / "renamed")
    assert not opened(tmp_path / "renamed", name).info()["can_learn"]


def read(path):
    with safe_open(path, "pt") as file:
        return load_file(path), json.loads(file.metadata()["lifelong"])["description"]


def write(path, tensors, description):
    tensors = {name: tensor.contiguous() for name, tensor in tensors.items()}
    save_file(tensors, path, {"lifelong": json.dumps({"format": 3, "description": description})})


class Largest(TorchDispatchMode):
    """Notes the bytes of the largest tensor that is made."""

    bytes = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        made = function(*arguments, **options or {})
        if isinstance(made, torch.Tensor) and not made.is_meta:
            self.bytes = max(self.bytes, made.untyped_storage().nbytes())
        return made


def assert_refused(path, name):
    with Largest() as largest, pytest.raises(InputError, match=f"^{path}: [^\n]*$"):
        opened(path, name)
    assert largest.bytes < 2**24


def shorter(tensor):
    return tensor[..., 1:]


TENSOR_EDITS = {
    "wide": {
        "statistics/counts": [torch.neg, torch.zeros_like, torch.Tensor.float, shorter],
        "statistics/owners": [lambda t: t + 1, lambda t: t - 1],
        "statistics/means": [shorter, torch.Tensor.half, torch.flatten, lambda t: t / 0],
        "statistics/scatter": [torch.neg, shorter, lambda t: t[None]],
        "statistics/blocks": [lambda t: t.flip(0), lambda t: t * 10**4, torch.Tensor.float],
        "statistics/members/looks": [lambda t: t + 10**8, torch.neg, torch.zeros_like],
        "statistics/members/digests": [torch.Tensor.float, shorter],
        "statistics/members/sealed": [torch.Tensor.long, lambda t: t[:, None]],
        "statistics/evidence/leads": [shorter],
        "statistics/evidence/weights": [torch.neg, lambda t: t[:, None]],
        "statistics/evidence/strangeness": [lambda t: t[:, None]],
        "statistics/ridges/used": [shorter, lambda t: t + 1000],
        "statistics/ridges/noise": [torch.neg, lambda t: t.repeat(2)],
        "statistics/ridges/searched": [lambda t: t.repeat(2)],
        "statistics/spare": [lambda t: t - 5],
        "statistics/prior": [torch.neg, lambda t: t.repeat(2)],
        "model/head.weight": [shorter, torch.Tensor.double],
        "model/head.owners": [lambda t: t + 10**8, torch.neg, shorter],
        "model/familiarity.between.means": [shorter],
        "model/familiarity.knots": [lambda t: t[:0]],
    },
    "adopted": {
        "statistics/kept/features": [shorter, torch.Tensor.double],
        "statistics/kept/digests": [lambda t: t + 2**61],
        "model/head.owners": [lambda t: t + 9, shorter],
        "model/head.gate.terms": [shorter],
        "model/head.trained.weight": [shorter],
    },
}


@pytest.mark.parametrize(
    ("name", "key", "edit"),
    [
        pytest.param(name, key, edit, id=f"{name}-{key}-{number}")
        for name, own in TENSOR_EDITS.items()
        for key, edits in own.items()
        for number, edit in enumerate(edits)
    ],
)
def test_edited_tensors_are_refused(files, name, key, edit, tmp_path):
    tensors, description = read(files / name)
    write(tmp_path / "edited", tensors | {key: edit(tensors[key])}, description)
    assert_refused(tmp_path / "edited", name)


@pytest.mark.parametrize("lost", ["statistics/", "statistics/kept/", "statistics/members/"])
@pytest.mark.parametrize("name", ["wide", "adopted"])
def test_a_file_that_has_lost_some_statistics_is_refused_or_learns_on(files, name, lost, tmp_path):
    tensors, description = read(files / name)
    write(tmp_path / "edited", {k: t for k, t in tensors.items() if lost not in k}, description)
    try:
        classifier = opened(tmp_path / "edited", name)
        images = inputs_for(classifier)
        classifier.remove("z").learn(
            (images[16:20], ["k"] * 4), old=(images[:12], list("mmmmnnnnaaaa"))
        )
    except InputError as refusal:
        assert str(refusal).startswith(str(tmp_path)) or "without its statistics" in str(refusal)
    else:
        assert classifier.predict(images[8:9])[0].label == "a"


def first_tap(**changes):
    return lambda about: about["taps"][0].update(changes)


@pytest.mark.parametrize(
    "edit",
    [
        first_tap(map=[8000, 8000]),
        first_tap(map=[100, 100], grid=[100, 100]),
        first_tap(map=[1, 1], grid=[6000, 6000]),
        first_tap(group=10**7),
        first_tap(channels=7),
        first_tap(layer="nowhere"),
        first_tap(layer="head_drop", layout="channels_first"),
        first_tap(layout="flat"),
        first_tap(grid=[0, 1]),
        lambda about: about.update(taps=about["taps"] * 2000),
        lambda about: about.update(taps=None),
        lambda about: about.update(classes=about["classes"][1:]),
        lambda about: about.update(classes=[*about["classes"], "more"]),
        lambda about: about.update(classes=["m"] * 5),
        lambda about: about.update(tasks=[[0, 99]]),
        lambda about: about.update(updates=[{"action": "dance"}]),
        lambda about: about["backbone"].update(shape=[3, 1024, 1024]),
        lambda about: about["backbone"].update(shape=[3, 10**5, 10**5]),
        lambda about: about["backbone"]["arguments"].update(embed_dim=8192),
    ],
)
def test_an_edited_description_is_refused_before_it_takes_memory(files, edit, tmp_path):
    tensors, description = read(files / "wide")
    edit(description)
    write(tmp_path / "edited", tensors, description)
    assert_refused(tmp_path / "edited", "wide")


def test_info_refuses_odd_statistics_in_one_line(files, tmp_path, capsys):
    tensors, description = read(files / "wide")
    for key in ("statistics/owners", "statistics/counts"):
        write(tmp_path / "edited", tensors | {key: tensors[key] - 1000}, description)
        assert "edited: " in command(capsys, "info", tmp_path / "edited", fails=True)
