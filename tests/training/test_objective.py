"""The written-out gradients equal autograd's of the losses as the papers give them."""

from dataclasses import replace

import pytest
import torch
import toys
from torch.nn import functional as F

from lifelong.methods.rec.compress import imitation
from lifelong.methods.rec.rehearsal import rehearsing
from lifelong.methods.rec.settings import Compress
from lifelong.settings import Training
from lifelong.training.distillation import old_outputs
from lifelong.training.fast.dense import Dense
from lifelong.training.fit import Fit, cross_entropy
from lifelong.training.gradients import Autograd
from lifelong.training.loop import Run, stack_key
from lifelong.training.objective import Objective

EXAMPLES, MADE_UP = toys.examples(40), toys.examples(40, seed=1)
TRAINING = Training(rate=0.02, epochs=3, batch=16, clip=None)


def hinton(ours, theirs, temperature):
    ours, theirs = ((logits / temperature).log_softmax(1) for logits in (ours, theirs))
    return F.kl_div(ours, theirs, reduction="batchmean", log_target=True) * temperature**2


@pytest.mark.parametrize(("network", "path"), [(toys.MLP, Dense), (toys.CONV, Autograd)])
def test_an_objective_trains_like_its_plain_loss(network, path):
    teacher = toys.net(network, seed=1).requires_grad_(False)
    terms = (
        old_outputs(teacher, EXAMPLES, [range(2)], 0.7, 3),
        imitation(teacher, EXAMPLES, Compress(rate=1, loss="kl", weight=0.5)),
        imitation(teacher, EXAMPLES, Compress(rate=1, loss="mse", weight=0.1)),
    )
    objective = Objective(terms, rehearsing(teacher, MADE_UP, 1.5, 4))

    def plain_loss(net, batch):
        ours, theirs, made_up = (
            net(batch.inputs),
            teacher(batch.inputs),
            MADE_UP.images[batch.index],
        )
        loss = F.cross_entropy(ours, batch.labels) + 0.7 * hinton(ours[:, :2], theirs[:, :2], 3)
        loss += 0.5 * hinton(ours, theirs, 2) + 0.1 * (ours - theirs).square().sum(1).mean()
        return loss + 1.5 * hinton(net(made_up), teacher(made_up), 4)

    fast, plain, labels_only = (
        Run([Fit(toys.net(network), EXAMPLES, TRAINING, 0, loss)])
        for loss in (objective, plain_loss, cross_entropy)
    )
    assert type(fast.differentiate) is path
    assert sum(fast) == sum(plain) == sum(labels_only) == 9
    torch.testing.assert_close(fast.layout.weights, plain.layout.weights)
    assert (fast.layout.weights - labels_only.layout.weights).abs().max() > 0.01


def test_only_an_objective_without_terms_is_stacked():
    term = old_outputs(toys.net(), EXAMPLES, [range(2)], 1, 2)
    losses = cross_entropy, Objective(), Objective((term,)), Objective((term,))
    fits = [Fit(toys.net(), EXAMPLES, TRAINING, 0, loss) for loss in losses]
    keys = list(map(stack_key, fits))
    assert keys[0] == keys[1] and len(set(keys)) == 3


@pytest.mark.parametrize("fast", [True, False])
def test_wide_convs_run_in_bfloat16_where_it_is_fast_and_keep_their_gradient(fast, monkeypatch):
    monkeypatch.setattr("lifelong.training.gradients.has_fast_bfloat16", lambda _: fast)
    net, batch = toys.net(toys.CONV.but(convs=(8, 32))), next(EXAMPLES.batches(40))
    mixed, full = torch.empty(2, len(toys.flat(net)))
    Autograd(net, cross_entropy, mixed)(batch)
    Autograd(net, cross_entropy, full, mixed=False)(batch)
    assert torch.equal(mixed, full) != fast
    assert F.cosine_similarity(mixed, full, 0) > 0.99


@pytest.mark.parametrize("loss", ["mse", "kl"])
def test_a_teacher_in_bfloat16_pulls_on_no_other_tasks_outputs(loss, monkeypatch):
    monkeypatch.setattr("lifelong.training.gradients.has_fast_bfloat16", lambda _: True)
    network, task = toys.CONV.but(convs=(8, 32)), torch.tensor([0, 0, 1, 1])
    examples = replace(toys.examples(16, range(2)), mask=task[:, None] != task, flip=True)
    term = imitation(toys.net(network, seed=1), examples, Compress(rate=1, loss=loss))
    gradient = torch.empty_like(toys.flat(net := toys.net(network)))
    Autograd(net, Objective((term,)), gradient)(next(examples.batches(16)))
    own, others = gradient[-4:].split(2)  # the head's bias
    assert own.all() and not others.any()


@pytest.mark.parametrize(("side", "mixed"), [(1, False), (2, True)])
def test_a_strided_conv_on_a_single_pixel_stays_in_float32(side, mixed, monkeypatch):
    monkeypatch.setattr("lifelong.training.gradients.has_fast_bfloat16", lambda _: True)
    net = torch.nn.Sequential(torch.nn.Conv2d(2, 32, 3, 2, 1), torch.nn.Flatten())
    fit = Fit(net, toys.examples(shape=(2, side, side)), TRAINING, 0)
    assert Run([fit]).differentiate.mixed == mixed
