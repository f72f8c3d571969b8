"""When and on what a benchmark's runs are scored."""

from dataclasses import replace

import pytest
import toys
from toys import cpu_only  # noqa: F401

from lifelong.study.collect import _scored_only
from lifelong.study.sequence import records, whole_runs
from lifelong.study.setups import Scoring


def run(job, **scoring):
    job = replace(job, setup=job.setup.but(scoring=Scoring(**scoring)))
    return whole_runs(toys.benchmark(setting="class"), [job])[0][1]["tasks"]


def test_scoring_changes_no_result_and_only_a_timed_run_has_seconds():
    job, benchmark = toys.job("ewc"), toys.benchmark(setting="class")
    every, last = run(job), run(job, each_task=False, timed=True)
    assert all("seconds" not in record for record in every)
    total = sum(record["seconds"] for record in last)
    assert _scored_only(last) == [None, None, every[-1] | {"seconds": pytest.approx(total)}]
    held_out = records(benchmark, [toys.taught(job, benchmark)], 3, "validation")
    assert run(job, split="validation")[-1:] == tuple(held_out)


@pytest.mark.parametrize("setting", ["class", "task"])
def test_joint_can_train_once_on_everything_with_all_classes_competing(setting):
    benchmark = toys.benchmark(setting=setting)
    *earlier, last = whole_runs(benchmark, [toys.job("joint", once=True, epochs=8)])[0][1]["tasks"]
    assert earlier == [{}, {}] and last["kept_examples"] == 3 * toys.SIZES["train"]
    assert min(last.get("accuracy_task_unknown", last["accuracy"])) > 0.6


def test_joint_takes_the_head_that_validates_better(monkeypatch):
    benchmark, network = toys.benchmark(setting="class"), toys.OWN.but(pretrained=True)
    job = toys.job("joint", network, once=True, head="statistics", best_head=True)
    for scores, head in (([0.9, 0.8], "trained"), ([0.8, 0.9], "statistics")):
        monkeypatch.setattr("lifelong.methods.joint.hit_rate", lambda *_, s=scores: s.pop(0))
        method = toys.taught(job, benchmark)
        assert method.notes() == {"head": head} and method.net.is_wide == (head == "statistics")
        assert min(records(benchmark, [method], 3)[0]["accuracy"]) > 0.4


def test_a_search_on_the_first_tasks_never_sees_the_later_ones():
    def score(splits):
        tuner = toys.tuner(splits)
        tuner.tasks = 2
        return [tuner.trials(name, [point])[0][1] for name, point in trials]

    trials = [("ewc", {}), ("joint", {"once": True})]
    assert score(toys.data(tasks=3, setting="class")) == score(toys.data(tasks=2, setting="class"))
