"""The study's params.yaml, and where its stages write."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from lifelong.settings import Count, Positive, Settings, parse
from lifelong.study.lists import read_yaml

DataSet = Literal["gtsrb", "cub200", "cifar100", "pacs"]
Several = Annotated[int, Field(ge=2)]
RUNS, TIMINGS = Path("data/runs"), Path("metrics/timings.json")


class Lists(Settings):
    sets: list[DataSet]
    compared_on: list[DataSet]
    rivals: list[str]


class Limits(Settings):
    """None takes all."""

    per_class: Several | None = None  # training images
    tests: Count | None = None  # in all


class Dealing(Settings):
    folders: Several
    batches: Count
    singles: NonNegativeInt


class Scarcity(Settings):
    per_class: list[Several]
    draws: Count
    small: Several


class Logistic(Settings):
    c: list[Positive]
    folds: Several


class Params(Settings):
    run: Lists
    raw: Path
    sources: dict[str, Path | None]
    seed: int
    backbone: str
    size: Count
    limits: dict[str, Limits]
    comparison: Limits
    dealing: Dealing
    scarcity: Scarcity
    logistic: Logistic

    @property
    def backbones(self) -> list[str]:
        return [self.backbone, *self.run.rivals]


def load() -> Params:
    return parse(Params, read_yaml(Path("params.yaml")))


def result_file(stage: str, data: str) -> Path:
    return RUNS / stage / f"{data}.json"
