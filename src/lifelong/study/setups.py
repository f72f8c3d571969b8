"""The `benchmarks` and `scenarios` of params.yaml. Never imports torch."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from lifelong.data.settings import Change, Data
from lifelong.errors import InputError
from lifelong.nets.architecture import Blueprint
from lifelong.settings import Count, Settings, Training, parse
from lifelong.study.lists import Lists, Name, parse_lists, read_yaml

FROZEN_INPUTS = "lifelong.study.frozen_inputs"  # the module behind `data.features`


def _distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed is repeated")
    return seeds


class Scoring(Settings):
    split: Literal["test", "validation"] = "test"  # validation: for choosing among variants
    each_task: bool = True  # false: only after the last
    timed: bool = False  # a timed run's results differ from one run to the next


class Setup(Settings):
    data: Any
    network: Blueprint
    training: Training
    seeds: Annotated[list[int], Field(min_length=1), AfterValidator(_distinct)]
    scoring: Scoring = Scoring()
    shortened: str | None = None  # how the budget falls short of the paper's, for the tables


class BenchmarkSetup(Setup):
    data: Data

    @model_validator(mode="after")
    def _folders_have_a_size(self) -> Self:
        if self.data.source == "folders" and self.network.family == "other" and not self.data.size:
            raise ValueError("give `data.size`, the side in pixels that the backbone should see")
        return self


class Normalized(Blueprint):
    batch_norm: bool = True


class Patient(Training):
    patience: Count | None = 10


class ScenarioSetup(Setup):
    data: Change
    network: Normalized
    training: Patient


class Setups(Settings):
    """All of params.yaml, with the methods' settings not yet checked."""

    run: Annotated[Lists, BeforeValidator(parse_lists)]
    sources: (
        dict[Literal["mnist", "cifar10", "cifar100", "cub200", "gtsrb", "pacs"], Path | None] | None
    ) = None
    benchmarks: dict[Name, BenchmarkSetup] = {}
    scenarios: dict[Name, ScenarioSetup] = {}
    settings: dict[Name, dict[Name, dict[str, Any]]]

    def setup(self, benchmark: str) -> Setup:
        if (setup := self.benchmarks.get(benchmark) or self.scenarios.get(benchmark)) is None:
            raise InputError(f"{benchmark} is in neither `benchmarks` nor `scenarios`")
        return setup


def load_setups(folder: Path = Path()) -> Setups:
    return parse(Setups, read_yaml(folder / "params.yaml"))
