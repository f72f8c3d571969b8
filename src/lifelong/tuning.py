"""Grid search on validation examples, with one budget of trials for every method."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

from lifelong.errors import DivergenceError
from lifelong.study import retraining, sequence
from lifelong.study.jobs import Job, Saved, Work, spread
from lifelong.study.workspace import Workspace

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


def zero_if_diverged(score: Work[float], data: Saved, jobs: Sequence[Job]) -> list[float]:
    """Jobs train together and fail together, so after a failure each is scored alone."""
    try:
        return score(data, jobs)
    except DivergenceError:
        if len(jobs) == 1:
            return [0.0]
    return [zero_if_diverged(score, data, [job])[0] for job in jobs]


class Tuner:
    """Holds a benchmark without its test examples, and the first networks of its first seeds."""

    def __init__(self, space: Workspace, seeds: int = 1) -> None:
        self.space = space
        tensors, plan = space.prepare()
        self.data = {name: t for name, t in tensors.items() if "test" not in name.split("/")}, plan
        train = retraining.base_networks if space.retraining else sequence.first_networks
        jobs = [Job(space.setup, seed) for seed in space.setup.seeds[:seeds]]
        firsts = zip(jobs, spread(train, self.data, jobs), strict=True)
        self.jobs = [replace(job, start=first) for job, first in firsts]

    def trials(self, method: str, tried: list[Point]) -> list[tuple[Point, float]]:
        """Each point with its mean validation accuracy over the seeds, the best first."""
        space = self.space
        methods = [space.params.method(space.benchmark, method, point) for point in tried]
        jobs = [
            replace(job, learner=learner, settings=typed)
            for learner, typed in methods
            for job in self.jobs
        ]
        score = retraining.validation_scores if space.retraining else sequence.validation_scores
        scores, seeds = spread(partial(zero_if_diverged, score), self.data, jobs), len(self.jobs)
        if not any(scores):
            raise DivergenceError(f"every trial of {method} diverged: try lower rates")
        scored = [(point, fmean(scores[n * seeds :][:seeds])) for n, point in enumerate(tried)]
        return sorted(scored, key=lambda trial: -trial[1])
