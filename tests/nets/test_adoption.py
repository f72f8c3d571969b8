import argparse
import json
import pathlib
from collections import defaultdict

import huggingface_hub
import numpy as np
import pytest
import timm
import torch
import torchvision
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as F

from lifelong.errors import InputError
from lifelong.nets import backbones, timm_models
from lifelong.nets.architecture import Blueprint, Spec
from lifelong.settings import parse

SHAPE = (3, 32, 32)


def trained(name="test_resnet", outputs=4, **arguments):
    """Nothing is left at the zeros and ones that would hide a slip."""
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        net = timm.create_model(name, num_classes=outputs, **arguments).eval()
        for tensor in net.state_dict().values():
            if tensor.is_floating_point():
                tensor += (0.1 if tensor.dim() == 1 else 0.01) * torch.rand_like(tensor)
    return net


@pytest.fixture(scope="module")
def net():
    return trained()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="test_resnet.pth", config=None, **options):
        torch.save(content, tmp_path / name, **options)
        if config:
            (tmp_path / "config.json").write_text(json.dumps(config))
        return tmp_path / name

    return save


def assert_adopts(original, path, **options):
    model, weight, bias = backbones.adopted(path, **options)
    images = torch.rand(3, *model.spec.shape, generator=torch.Generator().manual_seed(1))
    with torch.no_grad():
        logits = F.linear(model.features(images), weight, bias)
        torch.testing.assert_close(logits, original(model.normalize(images)), atol=1e-4, rtol=1e-4)
    if model.spec.kind == "timm":
        spec, weights = (
            Spec(**json.loads(model.spec.model_dump_json())),
            model.backbone.state_dict(),
        )
        timm_models.build(spec, stored=weights).load_state_dict(weights)
    return model.spec


def backbone(path, shape=None, architecture=None):
    return backbones.create(Blueprint(backbone=str(path), architecture=architecture), shape, 0)


def under(prefix, weights):
    return {prefix + key: tensor for key, tensor in weights.items()}


def others(weights):
    return {key: tensor * 2 for key, tensor in weights.items()}


class Hyperparameters(dict):
    pass


CHECKPOINTS = {
    "loop": lambda w: {"epoch": 3, "model_state_dict": w, "loss": torch.tensor(torch.nan)},
    "own key": lambda w: {"net": under("module.", w), "optimizer": {"state": {0: w}}},
    "nested": lambda w: {"state": {"model": under("_orig_mod.module.net.", w)}},
    "compiled part": lambda w: {k.replace("layer1.", "layer1._orig_mod."): t for k, t in w.items()},
    "ema": lambda w: {"model": others(w), "model_ema": under("module.", w)},
    "ema inside": lambda w: under("model.", others(w)) | under("ema.module.", w),
    "no counters": lambda w: {k: t for k, t in w.items() if "num_batches" not in k},
    "dropout": lambda w: {k.replace("fc.", "fc.1."): t for k, t in w.items()},
    "head beside": lambda w: {f"body.{k}".replace("body.fc", "top"): t for k, t in w.items()},
    "lightning": lambda w: {
        "state_dict": under("model.", w) | {"criterion.weight": torch.ones(4)},
        "callbacks": {"ModelCheckpoint{'monitor': 'val'}": {"best": torch.tensor(0.5)}},
        "hyper_parameters": Hyperparameters(
            folder=pathlib.Path("data"),
            rate=np.float64(0.1),
            counts=np.arange(3),
            options=argparse.Namespace(seed=1),
            history=defaultdict(list, loss=[1.0]),
            loss=nn.CrossEntropyLoss(),
        ),
    },
}


@pytest.mark.parametrize("kind", CHECKPOINTS)
def test_checkpoints_as_training_loops_save_them(net, saved, kind):
    path = saved(CHECKPOINTS[kind](net.state_dict()))
    assert_adopts(net, path, shape=SHAPE)
    assert backbones.dropped_head(backbone(path, SHAPE)) == 4


def test_a_file_in_the_old_format_is_named_after_its_model(net, saved):
    content = {"state_dict": net.state_dict(), "options": argparse.Namespace(seed=1)}
    assert_adopts(net, saved(content, "test_resnet.pth.tar", _use_new_zipfile_serialization=False))


def test_half_precision(tmp_path):
    net = trained().bfloat16()
    save_file(net.state_dict(), tmp_path / "test_resnet.safetensors")
    assert_adopts(net.float(), tmp_path / "test_resnet.safetensors")


def test_torchvision_weights_by_timms_name_or_by_a_factory(saved):
    net = torchvision.models.resnet18(num_classes=3).eval()
    path = saved(net.state_dict(), "best.pt")
    given = {"shape": SHAPE, "resize": 40, "interpolation": "bilinear"}
    given |= {"mean": (0.1, 0.2, 0.3), "std": (0.4, 0.5, 0.6)}
    for architecture in ("resnet18", "torchvision.models:resnet18"):
        spec = assert_adopts(net, path, architecture=architecture, **given)
        assert spec.model_dump(include=set(given)) == given


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("levit_128s", {"img_size": 32}),
        ("repvit_m0_9", {}),
        ("deit_tiny_distilled_patch16_224", {"img_size": 32, "depth": 1}),
    ],
)
def test_several_head_layers_become_one(saved, name, arguments):
    net = trained(name, **arguments)
    path = saved(net.state_dict(), "best.pt", {"architecture": name, "model_args": arguments})
    assert_adopts(net, path, shape=SHAPE)
    assert backbones.dropped_head(backbone(path, SHAPE)) == 4


def test_a_head_that_is_not_linear_is_refused(saved):
    path = saved(trained("volo_d1_224", img_size=32).state_dict(), "volo_d1_224.pth")
    with pytest.raises(InputError, match="not one linear layer"):
        backbones.adopted(path, shape=SHAPE)


def test_one_logit_is_two_classes(saved):
    net = trained(outputs=1)
    assert_adopts(lambda x: F.pad(net(x), (1, 0)), saved(net.state_dict()), shape=SHAPE)


def test_a_grey_network_needs_its_own_mean(saved):
    net = trained(in_chans=1)
    with pytest.raises(InputError, match="--mean"):
        backbones.adopted(path := saved(net.state_dict()))
    assert assert_adopts(net, path, shape=SHAPE, mean=[0.5], std=[0.2]).shape == (1, 32, 32)
    assert backbone(path, SHAPE).spec.shape == (1, 32, 32)


def test_the_default_preparation_is_timms(net, saved):
    resize, crop, *_, normalize = timm.data.create_transform(
        **timm.data.resolve_model_data_config(net)
    ).transforms
    spec = assert_adopts(net, saved(net.state_dict()))
    assert (spec.resize, spec.shape[1:]) == (resize.size, tuple(crop.size))
    assert spec.interpolation == resize.interpolation.value
    assert spec.mean == pytest.approx(normalize.mean.tolist())


def test_a_transformer_keeps_its_size_or_is_resampled(saved):
    net = trained("test_vit", img_size=64)
    path = saved(net.state_dict(), "test_vit.pth")
    assert assert_adopts(net, path).shape == backbone(path).spec.shape == (3, 64, 64)
    expected = timm.layers.resample_abs_pos_embed(net.pos_embed, [2, 2])
    torch.testing.assert_close(backbone(path, SHAPE).backbone.pos_embed, expected)
    with pytest.raises(InputError, match="pos_embed"):
        backbones.adopted(path, shape=SHAPE)


@pytest.mark.parametrize("how", ["file", "architecture", "local-dir", "hf-hub"])
def test_config_json_says_which_model_it_is(tmp_path, monkeypatch, how):
    arguments = {
        "num_heads": 4,
        "act_layer": "relu",
        "img_size": 32,
    }  # no weight shows the first two
    net = trained("test_vit", **arguments)
    inputs = {"mean": [0.1] * 3, "std": [0.2] * 3, "crop_pct": 0.5, "crop_mode": "squash"}
    config = {"architecture": "test_vit", "model_args": arguments, "pretrained_cfg": inputs}
    (tmp_path / "config.json").write_text(json.dumps(config))
    save_file(net.state_dict(), file := tmp_path / "model.safetensors")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, own, **__: tmp_path / own)
    path = {"local-dir": f"local-dir:{tmp_path}", "hf-hub": "hf-hub:me/mine"}.get(how, file)
    architecture = "test_vit" if how == "architecture" else None
    spec = assert_adopts(net, pathlib.Path(path), architecture=architecture)
    assert (spec.name, spec.resize, spec.std) == ("test_vit", (64, 64), (0.2,) * 3)
    model = backbone(path, architecture=architecture)
    assert (model.backbone.blocks[0].attn.num_heads, model.spec.mean) == (4, (0.1,) * 3)


def test_timms_training_script_stores_its_options(saved):
    net = trained(global_pool="max")
    options = argparse.Namespace(gp="max", img_size=32, mean=[0.1] * 3, std=None, interpolation="")
    content = {"arch": "test_resnet", "args": options, "state_dict": net.state_dict()}
    spec = assert_adopts(net, saved(content, "model_best.pth.tar"))
    assert (spec.shape, spec.mean) == (SHAPE, (0.1,) * 3)


def test_a_config_of_a_model_with_the_same_shapes_is_not_passed_over(saved):
    path = saved({"a": torch.ones(1)}, "best.pt", {"architecture": "tf_mobilenetv3_small_100"})
    with pytest.raises(InputError, match="config.json says, tf_mobilenetv3_small_100"):
        backbone(path, architecture="mobilenetv3_small_100")


REFUSED = {
    "fc.bias has values that are NaN": lambda w: w | {"fc.bias": w["fc.bias"] / 0},
    "lacks bn1.bias": lambda w: {k: t for k, t in w.items() if k != "bn1.bias"},
    "also has layer1.1.conv1.weight": lambda w: w | {"layer1.1.conv1.weight": torch.ones(1)},
    "also has mean": lambda w: under("net.", w) | {"mean": torch.ones(3)},
    "also has fc.3.weight": lambda w: w | {"fc.3.weight": torch.ones(2, 4)},
    "twice": lambda w: {"student": w, "teacher": others(w)},
    "no trained head": lambda w: {k: t for k, t in w.items() if not k.startswith("fc.")},
    r"torch.save\(model.state_dict\(\)": lambda _: nn.Sequential(nn.Linear(2, 2)),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_would_not_predict_as_before_is_refused(net, saved, reason):
    with pytest.raises(InputError, match=f"test_resnet.pth: .*{reason}"):
        backbones.adopted(saved(REFUSED[reason](net.state_dict())), shape=SHAPE)


def test_a_file_cut_short(net, saved):
    path = saved(net.state_dict())
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="test_resnet.pth: cut short"):
        backbone(path)


def test_nothing_that_a_checkpoint_names_is_called(net, saved, tmp_path):
    class Touching:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    allowed = torch.serialization.get_safe_globals()
    assert_adopts(net, saved({"model": net.state_dict(), "log": Touching()}), shape=SHAPE)
    assert not (tmp_path / "touched").exists()
    assert set(torch.serialization.get_safe_globals()) == set(allowed)


@pytest.mark.parametrize(
    "edit",
    [
        {"shape": (3, 1025, 8)},
        {"shape": (10**6, 8, 8)},
        {"size": 5000},
        {"resize": 10**6},
        {"mean": (torch.nan,), "std": (1,)},
        {"mean": (0,), "std": (0,)},
        {"mean": (0, 0), "std": (1, 1)},
        {"arguments": {"pretrained": True}},
        {"arguments": {"checkpoint_path": "other"}},
        {"arguments": {"act_layer": "os.getcwd"}},
        {"arguments": {"depth": 10**6}},
        {"name": "local-dir:other"},
        {"shape": (3, 1024, 1024)},
        {"arguments": {"embed_dim": 16384, "depth": 100}},  # a terabyte
    ],
)
def test_an_edited_description_is_refused_before_it_takes_memory(edit):
    values = {"kind": "timm", "name": "test_vit", "shape": SHAPE}
    stored = timm_models.outline(Spec(**values)).state_dict()
    with pytest.raises(InputError):
        timm_models.build(parse(Spec, values | edit), stored=stored)
