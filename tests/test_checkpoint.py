from pathlib import Path

import pytest
import torch
import toys
from safetensors.torch import save_file

from lifelong import checkpoint
from lifelong.errors import InputError
from lifelong.settings import Training
from lifelong.training.fit import Fit
from lifelong.training.loop import train


@pytest.fixture
def path(tmp_path):
    checkpoint.save(tmp_path / "model.safetensors", {"weight": torch.arange(64.0)}, {"task": 1})
    return tmp_path / "model.safetensors"


def test_a_trained_network_with_tied_weights_is_saved_and_resumed(path):
    net, resumed = toys.module("tied"), toys.module("tied", seed=1)
    train(Fit(net, toys.examples(), Training(epochs=1), 0))
    checkpoint.save(path, net.state_dict(), {"classes": ["é", "=1"]})
    tensors, description = checkpoint.load(path)
    resumed.load_state_dict(tensors)
    assert description == {"classes": ["é", "=1"]}
    for own in (net, resumed):
        train(Fit(own, toys.examples(), Training(epochs=1), 1))
    toys.assert_same(resumed.state_dict(), net.state_dict())


@pytest.mark.parametrize("error", [OSError("disk full"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_previous_checkpoint(path, error, monkeypatch):
    before = path.read_bytes()

    def fail(tensors, target, metadata):
        target.write_bytes(b"half")
        raise error

    monkeypatch.setattr(checkpoint, "save_file", fail)
    with pytest.raises((type(error), InputError)):
        checkpoint.save(path, {"weight": torch.zeros(1)}, {})
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_the_same_content_gives_the_same_bytes_in_any_order(path):
    tensors, description = {"a": toys.randn(3, 2).T, "b": torch.arange(3)}, {"x": 1, "y": 2}
    checkpoint.save(path, tensors, description)
    first = path.read_bytes()
    checkpoint.save(path, *(dict(reversed(own.items())) for own in (tensors, description)))
    assert path.read_bytes() == first


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (Path.unlink, "no such file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-8]), "cut short"),
        (lambda path: path.write_bytes(b""), "cut short"),
        (lambda path: torch.save({}, path), "not a safetensors file"),
        (lambda path: save_file({"a": torch.ones(1)}, path), "not a file that lifelong wrote"),
        (lambda path: save_file({}, path, {"lifelong": '{"format": 99}'}), "format 99.*upgrade"),
    ],
    ids=["missing", "cut", "empty", "pickle", "foreign", "newer"],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(path, damage, cause):
    damage(path)
    with pytest.raises(InputError, match=f"model.safetensors: .*{cause}"):
        checkpoint.load(path)


def test_a_part_is_not_mixed_up_with_one_whose_name_starts_alike():
    both = checkpoint.nest("1", {"w": 1}) | checkpoint.nest("10", {"w": 10})
    assert checkpoint.part("1", both) == {"w": 1}
