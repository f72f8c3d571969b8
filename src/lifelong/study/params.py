"""params.yaml as typed, validated objects."""

from pathlib import Path
from typing import Any

from lifelong.errors import InputError
from lifelong.methods import find
from lifelong.methods.base import Head, Method
from lifelong.nets.backbones import is_pretrained
from lifelong.settings import Count, Settings, merged, parse
from lifelong.study.lists import VARIANTS, read_yaml
from lifelong.study.setups import Setups
from lifelong.study.source import own_methods

FULL_CHAIN = "rec-plus"  # what an ablation is `like`
STEPS = ("regularize", "expand", "compress")


class FewerSeeds(Settings):
    seeds: Count | None


class Params(Setups):
    def seeds(self, benchmark: str, name: str) -> list[int]:
        """A costly method may set `seeds`, and then runs on only that many of the benchmark's."""
        given = self.settings.get(benchmark, {}).get(name, {}).get("seeds")
        count = parse(FewerSeeds, {"seeds": given}, "settings", benchmark, name).seeds
        return self.setup(benchmark).seeds[:count]

    def method(
        self, benchmark: str, name: str, changes: dict[str, Any] | None = None
    ) -> tuple[type[Method], Head]:
        """A method's class and its typed settings, with changes by dotted key."""
        where, setup = ("settings", benchmark, name), self.setup(benchmark)
        if (values := self.settings.get(benchmark, {}).get(name)) is None:
            raise InputError(f"{'.'.join(where)} is missing: add it, or mend the method's name")
        values = {key: value for key, value in values.items() if key != "seeds"}
        if is_like := values.get("like") == FULL_CHAIN != name:
            del values["like"]
            values = merged(self.method(benchmark, FULL_CHAIN)[1].model_dump(), values)
        own = "lifelong.methods.rec" if values.keys() & STEPS else None
        module, pretrained = (
            own or own_methods(self.run.source).get(name),
            is_pretrained(setup.network),
        )
        learner, preset = find(FULL_CHAIN if is_like else name, module, pretrained)
        values = merged(merged(merged({}, preset), values), changes or {})
        settings = parse(learner.Settings, values, *where)
        if reason := learner.refuses(setup.network.family, settings, setup.training):
            raise InputError(f"{'.'.join(where)}: {name} {reason}")
        return learner, settings


def load(folder: Path = Path()) -> Params:
    """Checks all that the study uses, so that a mistake stops the first stage, not a late one."""
    params = parse(Params, read_yaml(folder / "params.yaml"))
    for key, group in params.run.groups.items():
        for benchmark in group.benchmarks:
            params.setup(benchmark)
            for name in (*group.methods, *group.chains):
                _check(params, benchmark, name, key, name in group.chains)
    for benchmark in params.settings:
        params.setup(benchmark)
    return params


def _check(params: Params, benchmark: str, name: str, key: str, in_steps: bool) -> None:
    is_chain = hasattr(params.method(benchmark, name)[0], STEPS[0])
    values = params.settings[benchmark][name]
    params.seeds(benchmark, name)
    if (in_steps or key == VARIANTS) and not is_chain:
        raise InputError(f"{key}: {name} is not a chain, so it belongs in a list of `methods`")
    if "like" in values and key != VARIANTS:
        raise InputError(f"{key}: {name} sets `like`, so it belongs in {VARIANTS}")
