"""Grid search on validation examples, with one budget of trials for every method."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

from lifelong.data.benchmark import SPLITS, Benchmark, Splits
from lifelong.errors import DivergenceError
from lifelong.study.jobs import Job, spread
from lifelong.study.params import Params
from lifelong.study.sequence import validation_scores

Grid = dict[str, list[Any]]  # values by dotted key; "a+b" gives two keys the same value
Point = dict[str, Any]


def points(grid: Grid, budget: int) -> list[Point]:
    """The grid's points, or where they exceed the budget a fixed random choice of them."""
    every = list(product(*grid.values()))
    chosen = sorted(random.Random(0).sample(range(len(every)), min(budget, len(every))))
    return [
        {
            key: value
            for keys, value in zip(grid, every[place], strict=True)
            for key in keys.split("+")
        }
        for place in chosen
    ]


def _scores(tasks: int, benchmark: Benchmark, jobs: Sequence[Job]) -> list[float]:
    """Zero for a job that diverges. Jobs fail together, so then each is scored alone."""
    try:
        return validation_scores(benchmark, jobs, tasks or benchmark.tasks)
    except DivergenceError:
        if len(jobs) == 1:
            return [0.0]
    return [_scores(tasks, benchmark, [job])[0] for job in jobs]


class Tuner:
    """Holds a benchmark without its test examples. It runs the first `tasks`, or with 0 all."""

    def __init__(
        self, params: Params, benchmark: str, splits: Splits, seeds: Sequence[int], tasks: int = 0
    ) -> None:
        self.params, self.benchmark, self.setup = params, benchmark, params.setup(benchmark)
        visible = {split: splits.examples[split] for split in SPLITS[:2]}
        self.splits, self.seeds, self.tasks = replace(splits, examples=visible), seeds, tasks

    def trials(self, method: str, tried: list[Point]) -> list[tuple[Point, float]]:
        """Each point with its mean validation accuracy over the seeds, the best first."""
        methods = [self.params.method(self.benchmark, method, point) for point in tried]
        jobs = [Job(self.setup, seed, *typed) for typed in methods for seed in self.seeds]
        work, seeds = partial(_scores, self.tasks), len(self.seeds)
        scores = spread(work, self.splits, jobs, self.params.run.source)
        if not any(scores):
            raise DivergenceError(f"every trial of {method} diverged: try lower rates")
        scored = [(point, fmean(scores[n * seeds :][:seeds])) for n, point in enumerate(tried)]
        return sorted(scored, key=lambda trial: -trial[1])
