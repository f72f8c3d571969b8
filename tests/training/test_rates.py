import pytest
import torch
import toys

from lifelong.nets.frosting import frosted
from lifelong.settings import Training
from lifelong.training.fit import Fit
from lifelong.training.loop import train
from lifelong.training.rates import rate_factors

PLAIN = Training(rate=1, epochs=1, momentum=0, clip=None, schedule="constant")


def total(net, batch):
    """Its gradient is one at every weight, so a step shows the rate."""
    return sum(parameter.sum() for parameter in net.parameters())


@pytest.mark.parametrize(
    ("schedule", "rest"), [("constant", [1, 1, 1, 1]), ("linear", [1, 0.75, 0.5, 0.25])]
)
def test_the_rate_rises_over_the_warm_up_and_then_follows_the_schedule(schedule, rest):
    net, training = toys.net(), PLAIN.but(epochs=8, warmup=0.5, schedule=schedule)
    seen = [net.head.bias[0].item()]
    train(
        Fit(
            net,
            toys.examples(),
            training,
            0,
            total,
            stop=lambda: seen.append(net.head.bias[0].item()),
        )
    )
    assert (-torch.tensor(seen).diff()).tolist() == pytest.approx([0.2, 0.4, 0.6, 0.8, *rest], 1e-5)


@pytest.mark.parametrize(
    ("network", "below_head"),
    [
        (toys.NORMED, {"fc1.weight": 1, "conv2_norm.bias": 2, "conv1.bias": 3}),
        (toys.OWN, {"module.third.bias": 1, "module.stem.weight": 3}),
        (toys.RESNET, {"layer4.0.conv1.weight": 1, "layer1.0.bn2.bias": 4}),
        (toys.VIT, {"norm.bias": 1, "blocks.5.attn.qkv.weight": 2, "pos_embed": 8}),
    ],
    ids=["stack", "own", "resnet", "vit"],
)
def test_each_block_gets_a_share_of_the_rate_of_the_one_above(network, below_head):
    net, examples = toys.net(network), toys.examples(shape=toys.shape_for(network))
    before = toys.snapshot(net)
    train(Fit(net, examples, PLAIN.but(layer_decay=0.5), 0, total))
    for name, depth in {
        "head.bias": 0,
        **{f"backbone.{n}": d for n, d in below_head.items()},
    }.items():
        torch.testing.assert_close(net.get_parameter(name), before[name] - 0.5**depth)


def test_a_frosted_conv_has_the_rate_of_convs():
    net = toys.net(toys.CONV)
    with frosted(net):
        factors = rate_factors(Fit(net, toys.examples(), PLAIN.but(conv_rate=0.1), 0))
        assert factors == {name: 0.1 for name, _ in net.named_parameters() if "conv" in name}


def test_the_head_has_a_rate_of_its_own():
    net = toys.net()
    before = toys.snapshot(net)
    train(Fit(net, toys.examples(), PLAIN.but(head_rate=3), 0, total))
    for name, step in {"head.weight": 3, "head.bias": 3, "backbone.fc1.weight": 1}.items():
        torch.testing.assert_close(net.get_parameter(name), before[name] - step)
