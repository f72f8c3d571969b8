"""The methods that train with no old images."""

import numpy as np
import pytest
import timm
import torch
from classifier.helpers import ALL, FIRST, SECOND, THIRD, accuracy, file_of, own_module
from classifier.pictures import SHAPE, draw
from safetensors.torch import save_file
from toys import cpu_only  # noqa: F401

from lifelong import Classifier, InputError, checkpoint
from lifelong.classifier.options import METHODS, RETRAINING
from lifelong.methods import built_in, find
from lifelong.nets.network import count_parameters, seeded, weights_of

TRAINING = ["ewc", "mwc", "lwf", "rewc", "rec", "rec-plus"]
SIDES = {"lenet": 8, "test_resnet": 32, "test_vit": 16, "wrapped": 16}


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    for name, how in {
        "test_resnet": {"zero_init_last": False},
        "test_vit": {"img_size": 16},
    }.items():
        with seeded(0):
            save_file(timm.create_model(name, **how).state_dict(), folder / f"{name}.safetensors")
    return folder


@pytest.fixture
def first():
    return Classifier.wrap(own_module(), SHAPE).learn(draw(FIRST, 40), epochs=3)


@pytest.mark.parametrize("backbone", SIDES)
@pytest.mark.parametrize("method", TRAINING)
def test_old_classes_stay_and_a_file_between_updates_changes_nothing(
    method, backbone, weights, tmp_path
):
    def learn(classifier, places, **how):
        return classifier.learn(draw(places, 32, seed=len(places), side=side), epochs=2, **how)

    side, module = SIDES[backbone], own_module() if backbone == "wrapped" else None
    name = weights / f"{backbone}.safetensors" if backbone.startswith("test") else backbone
    own = Classifier.wrap(module, SHAPE) if module else Classifier.new(name, shape=(3, side, side))
    merges = method == "rec-plus" and own.model.spec.pretrained  # it would find no room here
    learn(own, FIRST, method=method, settings={"regularize.always": True} if merges else {}).save(
        tmp_path / "first"
    )
    before, size = weights_of(own.model.backbone), count_parameters(own.model)
    has_state = bool(checkpoint.part("state", checkpoint.load(tmp_path / "first")[0]))
    assert has_state == (method != "lwf")  # its teacher is the model itself

    loaded = Classifier.load(tmp_path / "first", module)
    ours, theirs = (file_of(learn(each, SECOND), tmp_path) for each in (own, loaded))
    is_same = ours == theirs  # pytest would take minutes to show the difference
    assert is_same
    assert min(accuracy(own, places) for places in (FIRST, SECOND)) > 0.85
    assert any(not before[key].equal(now) for key, now in weights_of(own.model.backbone).items())
    assert count_parameters(own.model) == size + 2 * (sum(own.model.blocks) + 1)


@pytest.mark.parametrize("order", [METHODS, METHODS[::-1]], ids=["forwards", "backwards"])
def test_any_method_takes_over_from_another(first, order, tmp_path):
    known = dict(FIRST)
    for place, method in enumerate(order, 2):
        old = draw(known, 250) if method in RETRAINING else None
        new = {method: place, "m": 0}  # a single class would train nothing
        first.learn(draw(new, 40, place), old=old, method=method, epochs=2)
        first.save(tmp_path / "model")
        first, known = Classifier.load(tmp_path / "model", own_module()), known | new
        assert first.learnt.history.name == method
        assert bool(first.learnt.state) == (method in TRAINING and method != "lwf")
        assert accuracy(first, known) > 0.9, method


def test_a_method_that_takes_over_holds_the_weights_at_once(first, tmp_path):
    def moved(strength):
        own = Classifier.load(tmp_path / "first", own_module())
        own.learn(
            draw(SECOND | {"z": 2}, 40), method="ewc", settings={"strength": strength}, epochs=5
        )
        after = weights_of(own.model.backbone)
        return sum((after[name] - weight).square().sum() for name, weight in before.items())

    first.save(tmp_path / "first")
    before = weights_of(first.model.backbone)
    assert moved(1e9) < moved(0) / 2


def test_settings_may_be_numpy_s_numbers(first, tmp_path):
    settings = {"strength": np.float32(2), "training.batch": np.int64(16)}
    first.learn(draw(SECOND), method="ewc", settings=settings, epochs=1).save(tmp_path / "model")
    loaded = Classifier.load(tmp_path / "model", own_module())
    assert loaded.learnt.history.settings == {"strength": 2, "training": {"batch": 16}}


def test_no_method_on_offer_needs_the_task():
    told = {name for name in built_in() if find(name)[0].told_task}
    assert {"den", "pgn"} <= told and not told & set(METHODS)


@pytest.mark.parametrize("method", ["ewc", "rec-plus"])
def test_an_update_that_cannot_be_made_safe_is_refused_and_changes_nothing(method, tmp_path):
    def faint(places, seed=0):
        images, names = draw(places, 150, seed)
        noise = torch.randn(images.shape, generator=torch.Generator().manual_seed(seed))
        return images / 255 + 0.7 * noise, names

    classifier = Classifier.wrap(own_module(), SHAPE).learn(
        faint(FIRST | THIRD), method=method, epochs=5
    )
    before = file_of(classifier, tmp_path)
    prefix = "regularize." * (method == "rec-plus")
    with pytest.raises(InputError, match="further than the old classes can follow"):
        classifier.learn(faint(SECOND, 1), settings={f"{prefix}strength": 0}, rate=3, epochs=5)
    assert file_of(classifier, tmp_path) == before
    assert classifier.learn(faint(SECOND, 1), epochs=2).evaluate(faint(ALL, 2)).accuracy > 0.5
