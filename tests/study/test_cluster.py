"""A real Ray cluster of two nodes on loopback."""

import os
import signal
from pathlib import Path

import pytest
import torch

from lifelong.data import splits
from lifelong.study import sequence
from lifelong.study.cluster import CLUSTER
from lifelong.study.jobs import Job, spread
from lifelong.study.params import load

os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system: loopback only
ray = pytest.importorskip("ray")
cluster_utils = pytest.importorskip("ray.cluster_utils")
pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="its nodes have no GPU")


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    # Without this file, Ray's head asks the cloud providers' metadata hosts where it is.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 10**8}
    cluster = cluster_utils.Cluster(True, head_node_args=node | {"include_dashboard": False})
    cluster.add_node(**node)
    yield cluster
    ray.shutdown()
    cluster.shutdown()


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(cluster, monkeypatch, tmp_path):
    params = load(Path(__file__).parents[2])
    setup = params.setup("sample-permutation")
    data = splits.prepare(setup.data.but(limit=40), tmp_path, None)
    jobs = [Job(setup, seed, *params.method("sample-permutation", "ewc-l1")) for seed in range(4)]
    alone = [run for _, run in spread(sequence.whole_runs, data, jobs)]

    def work(benchmark, jobs):
        (tmp_path / f"node-{ray.get_runtime_context().get_node_id()}").touch()
        learn_task = sequence.learn_task

        def die_once_in_mid_run(benchmark, methods, number):
            if (jobs[0].seed, number) == (1, 3) and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            learn_task(benchmark, methods, number)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sequence, "learn_task", die_once_in_mid_run)
            return [run for _, run in sequence.whole_runs(benchmark, jobs)]

    monkeypatch.setenv(CLUSTER, cluster.address)
    assert spread(work, data, jobs) == alone
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("node-*"))) == 2
