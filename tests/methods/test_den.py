import torch
import toys

from lifelong.nets.network import weights_of
from lifelong.training.evaluation import outputs
from lifelong.training.loop import train


def after_first_task(**changes):
    method, benchmark = toys.learnt("den", 1, "permutation", **changes)
    body = {name: w for name, w in weights_of(method.net).items() if not name.startswith("head")}
    return method, method.begin(benchmark.task(2)), body


def test_selective_retraining_moves_only_the_units_that_the_sparse_head_reaches():
    method, task, body = after_first_task(l1=0.05)
    fits = method.retrain_selectively(task, body)
    train(next(fits))
    toys.assert_same({name: method.net.get_parameter(name) for name in body}, body)
    reached = method.net.head.weight.any(0)
    assert 0 < reached.sum() < 8
    train(next(fits))
    assert torch.equal(
        (method.net.backbone.fc2.weight != body["backbone.fc2.weight"]).any(1), reached
    )


def test_expansion_trains_the_new_units_alone():
    method, task, _ = after_first_task()
    before, logits = weights_of(method.net), outputs(method.net, task.train)
    fits = method.expand(task)
    fit = next(fits)
    torch.testing.assert_close(outputs(method.net, task.train), logits, rtol=0, atol=0.02)
    train(fit)
    assert next(fits, None) is None and method.net.widths == [15, 11]
    for name, old in before.items():
        assert torch.equal(method.net.get_parameter(name)[tuple(map(slice, old.shape))], old)
    assert method.net.head.weight[:, 8:].any()


def test_group_lasso_prunes_the_units_that_do_not_pay():
    method, task, _ = after_first_task(group=0.3, epochs=100, rate=0.02)
    fits = method.expand(task)
    train(next(fits))
    for layer, width in ((method.net.backbone.fc1, 12), (method.net.backbone.fc2, 8)):
        # The lasso spares biases, so a unit that it has switched off still gives a constant.
        layer.bias.detach()[width:][layer.weight[width:].norm(dim=1) < 1e-2] = 0
    logits = outputs(method.net, task.train)
    assert next(fits, None) is None
    assert 12 + 8 < sum(method.net.widths) < 15 + 11
    torch.testing.assert_close(outputs(method.net, task.train), logits, rtol=0, atol=0.02)


def test_the_network_expands_only_while_the_loss_is_over_the_threshold():
    for threshold, widths in ((100, [12, 8]), (0, [15, 11])):
        method, _ = toys.learnt("den", 2, loss_threshold=threshold, split_threshold=100)
        assert method.net.widths == widths


def drift_and_split():
    method, task, body = after_first_task()
    method.net.backbone.fc1.weight.detach()[[2, 7]] += 0.2
    drifted = method.net.backbone.fc1.weight[[2, 7]].detach()
    return next(method.split(task, body)), body, drifted


def test_drifted_units_go_on_as_copies_and_the_originals_return():
    fit, body, drifted = drift_and_split()
    assert [layer.width for layer in fit.net.stack.architecture.layers] == [14, 8]
    toys.assert_same(fit.net.backbone.fc1.weight[:12], body["backbone.fc1.weight"])
    toys.assert_same(fit.net.backbone.fc1.weight[12:].sort(0).values, drifted.sort(0).values)


def test_a_split_unit_is_not_counted_twice_by_the_layer_above():
    fit, body, _ = drift_and_split()
    torch.testing.assert_close(
        fit.net.backbone.fc2.weight.sum(1), body["backbone.fc2.weight"].sum(1)
    )


def test_a_task_infers_with_its_own_head_and_the_units_of_its_time():
    method, benchmark = toys.learnt("den", 3)
    inputs, (first, second, third) = (
        benchmark.examples(1, "test").images,
        [*method.net.stamps, method.net.widths],
    )
    assert first == [12, 8] and first < second < third
    before = [method.net.task_logits(inputs, task) for task in (1, 2, 3)]
    torch.testing.assert_close(before[2], method.net(inputs))
    for layer, width in zip(
        (method.net.backbone.fc1, method.net.backbone.fc2), second, strict=True
    ):
        layer.bias.detach()[width:] += 5
    method.net.head.bias.detach().add_(1)
    same = [
        torch.equal(method.net.task_logits(inputs, n), logits) for n, logits in enumerate(before, 1)
    ]
    assert same == [True, True, False]
