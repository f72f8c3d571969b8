import pytest

from lifelong.study.cluster import request


@pytest.mark.parametrize(
    ("nodes", "threads", "gpus", "cores"),
    [
        ([{"CPU": 64}, {"CPU": 4, "GPU": 1}], 16, 1, 4),
        ([{"CPU": 2}, {"CPU": 8}, {}], 16, 0, 8),
        ([{"CPU": 8, "GPU": 2}], 1, 1, 1),
        ([{"CPU": 8}, {"CPU": 2, "GPU": 0.5}], 4, 0, 4),
    ],
)
def test_a_request_fits_one_node(nodes, threads, gpus, cores):
    assert request(nodes, threads) == {"num_gpus": gpus, "num_cpus": cores}
