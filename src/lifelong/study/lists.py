"""The `run` section of params.yaml: what a study runs. Never imports torch."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
from pydantic import BaseModel, Field, ValidationError, model_validator

from lifelong.errors import InputError
from lifelong.settings import Settings

Model = TypeVar("Model", bound=BaseModel)
# Names become paths, shell words and parts of dotted param keys.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
GroupName = Literal["domains", "classes", "extra"]
GROUPS: tuple[GroupName, ...] = ("domains", "classes", "extra")


class Step(Settings):
    task: int
    previous: int


class Group(Settings):
    """Benchmarks that share their methods and their number of tasks."""

    benchmarks: list[Name]
    methods: list[Name]
    chains: list[Name]
    steps: list[Step]

    @model_validator(mode="after")
    def _steps_count_up(self) -> Self:
        for task, step in enumerate(self.steps, 2):
            if (step.task, step.previous) != (task, task - 1):
                raise ValueError(
                    f"steps[{task - 2}] must be {{task: {task}, previous: {task - 1}}}"
                )
        return self


class Crossing(Settings):
    benchmarks: list[Name]
    methods: list[Name]


class Lists(Settings):
    study: Name
    root: str
    file: str
    images: str
    benchmarks: dict[Name, GroupName]
    domains: Group
    classes: Group
    extra: Group
    variants: Crossing
    retraining: Crossing

    @model_validator(mode="after")
    def _benchmarks_agree(self) -> Self:
        grouped = {(name, group) for group in GROUPS for name in getattr(self, group).benchmarks}
        for name, group in sorted(grouped ^ set(self.benchmarks.items())):
            raise ValueError(f"{name} must be in both `benchmarks` and `{group}.benchmarks`")
        for name in sorted(set(self.variants.benchmarks) - set(self.benchmarks)):
            raise ValueError(f"variants.benchmarks has {name}, which is not in `benchmarks`")
        return self

    def group(self, benchmark: str) -> Group:
        return getattr(self, self.benchmarks[benchmark])

    def variants_of(self, benchmark: str) -> list[str]:
        return self.variants.methods if benchmark in self.variants.benchmarks else []


class UniqueKeys(yaml.CSafeLoader):
    """PyYAML would let a repeated key silently win."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"repeated key {key.value}", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), UniqueKeys)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected keys and values")
    return content


def parse(model: type[Model], values: Any, *where: str) -> Model:
    """The typed values, or an error with the dotted name of each bad one."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            name, value = ".".join(map(str, (*where, *fault["loc"]))), fault["input"]
            reason = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
            given = "" if isinstance(value, dict) else f" (got {value!r})"
            faults.append(f"{name}: {reason.removeprefix('Value error, ')}{given}")
        raise InputError("; ".join(faults)) from error


def load_lists(study: str, root: Path = Path()) -> Lists:
    """A study's lists are in its own folder if it has one, and else in the root params.yaml."""
    own = root / study / "params.yaml"
    lists = parse(Lists, read_yaml(own if own.exists() else root / "params.yaml").get("run"), "run")
    if lists.study != study:
        raise InputError(f"no study is called {study!r}: {own} does not name it in run.study")
    return lists
