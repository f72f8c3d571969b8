import pytest
import torch
import toys
from torch.nn import functional as F
from toys import cpu_only  # noqa: F401

from lifelong.importance import moments
from lifelong.importance.moments import input_moments, merged_change


def test_plain_moments_are_those_of_a_layer_s_inputs():
    net, examples = toys.net(), toys.examples(40)
    inputs = examples.images.flatten(1)
    found = input_moments(net, examples, 0, weighted=False)
    assert set(found) == {"backbone.fc1.weight", "backbone.fc2.weight"}
    torch.testing.assert_close(found["backbone.fc1.weight"], inputs.T @ inputs / 40)


def test_a_conv_s_are_over_its_channels_and_drawing_positions_keeps_their_size(monkeypatch):
    net, examples = toys.net(toys.CONV), toys.examples(400)
    patches = F.unfold(examples.images, 3, padding=1).unflatten(1, (2, 9))
    expected = torch.einsum("nakp,nbkp->ab", patches, patches) / 400
    monkeypatch.setattr(moments, "POSITIONS", 4)
    found = input_moments(net, examples, 0, weighted=False)["backbone.conv1.weight"]
    assert (found - expected).norm() < 0.05 * expected.norm()


def test_in_a_vit_s_last_block_only_the_class_token_counts():
    net, examples = toys.net(toys.VIT), toys.examples(3, shape=toys.RGB)
    name = f"backbone.blocks.{len(net.backbone.blocks) - 1}.mlp.fc1.weight"
    ranks = [
        int(torch.linalg.matrix_rank(input_moments(net, examples, 0, weighted)[name], rtol=1e-5))
        for weighted in (True, False)
    ]
    assert ranks[0] == 3 < ranks[1]


@pytest.mark.parametrize("shape", [(5, 3), (5, 3, 2, 2)])
def test_a_change_stays_where_only_the_new_task_looks_and_goes_where_only_the_old_do(shape):
    change, old, new = toys.randn(*shape), torch.eye(3)[0].diag(), torch.eye(3)[1].diag()
    kept = merged_change(change, old, new, 0.25)
    torch.testing.assert_close(kept[:, 0], 0 * change[:, 0], atol=0.01, rtol=0)
    torch.testing.assert_close(kept[:, 1], change[:, 1], atol=0.05, rtol=0)
    torch.testing.assert_close(kept[:, 2], 0.25 * change[:, 2])


def test_tasks_with_the_same_inputs_are_merged_by_their_shares():
    change, inputs = toys.randn(4, 6), toys.randn(20, 6, seed=1)
    both = inputs.T @ inputs
    torch.testing.assert_close(merged_change(change, both, both, 0.3), 0.3 * change)
