from dataclasses import replace

import pytest
import torch
import toys

from lifelong.training.distillation import as_teacher, old_outputs


def test_old_outputs_is_the_gradient_of_hintons_loss_summed_over_heads_of_any_size():
    previous, examples, heads = toys.net(), toys.examples(), [range(1), range(1, 4)]
    logits, batch = toys.randn(32, 4).requires_grad_(), next(examples.batches(32))
    expected = 0
    for head in heads:
        theirs, ours = ((x[:, head] / 2).softmax(1) for x in (previous(batch.inputs), logits))
        expected += 3 * 2**2 * (theirs * (theirs / ours).log()).sum()
    found = old_outputs(previous, examples, heads, 3, 2)(logits.detach(), batch)
    torch.testing.assert_close(found, torch.autograd.grad(expected, logits)[0])


@pytest.mark.parametrize("flip", [False, True])
def test_the_teacher_answers_for_the_very_inputs_that_the_student_sees(flip):
    net, examples = toys.module("batch-norm"), replace(toys.examples(), flip=flip)
    batch = examples.batch(torch.tensor([5, 1, 5]), torch.zeros(3, 3) if flip else None)
    answer = as_teacher(net, examples)(batch)
    assert not answer.requires_grad
    torch.testing.assert_close(answer, net.eval()(batch.inputs))
