import json
import math
import os
from pathlib import Path

import pytest
import torch
import toys
from full_disk import file_size_limit
from safetensors.torch import save_file

from lifelong import checkpoint
from lifelong.errors import InputError
from lifelong.nets.architecture import Spec
from lifelong.nets.backbones import on_module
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


def described(text):
    return lambda path: save_file({}, path, {"lifelong": text})


def holding(value, name="weight"):
    header = {"lifelong": json.dumps({"format": checkpoint.FORMAT, "description": {}})}
    return lambda path: save_file({name: torch.tensor([1, value, 2])}, path, header)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (Path.unlink, "no such file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-8]), "cut short"),
        (lambda path: path.write_bytes(b""), "cut short"),
        (lambda path: torch.save({}, path), "not a safetensors file"),
        (lambda path: save_file({"a": torch.ones(1)}, path), "not a file that lifelong wrote"),
        (described('{"format": 99}'), "format 99.*upgrade"),
        (described("[" * 100_000), "not a file that lifelong wrote"),
        (described(" " * checkpoint.MAX_HEADER_BYTES), "description is over the limit of 16 MB"),
        (lambda path: os.truncate(path, checkpoint.MAX_BYTES + 1), "over the limit of 16 GB"),
        (lambda path: (path.unlink(), path.mkdir()), "not a plain file"),
        (lambda path: (path.unlink(), os.mkfifo(path)), "not a plain file"),
        (lambda path: (path.unlink(), path.symlink_to(path)), "cannot be read: Too many levels"),
        (holding(math.nan), "weight holds numbers that are not finite"),
        (holding(math.inf), "weight holds numbers that are not finite"),
        (holding(-math.inf), "weight holds numbers that are not finite"),
        (holding(math.nan, "model/backbone.module.mask"), "mask holds numbers"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(path, damage, cause):
    damage(path)
    with pytest.raises(InputError, match=f"model.safetensors: .*{cause}"):
        checkpoint.load(path)


def test_a_part_is_not_mixed_up_with_one_whose_name_starts_alike():
    both = checkpoint.nest("1", {"w": 1}) | checkpoint.nest("10", {"w": 10})
    assert checkpoint.part("1", both) == {"w": 1}


def test_a_file_that_may_not_be_read_says_so(path, monkeypatch):
    def deny(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "open", deny)  # root may read a file of any mode
    with pytest.raises(InputError, match="model.safetensors: cannot be read: Permission denied"):
        checkpoint.load(path)


def test_what_could_not_be_loaded_never_replaces_a_file(path, monkeypatch):
    before = path.read_bytes()
    monkeypatch.setattr(checkpoint, "MAX_HEADER_BYTES", 1000)
    with pytest.raises(InputError, match="cannot be written: weight holds"):
        checkpoint.save(path, {"weight": torch.tensor([math.nan])}, {})
    with pytest.raises(InputError, match="cannot be written: its description is over"):
        checkpoint.save(path, {}, {"classes": ["x" * 1000]})
    assert path.read_bytes() == before


def test_an_own_module_may_hold_a_mask_of_infinities(path):
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(4, 2))
    module.register_buffer("mask", torch.full((2, 2), -math.inf).triu(1))
    model = on_module(module, Spec(kind="module", name="masked", shape=(4,)))
    checkpoint.save(path, model.state_dict(), {})
    toys.assert_same(checkpoint.load(path)[0], model.state_dict())


def test_views_are_saved_with_their_own_values_and_only_shared_memory_is_copied(path, monkeypatch):
    flat, alone, given = torch.arange(12.0), torch.ones(5), {}
    tensors = {"b": flat[4:8], "a": flat[:6], "all": flat, "alone": alone, "none": torch.ones(0)}
    checkpoint.save(path, tensors, {})
    toys.assert_same(checkpoint.load(path)[0], tensors)
    monkeypatch.setattr(checkpoint, "save_file", lambda own, *_: given.update(own))
    checkpoint.save(path, tensors, {})
    assert given["alone"].data_ptr() == alone.data_ptr()


def test_loaded_tensors_outlast_a_file_that_is_written_over(path):
    tensors, _ = checkpoint.load(path)
    path.write_bytes(bytes(path.stat().st_size))
    assert torch.equal(tensors["weight"], torch.arange(64.0))


def test_a_name_need_not_be_utf_8(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9") / os.fsdecode(b"mod\xe8le")
    checkpoint.save(path, {"weight": torch.ones(2)}, {})
    assert checkpoint.load(path)[0]["weight"].tolist() == [1, 1]


def test_a_write_that_the_system_stops_keeps_the_previous_checkpoint(path):
    before = path.read_bytes()
    with file_size_limit(10_000), pytest.raises(InputError, match="written: File too large"):
        checkpoint.save(path, {"weight": torch.ones(10_000)}, {})
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
