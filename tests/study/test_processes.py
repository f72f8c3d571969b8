import os
import signal
import subprocess
import sys
import time
from concurrent.futures.process import BrokenProcessPool

import pytest
import torch
import toys

from lifelong.errors import InputError
from lifelong.study.jobs import spread
from lifelong.study.processes import CAN_FORK, side_by_side
from lifelong.study.sequence import whole_runs

pytestmark = pytest.mark.skipif(not CAN_FORK or torch.cuda.is_available(), reason="does not fork")


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.mark.parametrize("count", [2, 3, 7])
def test_results_come_back_in_the_order_of_the_items(count):
    assert side_by_side(lambda own: [-n for n in own], range(count), 2) == [*range(0, -count, -1)]


@pytest.mark.parametrize("name", ["ewc", "gem", "rec-rehearsing"])
def test_seeds_in_processes_equal_seeds_in_turn_on_one_thread(name, threads):
    data = toys.data("permutation")
    jobs = [toys.job(name, seed=seed) for seed in range(3)]
    threads(1)
    runs = spread(whole_runs, data, jobs)
    threads(2)
    torch.ones(10**6).sum()  # a fork must survive the parent's OpenMP threads
    for ours, theirs in zip(spread(whole_runs, data, jobs), runs, strict=True):
        toys.assert_same(ours[0][0], theirs[0][0])
        assert ours[1] == theirs[1]


@pytest.mark.parametrize(
    ("network", "seeds", "forks"),
    [(toys.MLP, 2, True), (toys.MLP, 1, False), (toys.CONV, 2, False)],
)
def test_only_several_small_networks_give_up_the_threads(network, seeds, forks, threads):
    def where(data, jobs):
        return [(os.getpid() != parent, torch.get_num_threads()) for _ in jobs]

    parent, jobs = os.getpid(), [toys.job("sn", network=network)] * seeds
    threads(2)
    assert spread(where, toys.data(), jobs) == [(forks, 1 if forks else 2)] * seeds


def test_a_workers_error_or_death_is_raised():
    def refuse(own):
        time.sleep(0 if own[0] else 3600)  # nobody waits for this share
        raise InputError("lower the rate")

    with pytest.raises(InputError, match="^lower the rate$"):
        side_by_side(refuse, range(2), 2)
    with pytest.raises(BrokenProcessPool):
        side_by_side(lambda own: os.kill(os.getpid(), signal.SIGKILL), range(2), 2)


def test_workers_end_when_their_stage_is_killed():
    code = (
        "import os, time; from lifelong.study.processes import side_by_side;"
        "side_by_side(lambda own: (os.write(1, b'started\\n'), time.sleep(600)), range(3), 2)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as stage:
        assert [stage.stdout.readline() for _ in range(3)] == [b"started\n"] * 3
        stage.kill()
        assert stage.communicate(timeout=60)[0] == b""  # the pipe closes with its last writer
