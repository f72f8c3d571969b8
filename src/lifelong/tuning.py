"""Grid search on validation examples, with one budget of trials for every method."""

import random
from dataclasses import replace
from itertools import product
from typing import Any

from lifelong.study import retraining, sequence
from lifelong.study.jobs import Job, spread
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


class Tuner:
    """Holds a benchmark without its test examples, and the first seed's first network."""

    def __init__(self, space: Workspace) -> None:
        self.space = space
        tensors, plan = space.prepare()
        self.data = {name: t for name, t in tensors.items() if "test" not in name.split("/")}, plan
        train = retraining.base_networks if space.retraining else sequence.first_networks
        job = Job(space.setup, space.setup.seeds[0])
        self.job = replace(job, start=spread(train, self.data, [job])[0])

    def trials(self, method: str, tried: list[Point]) -> list[tuple[Point, float]]:
        """Each point with its validation accuracy, the best first."""
        space = self.space
        methods = [space.params.method(space.benchmark, method, point) for point in tried]
        jobs = [replace(self.job, learner=learner, settings=typed) for learner, typed in methods]
        score = retraining.validation_scores if space.retraining else sequence.validation_scores
        scored = zip(tried, spread(score, self.data, jobs), strict=True)
        return sorted(scored, key=lambda trial: -trial[1])
