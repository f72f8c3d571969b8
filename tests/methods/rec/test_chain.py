from statistics import fmean

import pytest
import torch
import toys

from lifelong.errors import InputError
from lifelong.methods.rec.compress import imitation
from lifelong.methods.rec.controller import Controller, Plan
from lifelong.methods.rec.expand import grow, search, sites
from lifelong.methods.rec.settings import Compress, Expand
from lifelong.nets.branches import branches_of
from lifelong.nets.network import count_parameters, weights_of
from lifelong.settings import Training
from lifelong.study.sequence import learn_task, whole_runs
from lifelong.training.fit import Fit
from lifelong.training.loop import train
from lifelong.training.penalty import Penalty


@pytest.mark.parametrize("name", ["rec", "rec-plus"])
@pytest.mark.parametrize("network", [toys.MLP, toys.CONV], ids=["mlp", "conv"])
def test_the_compressed_network_has_exactly_the_first_ones_size(name, network, monkeypatch):
    plan = Plan(("backbone.fc1",), ("backbone.fc1",))
    toys.always_propose(monkeypatch, plan)
    method, benchmark = toys.learnt(name, 1, "permutation", network)
    first = method.net.copy()
    for number in (2, 3):
        learn_task(benchmark, [method], number)
        assert count_parameters(method.teacher) > count_parameters(first)
        assert count_parameters(method.net) == count_parameters(first)
        assert method.net.stack.architecture == first.stack.architecture


def test_a_child_keeps_the_function_and_is_consolidated_on_inherited_weights_only():
    net, inputs = toys.net(toys.CONV), toys.examples().images
    ones = {name: torch.ones_like(weight) for name, weight in weights_of(net).items()}
    plan = Plan(
        ("backbone.conv1", "backbone.conv2"), ("backbone.conv1", "backbone.conv1", "backbone.fc1")
    )
    child, penalty = grow(net, Penalty(weights_of(net), ones, 1), plan, 0.5, 0)
    torch.testing.assert_close(child(inputs), net(inputs))
    assert len(child.stack.architecture.layers) == 6
    assert sum(mask.sum() for mask in penalty.inherited.values()) == count_parameters(net)
    for name, mask in penalty.inherited.items():
        assert torch.equal(penalty.importance[name] > 0, mask > 0)
        torch.testing.assert_close(
            penalty.anchor[name], child.get_parameter(name), rtol=0, atol=0.02
        )


@pytest.mark.parametrize("kind", ["controller", "random", "none"])
def test_the_search_picks_the_best_judged_child_and_only_the_controller_learns(kind):
    controller, judged = Controller(0), []
    fit, before = Fit(toys.net(), toys.examples(), Training(), 0), toys.flat(controller)

    def judge(child):
        judged.append(count_parameters(child))
        return judged[-1] / 10_000

    steps = search(fit, Expand(**toys.SEARCH, search=kind), controller, judge)
    with pytest.raises(StopIteration) as end:
        while True:
            next(steps)
    assert bool(judged) == (kind != "none")
    assert count_parameters(end.value.value[1]) == max(judged, default=count_parameters(fit.net))
    assert torch.equal(toys.flat(controller), before) == (kind != "controller")


def fits_of_second_task(name, **changes):
    method, benchmark = toys.learnt(name, 1, **changes)
    task = method.begin(benchmark.task(2))
    previous, fits = weights_of(method.net), []
    for asked in method.learn(task):
        asked = [asked] if isinstance(asked, Fit) else asked
        train(*asked)
        fits += asked
    return fits, previous


def test_regularize_and_compress_are_anchored_at_the_previous_tasks_network():
    (regularize, *children, compress), previous = fits_of_second_task("rec")
    toys.assert_same(regularize.penalty.anchor, previous)
    toys.assert_same(compress.penalty.anchor, previous)
    assert children and all(child.penalty.inherited for child in children)


def test_the_literal_compression_has_no_penalty():
    assert fits_of_second_task("rec", compress={"literal": True})[0][-1].penalty is None


def test_rec_plus_has_a_rotated_penalty_a_free_teacher_and_distils_old_outputs():
    (regularize, *children, compress), previous = fits_of_second_task("rec-plus")
    assert children and all(child.penalty is None for child in children)
    for fit in (regularize, compress):
        assert fit.penalty.bases.keys() == previous.keys()
        loss = fit.loss(fit.net, next(fit.examples.batches(48)))
        old, _ = torch.autograd.grad(loss, fit.net.head.bias)[0].split(2)  # no future rows
        assert old.all()


def test_rec_all_alone_judges_children_on_old_tasks(monkeypatch):
    for name, expected in (("rec", {4}), ("rec-all", {0, 2, 4})):
        method, benchmark = toys.learnt(name, 2)
        seen = set()

        def accuracy(net, examples, seen=seen):
            assert len(examples) == 20  # the validation examples
            seen.add(int(examples.labels.min()))
            return 0.5

        with monkeypatch.context() as patch:
            patch.setattr("lifelong.methods.rec.chain.accuracy", accuracy)
            learn_task(benchmark, [method], 3)
        assert seen == expected


def test_compression_is_the_squared_distance_of_the_logits():
    teacher, examples, logits = toys.net(), toys.examples(), toys.randn(32, 4)
    term = imitation(teacher, examples, Compress(rate=1, loss="mse", weight=3))
    expected = torch.func.grad(lambda x: 3 * (x - teacher(examples.images)).square().sum())(logits)
    torch.testing.assert_close(term(logits, next(examples.batches(32))), expected)


def test_rec_and_rec_plus_forget_less_than_fine_tuning():
    def forgetting(name):
        jobs = [toys.job(name, seed=n, training={"epochs": 8}) for n in range(6)]
        runs = [run["tasks"] for _, run in whole_runs(toys.benchmark("permutation", 4), jobs)]
        assert fmean(rows[-1]["accuracy"][-1] for rows in runs) > 0.85
        return fmean(
            rows[n]["accuracy"][n] - rows[-1]["accuracy"][n] for rows in runs for n in range(3)
        )

    plain = forgetting("sn")
    assert plain > 0.15 and max(forgetting("rec"), forgetting("rec-plus")) < plain / 2


@pytest.mark.parametrize("name", ["own", "resnet", "vit"])
def test_a_child_of_any_module_is_larger_and_keeps_its_function_and_parameters(name):
    net = toys.net(toys.NETWORKS[name]).eval()
    inputs, places = toys.examples(4, shape=net.spec.shape).images, [s.name for s in sites(net)]
    assert len(places) == (3 if name == "own" else 7)
    child, penalty = grow(net, Penalty(weights_of(net)), Plan(places, places), 0.5, 0)
    logits = child.eval()(inputs)
    torch.testing.assert_close(logits, net(inputs))
    toys.assert_same({key: child.get_parameter(key) for key in penalty.inherited}, weights_of(net))
    added = [p for key, p in child.named_parameters() if key.endswith(".up.weight")]
    assert len(added) == 2 * len(places)
    assert all(gradient.any() for gradient in torch.autograd.grad(logits.square().sum(), added))


@pytest.mark.parametrize("name", ["resnet", "vit"])
def test_on_timms_networks_the_controller_chooses_where_and_the_student_has_the_first_size(name):
    how = {"sizes": toys.FEW, "expand": {"updates": 1, "children": 4}, "training": {"epochs": 1}}
    method, benchmark = toys.learnt("rec", 1, "permutation", toys.NETWORKS[name], **how)
    first, grown = weights_of(method.net), set()
    for asked in method.update(benchmark.task(2)):
        for fit in [asked] if isinstance(asked, Fit) else asked:
            grown |= {site for site, *_ in branches_of(fit.net)}
            train(fit)
    assert len(grown) >= 4 and method.controller.updates == 1
    assert count_parameters(method.teacher) > count_parameters(method.net)
    shapes = [{key: w.shape for key, w in own.items()} for own in (weights_of(method.net), first)]
    assert shapes[0] == shapes[1]


def test_inputs_too_large_to_rehearse_are_refused_before_any_training(monkeypatch):
    monkeypatch.setattr("lifelong.methods.rec.rehearsal.LARGEST_INPUT", 31)
    method = toys.job("rec-rehearsing").method(benchmark := toys.benchmark())
    with pytest.raises(InputError, match="up to 31 values"):
        next(method.update(benchmark.task(1)))
