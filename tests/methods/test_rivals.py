"""er, derpp, icarl, si, ranpac and slca, each against a plain computation of what defines it."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
import torch
import toys
from torch.nn import functional as F

from lifelong import Classifier, checkpoint
from lifelong.data import lazy
from lifelong.data.benchmark import Benchmark
from lifelong.errors import InputError
from lifelong.methods import icarl, ranpac, slca
from lifelong.methods.replay import Reservoir
from lifelong.nets.projected import block_mlps
from lifelong.study.sequence import learn_task, records, whole_runs
from lifelong.training.evaluation import outputs
from lifelong.training.loop import train

RIVALS = ("er", "derpp", "icarl", "si", "ranpac", "slca")
KEEPERS = RIVALS[:3]
BRIEF = {"epochs": 1}
WIDE_CONV = toys.CONV.but(convs=(8, 16), linears=(32,))


def after(name, upto, network=toys.MLP, **changes):
    return toys.learnt(name, upto, network=network, setting="class", **changes)


def features_of(net, examples):
    return outputs(net, examples, net.features)


def pretrained(name, network, **changes):
    """A method whose network counts as trained already, and its benchmark."""
    benchmark = toys.benchmark("classes", 3, "class", toys.shape_for(network), toys.FEW)
    job = toys.job(name, network, **changes)
    net = job.new_model(benchmark)
    net.spec = net.spec.but(pretrained=True)
    return job.learner(net, job.settings, job.setup.training, 0), benchmark


def forgetting_and_accuracy(name, benchmark):
    """Means over three seeds."""
    jobs = [toys.job(name, seed=seed, training={"epochs": 6}) for seed in range(3)]
    runs = [[row["accuracy"] for row in run["tasks"]] for _, run in whole_runs(benchmark, jobs)]
    lost = [run[task][task] - run[-1][task] for run in runs for task in range(benchmark.tasks - 1)]
    return fmean(lost), fmean(fmean(run[-1]) for run in runs)


def test_on_new_classes_each_forgets_less_than_fine_tuning_and_ends_better():
    benchmark = toys.benchmark("classes", 4, "class")
    most, least = forgetting_and_accuracy("sn", benchmark)
    for name in RIVALS:
        forgetting, accuracy = forgetting_and_accuracy(name, benchmark)
        assert forgetting < most - 0.05 and accuracy > least + 0.03, name


def test_on_new_domains_each_learns_and_those_made_for_them_forget_less():
    benchmark = toys.benchmark("permutation", 6, "domain")
    most, _ = forgetting_and_accuracy("sn", benchmark)
    for name in RIVALS:
        forgetting, accuracy = forgetting_and_accuracy(name, benchmark)
        assert accuracy > 0.4, name  # chance is a quarter
        assert forgetting < most - 0.02 or name in ("icarl", "slca"), name


def test_every_offer_is_as_likely_to_be_in_the_reservoir_also_across_tasks():
    counts, runs = np.zeros(20), 2000
    for seed in range(runs):
        first = Reservoir(None, 5, 0, seed)
        for rows in ([0, 1, 2], [3, 4, 5, 6, 7]):
            first.offer(rows)
        second = Reservoir(None, 5, first.seen, runs + seed)
        second.offer(list(range(5, 17)))
        counts[np.array([*first.rows, *range(8, 20)])[second.rows]] += 1
    assert np.abs(counts / runs - 5 / 20).max() < 0.035  # 3.6 deviations


def test_a_draw_has_distinct_slots_and_is_augmented_if_the_pool_is():
    pool = toys.examples(10)
    reservoir = Reservoir(pool, 4, 0, 0)
    assert reservoir.offer([9, 7, 5]) == {0: 0, 1: 1, 2: 2}
    batch, slots = reservoir.draw(8)
    assert sorted(slots.tolist()) == [0, 1, 2]
    assert batch.inputs.equal(pool.images[9 - 2 * slots])
    reservoir.pool = replace(pool, shift=2)
    batch, slots = reservoir.draw(8)
    assert not batch.inputs.equal(pool.images[9 - 2 * slots])


def one_step(name):
    """The first loss of task 2, on a batch of the buffer's size, so that all of it is replayed."""
    method, benchmark = after(name, 1, buffer=16)
    [kept], state = method.kept, {n: t.clone() for n, t in method.state().items()}
    fit = next(method.update(benchmark.task(2)))
    net, batch = toys.scrambled(fit.net), fit.examples.batch(torch.arange(16))
    new, old = net(batch.inputs), net(kept.images)
    losses = F.cross_entropy(new, batch.labels), F.cross_entropy(old, kept.labels)
    return fit.loss(net, batch), *losses, old, state


def test_er_weighs_new_and_kept_examples_alike():
    loss, new, old, *_ = one_step("er")
    torch.testing.assert_close(loss, (new + old) / 2)


def test_derpp_adds_the_kept_logits_and_the_kept_labels():
    loss, new, old, logits, state = one_step("derpp")
    stored = torch.tensor([[*row, min(row), min(row)] for row in state["logits"].tolist()])
    torch.testing.assert_close(loss, new + 0.1 * (logits - stored).square().mean() + 0.5 * old)


def test_derpp_keeps_the_logits_of_the_step_at_which_an_example_came_in():
    still, _ = after("derpp", 1, training={"rate": 1e-12})
    torch.testing.assert_close(still.logits, outputs(still.net, still.kept[0]))
    moving, _ = after("derpp", 1)
    assert not torch.allclose(moving.logits, outputs(moving.net, moving.kept[0]), atol=0.1)


@pytest.mark.parametrize("name", KEEPERS)
def test_the_buffer_holds_images_with_their_labels_also_from_disk_behind_a_prefix(
    name, monkeypatch
):
    monkeypatch.setattr(lazy, "HELD_BYTES", 0)
    splits = toys.data(setting="class")
    whole = splits.examples["train"]
    splits.examples["train"] = replace(whole, images=lazy.collected([whole.images], len(whole)))
    benchmark = Benchmark(splits, torch.device("cpu"))
    method = toys.taught(toys.job(name, training=BRIEF | {"frozen": 1}), benchmark)
    assert sum(map(len, method.kept)) == 24
    assert len(torch.cat([kept.labels for kept in method.kept]).unique()) > 4
    for kept in method.kept:
        rows = (kept.images[:, None] == whole.images).flatten(2).all(2).nonzero()[:, 1]
        assert whole.labels[rows].equal(kept.labels)


def herded(features, count):
    chosen = []
    for _ in range(count):
        rest = [row for row in range(len(features)) if row not in chosen]
        gaps = [(features[[*chosen, row]].mean(0) - features.mean(0)).norm() for row in rest]
        chosen.append(rest[np.argmin(gaps)])
    return chosen


def test_herding_takes_the_example_that_keeps_the_mean_nearest():
    features = toys.randn(12, 5)
    assert icarl.herding(features, 99).tolist() == herded(features, 12)


def test_icarl_keeps_the_first_herded_of_each_class_and_predicts_the_nearest_mean():
    method, benchmark = after("icarl", 1, toys.MLP.but(linears=(32,)))
    train = benchmark.task(1).train
    own = train[train.labels == 1]
    order = herded(F.normalize(features_of(method.net, own)), 6)
    learn_task(benchmark, [method], 2)
    assert [kept.labels.tolist() for kept in method.kept] == [
        [0] * 6 + [1] * 6,
        [2] * 6 + [3] * 6,
    ]
    assert method.kept[0].images[6:].equal(own.images[order])

    kept = torch.cat([F.normalize(features_of(method.net, part)) for part in method.kept])
    means, test = F.normalize(kept.view(4, 6, -1).mean(1)), toys.examples(64, noise=3)
    nearest = torch.cdist(F.normalize(features_of(method.net, test)), means).argmin(1)
    assert outputs(method.net, test).argmax(1).equal(nearest)


@pytest.mark.parametrize("setting", ["class", "domain"])
def test_icarl_distils_the_old_outputs_but_not_on_new_examples_of_old_classes(setting):
    method, benchmark = toys.learnt("icarl", 1, setting=setting)
    previous = method.net.copy()
    previous.set_head(**method.state())
    fit = next(method.update(benchmark.task(2)))
    net, batch = toys.scrambled(fit.net), next(fit.examples.batches(99))
    targets = F.one_hot(batch.labels).float()
    distilled = slice(24 if setting == "domain" else None)
    targets[distilled, :2] = previous(batch.inputs).sigmoid()[distilled].detach()
    chances = net(batch.inputs).sigmoid()
    expected = -(targets * chances.log() + (1 - targets) * (1 - chances).log()).sum(1).mean()
    assert len(batch.labels) == 24 + 48
    torch.testing.assert_close(fit.loss(net, batch), expected)


def test_icarl_refuses_a_buffer_that_would_leave_a_class_out():
    with pytest.raises(InputError, match="buffer of 4"):
        after("icarl", 2, buffer=3)


def test_si_sums_each_tasks_path_integral_over_its_squared_distance():
    rate, steps, strength, damping = 0.1, 4, 3, 0.01
    plain = {"batch": 48, "epochs": steps, "momentum": 0, "clip": None, "schedule": "constant"}
    job = toys.job(
        "si", training=plain | {"rate": rate}, rate=rate, strength=strength, damping=damping
    )
    benchmark = toys.benchmark(setting="domain")
    method, net, importance = toys.taught(job, benchmark, 2), job.new_model(benchmark), 0
    for number in (1, 2):
        examples, start, integral = benchmark.task(number).train, toys.flat(net), 0
        for _ in range(steps):
            loss, before = F.cross_entropy(net(examples.images), examples.labels), toys.flat(net)
            gradient = torch.cat([g.flatten() for g in torch.autograd.grad(loss, net.parameters())])
            now = start + (before - rate * gradient - start) / (1 + rate * strength * importance)
            torch.nn.utils.vector_to_parameters(now, net.parameters())
            integral = integral + gradient * (before - now)
        importance = (importance + integral / ((now - start) ** 2 + damping)).clamp(min=0)
    found = [method.memory.diagonal[name].flatten() for name, _ in net.named_parameters()]
    torch.testing.assert_close(torch.cat(found), importance, rtol=1e-3, atol=1e-5)
    torch.testing.assert_close(toys.flat(method.net), toys.flat(net))


def ridge_regression(features, targets, ridge):
    system = features.T @ features + ridge * np.eye(features.shape[1])
    return np.linalg.solve(system, features.T @ targets)


@pytest.mark.parametrize(("rows", "noise"), [(20, 1), (200, 1), (200, 30)])
def test_ranpac_chooses_the_ridge_on_the_last_fifth(rows, noise):
    features = toys.randn(rows, 30).double().numpy()
    targets = features[:, :3] + noise * toys.randn(rows, 3, seed=1).numpy()
    cut, ridges = rows * 4 // 5, [0.1, 10, 1000, 100_000]
    fits = (ridge_regression(features[:cut], targets[:cut], ridge) for ridge in ridges)
    errors = [np.square(features[cut:] @ fit - targets[cut:]).mean() for fit in fits]
    found = ranpac.best_ridge(torch.tensor(features), torch.tensor(targets), ridges)
    assert found == ridges[np.argmin(errors)]


@pytest.mark.parametrize("setting", ["class", "domain"])
def test_ranpacs_head_is_the_ridge_regression_on_all_tasks_at_once(setting, monkeypatch):
    monkeypatch.setattr(ranpac, "RIDGES", [10.0])
    method, benchmark = toys.learnt("ranpac", 3, setting=setting)
    first, _ = toys.learnt("sn", 1, setting=setting)
    parts = [benchmark.task(number).train for number in (1, 2, 3)]
    projection = method.net.backbone.projection.weight.detach()
    features = torch.cat([features_of(first.net, part) for part in parts]) @ projection.T
    targets = F.one_hot(torch.cat([part.labels for part in parts]))
    expected = ridge_regression(features.relu().double().numpy(), targets.numpy(), 10)
    np.testing.assert_allclose(method.net.head.weight.detach().T, expected, atol=1e-4)


def test_ranpac_takes_no_ridge_that_rounding_would_swamp(monkeypatch):
    monkeypatch.setattr(ranpac, "best_ridge", lambda _, __, ridges: ridges[0])
    method, benchmark = after("ranpac", 3, toys.MLP.but(linears=(32,)), width=512)
    assert fmean(records(benchmark, [method], 3)[0]["accuracy"]) > 0.8


@pytest.mark.parametrize("network", [toys.VIT, toys.RESNET], ids=["vit", "resnet"])
def test_ranpac_trains_only_adapters_and_only_on_the_first_task(network, tmp_path):
    method, benchmark = pretrained("ranpac", network, training=BRIEF | {"epochs": 2, "frozen": 3})
    before = toys.snapshot(method.net.backbone)
    learn_task(benchmark, [method], 1)
    inner = method.net.backbone.backbone
    adapted = toys.snapshot(inner)
    toys.assert_same({name: adapted[name] for name in before}, before)
    trained = [
        hasattr(mlp, "adapter") and bool(mlp.adapter.up.weight.any())
        for mlp in block_mlps(inner).values()
    ]
    assert trained == ([False] * 2 + [True] * 4 if network is toys.VIT else [])

    checkpoint.save(tmp_path / "model", *method.saved())
    job = toys.job("ranpac", network)
    resumed = replace(job, starts=(checkpoint.load(tmp_path / "model"),)).method(benchmark)
    learn_task(benchmark, [method, resumed], 2)
    toys.assert_same(toys.snapshot(inner), adapted)
    toys.assert_same(resumed.saved()[0], method.saved()[0])


def test_slca_trains_the_backbone_slowly_and_only_the_new_rows():
    one_step = {"epochs": 1, "momentum": 0, "clip": None}
    method, benchmark = pretrained("slca", toys.MLP, training=one_step, rate=1.0)
    learn_task(benchmark, [method], 1)
    for number in (2, 3):
        unaligned, steps = method.unaligned, method.update(task := benchmark.task(number))
        fit, known = next(steps), 2 * number - 2
        assert fit.net.head.weight[:known].equal(unaligned["weight"])
        logits = fit.net(task.train.images)[:, known:]
        loss = F.cross_entropy(logits, task.train.labels - known)
        gradients = torch.autograd.grad(loss, fit.net.parameters())
        expected = {
            name: (own - (1 if name.startswith("head") else 0.01) * gradient).detach()
            for (name, own), gradient in zip(fit.net.named_parameters(), gradients, strict=True)
        }
        train(fit)
        torch.testing.assert_close(toys.snapshot(fit.net), expected)
        train(*steps)
        assert not method.net.head.weight.equal(method.unaligned["weight"])


@pytest.mark.parametrize(("setting", "scale"), [("class", 0.95), ("domain", 1)])
def test_slca_aligns_on_each_classs_gaussian_with_older_means_shrunk(setting, scale):
    method, benchmark = toys.learnt(
        "slca", 1, setting=setting, backbone_share=0, alignment_epochs=80
    )
    *_, alignment = method.update(benchmark.task(2))
    parts = (benchmark.task(number).train for number in (1, 2))
    real = torch.cat(
        [features_of(method.net, part)[part.labels == 0] for part in parts if 0 in part.labels]
    )
    drawn = alignment.examples.images[alignment.examples.labels == 0]
    assert len(drawn) == 80 * 256
    torch.testing.assert_close(drawn.mean(0), scale * real.mean(0), atol=0.02, rtol=0)
    torch.testing.assert_close(drawn.T.cov(), real.T.cov(), atol=0.02, rtol=0.03)


def test_slca_divides_the_logits_by_the_mean_length_of_the_tasks_parts():
    method, benchmark = after("slca", 1)
    *_, alignment = method.update(benchmark.task(2))
    batch = alignment.examples.batch(torch.arange(0, 1024, 50))
    logits = alignment.net(batch.inputs)
    length = (logits[:, :2].norm(dim=1) + logits[:, 2:].norm(dim=1))[:, None] / 2
    expected = F.cross_entropy(logits / length / 0.1, batch.labels)
    torch.testing.assert_close(alignment.loss(alignment.net, batch), expected)
    assert slca.normalised(torch.zeros(1, 2), torch.eye(2)).isfinite().all()


@pytest.mark.parametrize("name", RIVALS)
def test_tasks_of_one_class_and_one_example(name):
    splits = toys.listed([[0], [1], [2]], "class", dict.fromkeys(toys.SIZES, 1))
    method = toys.taught(toys.job(name), Benchmark(splits, torch.device("cpu")))
    assert toys.flat(method.net).isfinite().all() and len(method.net.classes) == 3


@pytest.mark.parametrize(
    ("name", "network"),
    [*((name, "conv") for name in RIVALS), ("ranpac", "vit"), ("ranpac", "own")],
)
def test_a_classifier_opens_the_model_and_learns_on(name, network, tmp_path):
    if network == "vit":
        method, benchmark = pretrained(name, toys.VIT, training=BRIEF)
        learn_task(benchmark, [method], 1)
    else:
        method, benchmark = after(name, 2, toys.OWN if network == "own" else WIDE_CONV)
    checkpoint.save(tmp_path / "model", *checkpoint.by_seed({0: method.saved(whole=False)}))
    module = toys.Residual() if network == "own" else None
    classifier, test = Classifier.load(tmp_path / "model", module), benchmark.examples(1, "test")
    toys.assert_same(outputs(classifier.model, test), outputs(method.net, test))
    if network != "vit":
        shown = [toys.examples(40, classes) for classes in ([4], range(4))]
        new, old = ((own.images, ["abcde"[n] for n in own.labels]) for own in shown)
        classifier.learn(new, old=old).save(tmp_path / "next")
        assert Classifier.load(tmp_path / "next", module).classes == list("abcde")
