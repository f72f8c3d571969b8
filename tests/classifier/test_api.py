import json
from functools import partial

import pytest
import timm
import torch
from classifier.helpers import (
    ALL,
    FIRST,
    SECOND,
    THIRD,
    accuracy,
    file_of,
    onnx_outputs,
    own_module,
)
from classifier.pictures import SHAPE, draw, write
from safetensors.torch import save_file
from torch import nn
from toys import cpu_only  # noqa: F401

from lifelong import Classifier, InputError
from lifelong.classifier import items
from lifelong.data import lazy
from lifelong.nets.network import count_parameters, weights_of


def mislabelled(places, count):
    """With one wrong label, so that training has an error to work on."""
    images, names = draw(places, count)
    return images, [names[-1], *names[1:]]


@pytest.fixture
def first():
    return Classifier.wrap(own_module(), SHAPE).learn(draw(FIRST, 40))


def test_new_classes_get_new_outputs_and_nothing_else_grows(first):
    size = count_parameters(first.model)
    first.learn(draw(SECOND, 400)).learn(draw(THIRD, 8))
    assert first.classes == ["m", "n", "a", "z", "k"]
    assert min(accuracy(first, {name: ALL[name]}) for name in ALL) > 0.9
    assert count_parameters(first.model) == size + 3 * 97


def test_a_few_images_of_a_new_look_count_and_the_old_look_stays(first, tmp_path):
    first.learn(draw(FIRST, 1000))
    size = len(file_of(first, tmp_path))
    first.learn(draw({"m": 9, "n": 10}, 20, channel=2))
    assert accuracy(first, FIRST) == 1
    assert accuracy(first, {"m": 9, "n": 10}, channel=2) > 0.9
    assert len(file_of(first, tmp_path)) - size < 40 * 96 * 4  # less than the images' features


def test_classes_may_come_one_at_a_time_with_one_image_each():
    classifier = Classifier.wrap(nn.Sequential(nn.Flatten(), nn.Linear(768, 1)), SHAPE)
    for seed, (name, place) in enumerate(ALL.items()):
        classifier.learn(draw({name: place}, 1, seed))
    assert accuracy(classifier, ALL) == 1


def test_two_cases_of_a_name_in_one_batch_are_two_classes(first):
    first.learn(draw({"m": 0, "M": 2})).learn(draw({"M": 2}, seed=1))
    assert first.classes == ["m", "n", "M"]


def test_the_seed_alone_decides_the_bytes(tmp_path):
    def learned(seed, noise):
        module = own_module()
        torch.manual_seed(noise)
        return file_of(Classifier.wrap(module, SHAPE).learn(draw(FIRST), seed=seed), tmp_path)

    assert learned(0, noise=1) == learned(0, noise=2) != learned(1, noise=1)


def test_a_saved_classifier_goes_on_as_if_it_had_stayed_in_memory(first, tmp_path):
    first.save(tmp_path / "first")
    with pytest.raises(InputError, match="your own Sequential"):
        Classifier.load(tmp_path / "first")
    loaded = Classifier.load(tmp_path / "first", own_module())
    ours, theirs = (file_of(c.learn(draw(SECOND)), tmp_path) for c in (first, loaded))
    assert ours == theirs


def test_a_trained_module_predicts_as_before_and_is_never_changed():
    module, (images, _) = own_module().eval(), draw(ALL)
    before = weights_of(module)
    classifier = Classifier.wrap(module, SHAPE, classes=["m", "n"])
    expected = module(images / 255).exp().max(1).values.tolist()
    assert [p.confidence for p in classifier.predict(images)] == pytest.approx(expected, abs=1e-5)
    with pytest.raises(InputError, match="needs old examples of every known class"):
        classifier.learn(draw(SECOND))
    classifier.learn(draw(SECOND, 60), old=draw(FIRST, 60), method="frostnet", epochs=1)
    assert accuracy(classifier, FIRST | SECOND) > 0.9
    torch.testing.assert_close(weights_of(module), before, atol=0, rtol=0)


@pytest.mark.parametrize("method", ["frostnet", "boostnet"])
def test_retraining_goes_on_for_rounds_then_continues_and_exports(first, method, tmp_path):
    before, how = first.model.backbone.state_dict(), {"method": method, "epochs": 5}
    first.learn(mislabelled(SECOND, 200), old=draw(FIRST, 40), **how)
    size = count_parameters(first.model)
    first.learn(draw(THIRD, 40), old=[draw(FIRST, 40), draw(SECOND, 130)], **how)
    assert count_parameters(first.model) == size + first.model.width + 1
    after = first.model.backbone.state_dict()
    assert list(after) == list(before)
    changed = [name for name in before if not before[name].equal(after[name])]
    assert bool(changed) == (method == "frostnet")
    assert not any("running" in name for name in changed)

    first.save(tmp_path / "model")
    loaded = Classifier.load(tmp_path / "model", own_module()).learn(draw({"q": 5}, 40))
    assert accuracy(loaded, ALL | {"q": 5}) > 0.95
    loaded.export(tmp_path / "model.onnx")
    images = draw(ALL, 1)[0] / 255
    found = onnx_outputs(tmp_path / "model.onnx", images)
    torch.testing.assert_close(found, loaded.model(images).softmax(1), atol=1e-4, rtol=0)


def test_statistics_describe_the_features_after_they_moved(first):
    old = draw(FIRST, 25)
    stale = first.model.features(old[0] / 255).view(2, 25, -1).mean(1)
    first.learn(mislabelled(SECOND, 200), old=old, method="frostnet", epochs=3, rate=0.01)
    means = first.model.features(old[0] / 255).view(2, 25, -1).mean(1)
    assert (means - stale).abs().max() > 0.01
    torch.testing.assert_close(first.statistics.means[:2], means, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (draw(SECOND), {"method": "frostnet"}, "needs old images"),
        (draw(SECOND), {"method": "boostnet", "old": draw({"m": 0})}, "none of 'n'"),
        (draw(SECOND), {"method": "den"}, "no method 'den'"),
        (draw(SECOND), {"settings": {"strength": 1}}, "refit.strength: no such setting"),
        (draw(SECOND), {"settings": {"rate": {1}}}, "settings must be numbers"),
        (draw({"m ": 0}), {}, "'m ' differs from class 'm'"),
        (draw(SECOND), {"old": draw({"A": 2})}, "'A' differs from class 'a'"),
        (draw(SECOND), {"epochs": -1}, "epochs: .* greater than or equal to 0"),
        ((torch.zeros(2, 3, 8, 8), [0, 1]), {}, r"not \(2, 3, 8, 8\)"),
        ((torch.zeros(2, *SHAPE), [0]), {}, "2 inputs but 1 labels"),
        ((torch.zeros(2, *SHAPE), torch.ones(2)), {}, "whole numbers"),
        ((torch.full((1, *SHAPE), torch.nan), [0]), {}, "NaN"),
    ],
)
def test_a_refused_update_changes_nothing(first, data, options, message, tmp_path):
    before = file_of(first, tmp_path)
    with pytest.raises(InputError, match=message):
        first.learn(data, **options)
    assert file_of(first, tmp_path) == before


def test_a_large_folder_is_never_in_memory_at_once(monkeypatch, tmp_path):
    def counted(self, rows, how):
        sizes.append(len(rows))
        return read(self, rows, how)

    sizes, read = [], items.Items.read
    monkeypatch.setattr(lazy, "HELD_BYTES", 0)
    monkeypatch.setattr(lazy, "CHUNK_ROWS", 50)
    monkeypatch.setattr(items, "CHUNK_ROWS", 50)
    monkeypatch.setattr(items.Items, "read", counted)
    folder = write(tmp_path, ALL, count=60)
    classifier = Classifier.wrap(own_module(), SHAPE).learn(folder, epochs=2)
    assert classifier.evaluate(folder).accuracy > 0.95
    assert classifier.statistics.counts.tolist() == [60] * 5
    assert max(sizes) == 128  # a training batch


def test_inputs_need_not_be_images():
    points = torch.randn(200, 5, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    labels = torch.arange(200) // 50
    points[torch.arange(200), labels] += 8
    old, new = (points[:100], labels[:100]), (points[100:], labels[100:])
    classifier = Classifier.wrap(nn.Linear(5, 2), [5]).learn(old)
    classifier.learn(new, old=old, method="boostnet", epochs=2)
    assert classifier.classes == ["0", "1", "2", "3"]
    assert classifier.evaluate((points, labels)).accuracy == 1


def test_a_module_must_end_in_a_linear_layer():
    with pytest.raises(InputError, match="must end in an nn.Linear"):
        Classifier.wrap(nn.Sequential(nn.Linear(4, 4), nn.Tanh()), [4])


@pytest.mark.parametrize("name", ["lenet", "alexnet"])
def test_the_built_in_conv_nets_keep_old_classes(name):
    classifier = Classifier.new(name, shape=SHAPE).learn(draw(FIRST), epochs=1)
    assert accuracy(classifier.learn(draw(SECOND)), FIRST | SECOND) > 0.95


def test_a_weights_file_is_needed_only_once(tmp_path):
    torch.manual_seed(0)
    weights, file = timm.create_model("test_resnet").state_dict(), tmp_path / "mine.safetensors"
    save_file(weights, file)
    with pytest.raises(InputError, match="--architecture"):
        Classifier.new(file)
    with pytest.raises(InputError, match="do not fit test_efficientnet"):
        Classifier.new(file, architecture="test_efficientnet")
    (tmp_path / "config.json").write_text(json.dumps({"architecture": "test_resnet"}))
    classifier = Classifier.new(file, shape=SHAPE).learn(draw(FIRST))
    classifier.save(tmp_path / "model")
    file.unlink()
    loaded, images = Classifier.load(tmp_path / "model"), draw(ALL)[0]
    assert loaded.predict(images) == classifier.predict(images)
    assert loaded.model.backbone.conv1[0].weight.equal(weights["conv1.0.weight"])


def test_the_device_is_the_one_asked_for(first, tmp_path, monkeypatch):
    first.save(tmp_path / "model")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)  # so the default is not the CPU
    for make in (
        partial(Classifier.new, "lenet", shape=SHAPE),
        partial(Classifier.wrap, own_module(), SHAPE),
        partial(Classifier.load, tmp_path / "model", own_module()),
    ):
        for device in ("cpu", torch.device("meta")):
            assert {p.device for p in make(device=device).model.parameters()} == {
                torch.device(device)
            }
        for device in ("gpu", "cuda:99"):
            with pytest.raises(InputError, match=f"cannot use the device {device}"):
                make(device=device)


@pytest.mark.parametrize("action", [Classifier.save, Classifier.export])
def test_writing_makes_folders_and_replaces_a_file_but_not_its_mode(first, action, tmp_path):
    path = tmp_path / "new/folder/out"
    action(first, path)
    path.write_bytes(b"earlier")
    path.chmod(0o600)
    action(first, path)
    assert path.stat().st_size > 1000 and path.stat().st_mode & 0o777 == 0o600
    for bad, message in ((path.parent, "not a plain file"), (path / "out", "cannot be written")):
        with pytest.raises(InputError, match=message):
            action(first, bad)
    assert list(path.parent.iterdir()) == [path]


def test_export_never_replaces_the_model_s_own_file(first, tmp_path):
    before = file_of(first, tmp_path)
    (tmp_path / "link").hardlink_to(tmp_path / "model")
    for classifier in (first, Classifier.load(tmp_path / "link", own_module())):
        with pytest.raises(InputError, match="is the input"):
            classifier.export(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == before
