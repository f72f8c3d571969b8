import numpy as np
import pytest
import torch
import toys

from lifelong.data import lazy
from lifelong.data.benchmark import Benchmark, Splits
from lifelong.data.settings import Data
from lifelong.data.splits import gathered, split_source
from lifelong.study.sequence import whole_runs
from lifelong.training import evaluation


def test_joined_images_are_read_in_the_order_asked_and_bytes_are_scaled_beside_floats(monkeypatch):
    monkeypatch.setattr(lazy, "HELD_BYTES", 0)
    stored, held = torch.arange(5, dtype=torch.uint8)[:, None], toys.randn(3, 1)
    both, rows = lazy.joined([lazy.collected(stored.split(2), 5), held]), torch.tensor([6, 0, 4, 6])
    toys.assert_same(lazy.load(both[rows]), torch.cat([stored / 255, held])[rows])


@pytest.mark.parametrize(
    ("name", "kind", "changes"),
    [
        ("joint", "permutation", {}),
        ("gem", "classes", {}),
        ("lwf", "rotation", {}),
        ("rec-plus", "classes", {}),
        ("ewc", "classes", {"head": "statistics"}),
        ("joint", "classes", {"training": {"frozen": 1}}),
    ],
)
def test_a_large_benchmark_is_never_in_memory_at_once_and_gives_the_same_results(
    name, kind, changes, tmp_path, monkeypatch
):
    monkeypatch.setattr(lazy, "CHUNK_ROWS", 16)
    monkeypatch.setitem(evaluation.VALUES_AT_ONCE, "cpu", 16 * 36)
    data, source = Data(source="sample", tasks=kind, task_count=3), toys.source()
    gathered([split_source(data, source)], source.classes, data.model_dump()).save(tmp_path / "a")

    def run():
        benchmark = Benchmark(Splits.load(tmp_path / "a"), lazy.CPU)
        return whole_runs(benchmark, [toys.job(name, toys.CONV, **changes)])[0]

    held, sizes = run(), []

    class Watched(np.memmap):
        def __getitem__(self, rows):
            sizes.append(len(rows))
            return super().__getitem__(rows)

    monkeypatch.setattr(np, "memmap", Watched)
    monkeypatch.setattr(lazy, "HELD_BYTES", 100)
    on_disk = run()
    assert max(sizes) == 16
    toys.assert_same(on_disk[0][0], held[0][0])
    assert on_disk[1] == held[1]
