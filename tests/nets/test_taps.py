"""The inner features, against pooling that is written out on each network's own maps."""

import pytest
import timm
import torch
import toys
from torch import nn
from torch.nn import functional as F
from toys import cpu_only  # noqa: F401

from lifelong import Classifier, InputError
from lifelong.nets.architecture import Spec
from lifelong.nets.model import Model
from lifelong.nets.network import seeded
from lifelong.nets.tapping import named_taps, usual_taps


def on_timm(name, sides, **arguments):
    with seeded(0):
        backbone = timm.create_model(name, num_classes=0, **arguments)
    return Model(Spec(kind="timm", name=name, shape=(3, *sides)), backbone).eval()


def pooled(maps, tap):
    """From [image, channel, row, column]."""
    if maps.shape[1] >= 16:
        spread = (maps.var(1, correction=0, keepdim=True) + 1e-5).sqrt()
        maps = (maps - maps.mean(1, keepdim=True)) / spread
    cells = F.adaptive_avg_pool2d(maps, tap.grid).flatten(2).mT
    groups = [own.sum(2) / tap.group for own in cells.split(tap.group, dim=2)]
    return torch.stack(groups, dim=2).flatten(1)


@torch.no_grad()
def assert_reads(net, as_map):
    """`as_map` makes [image, channel, row, column] of a layer's output."""
    images, outputs = torch.rand(2, *net.spec.shape, generator=toys.generator()), {}
    found = net.wide_features(images)
    for tap in net.taps.taps:
        net.backbone.get_submodule(tap.layer).register_forward_hook(
            lambda _, __, output, name=tap.layer: outputs.update({name: as_map(output.clone())})
        )
    last = net.features(images)
    expected = torch.cat([last, *(pooled(outputs[tap.layer], tap) for tap in net.taps.taps)], 1)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert found.shape[1] == sum(net.blocks) <= net.width + 4992
    assert max(min(tap.grid) for tap in net.taps.taps) > 1


@pytest.mark.parametrize(
    ("sides", "arguments"),
    [
        ((64, 64), {}),
        ((64, 64), {"reg_tokens": 4}),
        ((32, 32), {"reg_tokens": 4}),
        ((48, 48), {"reg_tokens": 8}),
        ((64, 64), {"class_token": False, "global_pool": "avg"}),
        ((48, 112), {}),
        ((96, 32), {"reg_tokens": 4}),
    ],
)
def test_a_transformer_s_patches_are_read_in_their_places(sides, arguments):
    net = on_timm("test_vit", sides, img_size=sides, **arguments)
    net.taps, patches = usual_taps(net), net.backbone.patch_embed.grid_size
    assert {tap.map for tap in net.taps.taps} == {patches} and len(net.blocks) == 4
    skipped = net.backbone.num_prefix_tokens
    assert_reads(net, lambda tokens: tokens[:, -patches[0] * patches[1] :].mT.unflatten(2, patches))
    assert skipped == arguments.get("reg_tokens", 0) + arguments.get("class_token", True)


@pytest.mark.parametrize(
    ("name", "sides"),
    [
        ("test_resnet", (64, 64)),
        ("test_resnet", (40, 100)),
        ("test_convnext", (96, 96)),  # a stage has as many channels as rows
        ("test_efficientnet", (33, 97)),
        ("resnet10t", (32, 32)),
    ],
)
def test_a_conv_net_s_maps_are_read(name, sides):
    net = on_timm(name, sides)
    net.taps = usual_taps(net)
    assert_reads(net, lambda maps: maps)


@pytest.mark.parametrize(("sides", "width"), [((64, 64), 24), ((64, 128), 24), ((64, 64), 16)])
def test_a_net_with_its_channels_last_is_read_along_them(sides, width):
    small = {"embed_dim": width, "depths": (1, 1, 1), "num_heads": (1, 1, 1), "window_size": 4}
    net = on_timm("swin_tiny_patch4_window7_224", sides, img_size=sides, **small)
    net.taps = usual_taps(net)
    assert_reads(net, lambda maps: maps.movedim(-1, 1))


@pytest.mark.parametrize("name", ["lenet", "alexnet"])
def test_our_stacks_are_read_after_their_activations(name):
    net = Classifier.new(name, shape=(3, 16, 24)).model
    net.taps, images = usual_taps(net), torch.rand(2, 3, 16, 24, generator=toys.generator())
    maps = dict(
        zip(net.stack.outputs, net.stack.activations(net.normalize(images))[1:], strict=True)
    )
    expected = [net.features(images), *(pooled(maps[tap.layer], tap) for tap in net.taps.taps)]
    assert len(net.blocks) == 4
    torch.testing.assert_close(net.wide_features(images), torch.cat(expected, 1))


def test_one_hidden_layer_and_a_user_s_module_have_no_usual_taps():
    assert not usual_taps(Classifier.new("mlp").model) and not usual_taps(toys.net(toys.OWN))


class Own(nn.Module):
    def __init__(self):
        super().__init__()
        self.convs = nn.Sequential(nn.Conv2d(3, 6, 3), nn.ReLU(inplace=True), nn.Conv2d(6, 20, 3))
        self.hidden, self.relu = nn.Linear(20, 7), nn.ReLU(inplace=True)
        self.idle, self.head = nn.Linear(2, 2), nn.Linear(7, 2)

    def forward(self, images):
        return self.head(self.relu(self.hidden(self.relu(self.convs(images)).mean((2, 3)))))


def test_named_layers_are_read_before_the_next_one_works_in_place():
    module, images = toys.scrambled(Own()), torch.rand(5, 3, 12, 20, generator=toys.generator())
    net = Classifier.wrap(module, (3, 12, 20), layers=["hidden", "convs.0", "convs"]).model
    _, first, second = net.taps.taps
    maps = module.convs(images)
    hidden = module.hidden(maps.relu().mean((2, 3)))
    expected = [hidden.relu(), hidden, pooled(module.convs[0](images), first), pooled(maps, second)]
    assert hidden.min() < 0 and net.blocks == (7, 7, 6 * 64, 20 * 64)
    torch.testing.assert_close(net.wide_features(images), torch.cat(expected, 1))
    assert not any(own._forward_hooks for own in (*module.modules(), *net.modules()))


def test_a_module_s_small_maps_are_not_taken_for_channels_last():
    layers = nn.Conv2d(3, 4, 4, 4), nn.Flatten(), nn.Linear(4 * 4 * 3, 2)
    net = Classifier.wrap(toys.scrambled(nn.Sequential(*layers)), (3, 16, 12), layers=["0"]).model
    assert [(tap.layout, tap.map) for tap in net.taps.taps] == [("channels_first", (4, 3))]


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        (["conv"], "no layer 'conv'; it has .*hidden"),
        ([""], "no layer ''"),
        ([1], "no layer 1"),
        (["module.hidden"], "no layer 'module.hidden'"),
        (["idle"], "'idle' does not run"),
        (list("abcdefghi"), "at most 8 layers"),
    ],
)
def test_a_layer_that_cannot_be_read_is_named(layers, message):
    with pytest.raises(InputError, match=message):
        Classifier.wrap(Own(), (3, 8, 8), layers=layers)


def test_layers_of_our_own_and_of_timm_s_networks_can_be_named():
    assert Classifier.new("lenet", layers="conv2").model.taps.taps[0].layer == "conv2"
    assert Classifier.new("lenet", layers=[]).model.blocks == (1024,)
    net = on_timm("test_resnet", (32, 32))
    net.taps = named_taps(net, ["layer1", "layer2", "layer1"])
    assert len(net.blocks) == 3
    assert_reads(net, lambda maps: maps)


def test_a_wide_flat_layer_is_cut_down_to_the_limit():
    module = nn.Sequential(nn.Flatten(), nn.Linear(3 * 64 * 64, 4), nn.Linear(4, 2))
    assert Classifier.wrap(module, (3, 64, 64), layers=["0"]).model.blocks == (4, 4096)
