import pytest
import torch
import toys
from toys import cpu_only  # noqa: F401

from lifelong.training.evaluation import outputs
from lifelong.training.fast import attention


@pytest.mark.parametrize(("largest", "is_fused"), [(3 * 32**2, False), (3 * 31**2, True)])
def test_plain_attention_gives_the_same_and_leaves_the_network_as_it_was(
    largest, is_fused, monkeypatch
):
    monkeypatch.setattr(attention, "prefers_onednn", lambda _: True)
    monkeypatch.setattr(attention, "LARGEST_INPUT", largest)
    net, examples, seen = toys.net(toys.VIT).eval(), toys.examples(4, shape=toys.RGB), []
    layer = net.backbone.blocks[0].attn
    layer.register_forward_pre_hook(lambda own, _: seen.append(own.fused_attn))
    torch.testing.assert_close(outputs(net, examples), net(examples.images), atol=1e-4, rtol=0)
    assert seen == [is_fused, True]


def test_passes_in_bfloat16_give_floats_that_are_close():
    net, examples = toys.net(toys.VIT), toys.examples(4, shape=toys.RGB)
    exact, net.mixed = outputs(net, examples, net.features), True
    rough = outputs(net, examples, net.features)
    assert rough.dtype == torch.float32 and 0 < (rough - exact).norm() < 0.05 * exact.norm()
