"""params.yaml as typed, validated objects."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from lifelong.data.splits import Data
from lifelong.errors import InputError
from lifelong.methods import find
from lifelong.nets.architecture import Blueprint
from lifelong.retraining.retrainer import Patient
from lifelong.retraining.scenario import Change
from lifelong.settings import Count, Settings, Training
from lifelong.study.lists import Lists, Name, load_lists, parse, read_yaml

FULL_CHAIN = "rec-plus"  # what an ablation is `like`


def _distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed is repeated")
    return seeds


class Setup(Settings):
    network: Blueprint
    seeds: Annotated[list[int], Field(min_length=1), AfterValidator(_distinct)]
    shortened: str | None = None  # how the budget falls short of the paper's, for the tables


class BenchmarkSetup(Setup):
    data: Data
    training: Training


class ScenarioSetup(Setup):
    data: Change
    training: Patient


class FewerSeeds(Settings):
    seeds: Count | None


class Params(Settings):
    run: Any
    sources: dict[Literal["mnist", "cifar10", "cifar100", "cub200"], Path | None]
    benchmarks: dict[Name, BenchmarkSetup]
    scenarios: dict[Name, ScenarioSetup]
    settings: dict[Name, dict[Name, dict[str, Any]]]

    def setup(self, benchmark: str) -> BenchmarkSetup | ScenarioSetup:
        if (setup := self.benchmarks.get(benchmark) or self.scenarios.get(benchmark)) is None:
            raise InputError(f"{benchmark} is in neither `benchmarks` nor `scenarios`")
        return setup

    def seeds(self, benchmark: str, name: str | None) -> list[int]:
        """A costly method may set `seeds`, and then runs on only that many of the benchmark's."""
        given = self.settings.get(benchmark, {}).get(name or "", {}).get("seeds")
        count = parse(FewerSeeds, {"seeds": given}, "settings", benchmark, str(name)).seeds
        return self.setup(benchmark).seeds[:count]

    def method(
        self, benchmark: str, name: str, changes: dict[str, Any] | None = None
    ) -> tuple[Any, Any]:
        """A method's class and its typed settings, with changes by dotted key."""
        where = ("settings", benchmark, name)
        network = self.setup(benchmark).network
        if (values := self.settings.get(benchmark, {}).get(name)) is None:
            raise InputError(f"{'.'.join(where)} is missing: add it, or mend the method's name")
        values = {key: value for key, value in values.items() if key != "seeds"}
        if values.get("like") == FULL_CHAIN != name:
            own = {key: value for key, value in values.items() if key != "like"}
            values = _merged(self.method(benchmark, FULL_CHAIN)[1].model_dump(), own)
        for key, value in (changes or {}).items():
            for part in reversed(key.split(".")):
                value = {part: value}
            values = _merged(values, value)
        if benchmark in self.scenarios:
            learner = find(name, "lifelong.retraining.methods")
        else:
            learner = find("rec" if {"regularize", "expand", "compress"} & values.keys() else name)
            if reason := learner.refuses(network):
                raise InputError(f"{'.'.join(where)}: {reason}")
        return learner, parse(learner.Settings, values, *where)


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    both = {
        key
        for key in base.keys() & changes
        if isinstance(base[key], dict) and isinstance(changes[key], dict)
    }
    return base | changes | {key: _merged(base[key], changes[key]) for key in both}


def load(study: str, root: Path = Path()) -> tuple[Params, Lists]:
    """Checks all that the study uses, so that a mistake stops the first stage, not a late one."""
    params, lists = parse(Params, read_yaml(root / "params.yaml")), load_lists(study, root)
    for benchmark in lists.benchmarks:
        if benchmark not in params.benchmarks:
            raise InputError(f"benchmarks.{benchmark} is missing")
        group, variants = lists.group(benchmark), lists.variants_of(benchmark)
        for name in [*group.methods, *group.chains, *variants]:
            is_chain = params.method(benchmark, name)[0] is find("rec")
            if is_chain == (name in group.methods):
                right = "`chains` or `variants`" if is_chain else "`methods`"
                raise InputError(f"run: {name} belongs in {right}")
            params.seeds(benchmark, name)
            if name in group.chains and {"like", "seeds"} & params.settings[benchmark][name].keys():
                raise InputError(f"run: {name} sets `like` or `seeds`, so it belongs in `variants`")
    for scenario in lists.retraining.benchmarks:
        if scenario not in params.scenarios:
            raise InputError(f"scenarios.{scenario} is missing")
        for name in lists.retraining.methods:
            params.method(scenario, name)
    for benchmark in params.settings:
        params.setup(benchmark)
    return params, lists
