from dataclasses import replace

import pytest
import toys
from toys import cpu_only  # noqa: F401

from lifelong import checkpoint
from lifelong.study.chain_steps import take_step
from lifelong.study.jobs import on_cpu
from lifelong.study.sequence import learn_task, records


@pytest.mark.parametrize(
    ("name", "kind", "network"),
    [
        ("rec", "permutation", toys.MLP),
        ("rec-rehearsing", "permutation", toys.MLP),
        ("rec-all", "classes", toys.MLP),
        ("rec-plus", "permutation", toys.MLP),
        ("rec-plus", "classes", toys.CONV),
    ],
)
def test_fault_4_a_chain_resumed_from_checkpoints_equals_the_chain_in_one_process(
    name, kind, network, tmp_path
):
    job, data = toys.job(name, kind, network=network), toys.data(kind)
    whole, benchmark, start = job.method(), toys.benchmark(kind), job.start
    for number in (1, 2, 3):
        for step in ("regularize", "expand", "compress") if number > 1 else ("consolidate",):
            [(saved, record)] = take_step(step, number, data, [replace(job, start=start)])
            checkpoint.save(tmp_path / "step", *saved)
            loaded = checkpoint.load(tmp_path / "step")
            start = start[0] | loaded[0], start[1] | loaded[1]
            has_fisher = any("memory" in key for key in loaded[0])
            assert has_fisher == (step in ("consolidate", "compress"))
        start = loaded
        learn_task(benchmark, [whole], number)
        toys.assert_same(checkpoint.part("net", start[0]), on_cpu(whole.net.state_dict()))
        toys.assert_same(checkpoint.part("state", start[0]), on_cpu(whole.state()))
        del record["machine"]
        assert [record] == records(benchmark, [whole], number)
