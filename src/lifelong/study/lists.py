"""The `run` section of params.yaml: what a study runs, and where. Never imports torch."""

from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import Field, model_validator

from lifelong.errors import InputError
from lifelong.settings import Settings, parse

# Names become paths, shell words and parts of dotted param keys.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
VARIANTS = "run.variants"  # the group whose methods are `like` rec-plus


class Group(Settings):
    """Benchmarks that share their methods."""

    benchmarks: list[Name]
    methods: list[Name]
    chains: list[Name] = []  # these get a stage for each task and step


class Lists(Settings):
    groups: dict[str, Group]  # by their dotted keys
    study: Name | None = None  # a sub-folder for the outputs
    root: Path | None = None  # the checkout whose source runs; None: the installed package
    images: Path = Path("data/images")  # where folders of images lie
    report: bool = True  # false: a summary and curves only
    keep_results: bool = False  # collected results stay until their params change
    studies: list[Name] = []  # under studies/; their results are drawn as the study `paper`

    @model_validator(mode="after")
    def _each_is_listed_once(self) -> Self:
        if twice := {name for name in self.benchmarks if self.benchmarks.count(name) > 1}:
            raise ValueError(f"{min(twice)} is listed twice")
        for benchmark in self.benchmarks:
            names = self.methods_of(benchmark)
            if twice := {name for name in names if names.count(name) > 1}:
                raise ValueError(f"{min(twice)} is listed twice for {benchmark}")
        variants = self.groups[VARIANTS].benchmarks if VARIANTS in self.groups else []
        if strays := set(variants) - set(self.benchmarks):
            raise ValueError(f"variants.benchmarks has {min(strays)}, which is in no other list")
        return self

    @property
    def benchmarks(self) -> list[str]:
        return [
            name for key, own in self.groups.items() if key != VARIANTS for name in own.benchmarks
        ]

    @property
    def source(self) -> Path:
        """The folder that holds the study's own methods and networks."""
        return (self.root or Path()) / "src"

    def methods_of(self, benchmark: str) -> list[str]:
        own = (group for group in self.groups.values() if benchmark in group.benchmarks)
        return [name for group in own for name in (*group.methods, *group.chains)]

    def chains_of(self, benchmark: str) -> list[str]:
        return [
            n for own in self.groups.values() if benchmark in own.benchmarks for n in own.chains
        ]

    def folder(self, kind: str) -> Path:
        """The study's part of `metrics`, `plots`, `data/runs` or `data/splits`."""
        return Path(kind, self.study or "")


class UniqueKeys(yaml.CSafeLoader):
    """PyYAML would let a repeated key silently win, and read 010 as 8 and 1:30 as 90."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"repeated key {key.value}", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_decimal(self, node: Any) -> int | str:
        """As DVC reads it, which follows YAML 1.2."""
        if ":" in node.value:
            return node.value
        return (
            int(node.value) if node.value.lstrip("+-").isdigit() else self.construct_yaml_int(node)
        )


UniqueKeys.add_constructor("tag:yaml.org,2002:int", UniqueKeys.construct_decimal)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), UniqueKeys)
    except (OSError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split()).replace('in "<byte string>",', "at")
        hint = "; is it indented with a tab?" * ("cannot start any token" in cause)
        raise InputError(f"{path}: {cause}{hint}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected keys and values")
    return content


def parse_lists(run: Any) -> Lists:
    """`run` is one group itself, or holds several under names of their own, or both."""
    if not isinstance(run, dict):
        raise InputError("run: expected keys and values")
    own = {key: value for key, value in run.items() if key in Group.model_fields}
    rest = {key: value for key, value in run.items() if key not in own}
    named = {f"run.{key}": value for key, value in rest.items() if isinstance(value, dict)}
    groups = {
        key: parse(Group, v, key) for key, v in (({"run": own} if own else {}) | named).items()
    }
    options = {key: value for key, value in rest.items() if not isinstance(value, dict)}
    return parse(Lists, options | {"groups": groups}, "run")


def load_lists(folder: Path = Path()) -> Lists:
    return parse_lists(read_yaml(folder / "params.yaml").get("run"))
