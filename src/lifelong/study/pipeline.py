"""A study's dvc.yaml, written from its params.yaml, since DVC cannot count tasks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from lifelong.errors import InputError
from lifelong.files import write_text
from lifelong.study.lists import VARIANTS, Group, read_yaml
from lifelong.study.setups import Setups, load_setups

HEADER = """\
# Written by `lifelong sync` from params.yaml. The lists under `run` are read as DVC runs; sync
# again after adding a group or a folder, or changing the number of tasks of a chain.
"""
CODE = Path("data/code")  # a hash of the source of each kind of stage, method and network
BENCHMARK, METHOD, CHAIN = "${item.benchmark}", "${item.method}", "${item.chain}"
Stage = dict[str, Any]


def sync(folder: Path) -> None:
    stages = Pipeline(load_setups(folder), folder).stages()
    style: dict[str, Any] = {"sort_keys": False, "default_flow_style": None, "width": 100}
    write_text(folder / "dvc.yaml", HEADER + yaml.safe_dump({"stages": stages}, **style))


def check(setups: Setups, folder: Path = Path()) -> None:
    """Refuse params that dvc.yaml has no stages for, or whose inputs it does not watch."""
    written = read_yaml(folder / "dvc.yaml").get("stages", {})
    for name, stage in Pipeline(setups, folder).stages(idle=False).items():
        own = written.get(name, {})
        if any(
            entry not in own.get(key, ())
            for key in ("deps", "params", "outs")
            for entry in stage.get(key, ())
        ):
            raise InputError(
                f"dvc.yaml does not fit params.yaml at stage {name}: run `lifelong sync`"
            )


class Pipeline:
    def __init__(self, setups: Setups, home: Path = Path()) -> None:
        self.setups, self.lists, self.home = setups, setups.run, home
        root, folder = self.lists.root, lambda kind: self.lists.folder(kind).as_posix()
        self.command = (
            f"python {(root / 'stages').as_posix()}" if root else "python -m lifelong.stages"
        )
        self.metrics, self.plots = folder("metrics"), folder("plots")
        self.splits = f"{folder('data/splits')}/{BENCHMARK}"
        self.runs = f"{folder('data/runs')}/{BENCHMARK}"
        self.inputs = [_code(f"networks/{BENCHMARK}"), f"{self.splits}.safetensors"]

    def stages(self, idle: bool = True) -> dict[str, Stage]:
        """With those of groups that list no benchmark, if `idle`."""
        stages = {"code": self.code()}
        for place, (key, group) in enumerate(self.lists.groups.items()):
            suffix = f"-{key.removeprefix('run.')}" if place else ""
            if idle or group.benchmarks:
                stages |= {name + suffix: stage for name, stage in self.of_group(key, group)}
        stages["report"] = self.report()
        return stages | ({"paper": self.paper()} if self.lists.studies else {})

    def code(self) -> Stage:
        stage: Stage = {"cmd": f"{self.command} code"}
        if self.lists.root == Path():
            stage["deps"] = ["src", "stages"]
        else:  # outside its own project, DVC would hash __pycache__ too
            stage["always_changed"] = True
        sections = [name for name in ("benchmarks", "scenarios") if getattr(self.setups, name)]
        return stage | {"params": ["run", *sections], "outs": [CODE.as_posix()]}

    def of_group(self, key: str, group: Group) -> Iterator[tuple[str, Stage]]:
        retraining = self.setups.scenarios.keys() & group.benchmarks
        if retraining and retraining != set(group.benchmarks):
            raise InputError(f"{key}: scenarios and benchmarks need a group each")
        setup = f"{'scenarios' if retraining else 'benchmarks'}.{BENCHMARK}"
        benchmarks = {"benchmark": f"${{{key}.benchmarks}}"}
        budget = [f"{setup}.{part}" for part in ("network", "training", "seeds")]
        if any("scoring" in self.setups.setup(name).model_fields_set for name in group.benchmarks):
            budget.append(f"{setup}.scoring")
        is_variant = key == VARIANTS
        if not is_variant:
            sources = ["sources"] if self.setups.sources else []
            yield (
                "prepare",
                self.stage(
                    benchmarks,
                    f"prepare {BENCHMARK}",
                    deps=[_code("prepare"), *self.folders(group)],
                    params=[*sources, f"{setup}.data"],
                    outs=[f"{self.splits}.safetensors", f"{self.splits}.pixels"],
                ),
            )
        likeness = [f"settings.{BENCHMARK}.rec-plus"] if is_variant else []
        yield (
            "method",
            self.stage(
                benchmarks | {"method": f"${{{key}.methods}}"},
                f"method {BENCHMARK} {METHOD}",
                deps=[_code(f"methods/{METHOD}"), *self.inputs],
                params=[*budget, f"settings.{BENCHMARK}.{METHOD}", *likeness],
                outs=[f"{self.runs}/{METHOD}.safetensors", f"{self.runs}/{METHOD}.json"],
            ),
        )
        if group.chains and group.benchmarks:
            yield from self.chain(key, group, benchmarks | {"chain": f"${{{key}.chains}}"}, budget)
        if not is_variant:
            lists = [f"{key}.methods", *[f"{key}.chains"] * ("chains" in group.model_fields_set)]
            kept = {"persist": True} if self.lists.keep_results else {}
            yield (
                "collect",
                self.stage(
                    benchmarks,
                    f"collect {BENCHMARK}",
                    deps=[_code("collect"), self.runs],
                    params=[
                        setup,
                        f"settings.{BENCHMARK}",
                        *lists,
                        *self.lists.groups.keys() & {VARIANTS},
                    ],
                    outs=[{f"{self.metrics}/runs/{BENCHMARK}.json": {"cache": False, **kept}}],
                ),
            )

    def chain(
        self, key: str, group: Group, matrix: dict[str, str], budget: list[str]
    ) -> Iterator[tuple[str, Stage]]:
        """Regularize, Expand and Compress: a stage for each task and step."""
        tasks, *others = {self.setups.setup(name).data.count for name in group.benchmarks}
        if others:
            raise InputError(f"{key}: benchmarks that share chains need the same number of tasks")
        settings, files = f"settings.{BENCHMARK}.{CHAIN}", f"{self.runs}/{CHAIN}/task"
        watched = {
            "regularize": [f"{settings}.regularize"],
            "expand": [f"{settings}.regularize", f"{settings}.expand"],
        }
        for task in range(1, tasks + 1):
            earlier = [f"{files}-{task - 1}-learnt.safetensors"] if task > 1 else []
            for step in ("regularize", "expand", "compress") if task > 1 else ("consolidate",):
                stem = f"{files}-{task}-{step if step in watched else 'learnt'}"
                is_last = task == tasks and step not in watched
                yield (
                    f"{step}-{task}",
                    self.stage(
                        matrix,
                        f"step {BENCHMARK} {CHAIN} {step} {task}",
                        deps=[_code("step"), *self.inputs, *earlier],
                        params=[*budget, *watched.get(step, [settings])],
                        outs=[f"{stem}.safetensors", f"{stem}.json"]
                        + [f"{self.runs}/{CHAIN}.safetensors"] * is_last,
                    ),
                )
                earlier.append(f"{stem}.safetensors")

    def folders(self, group: Group) -> list[str]:
        """Of the user's images: `run.images` as a whole, and each that lies elsewhere."""
        each = (self.setups.setup(name).data for name in group.benchmarks)
        paths = [Path(name) for data in each if data.source == "folders" for name in data.folders]
        outside = (p if p.is_absolute() or ".." in p.parts else Path() for p in paths)
        return list(dict.fromkeys((self.lists.images / path).as_posix() for path in outside))

    def report(self) -> Stage:
        root = self.lists.root
        template = (root / "src/lifelong/report/curves.json").as_posix() if root else "curves.json"
        curves = {"cache": False, "x": "task", "y": "accuracy", "template": template}
        return self.stage(
            None,
            "report",
            deps=[_code("report"), f"{self.metrics}/runs"],
            params=[f"{key}.benchmarks" for key in self.lists.groups],
            outs=_drawn(self.metrics, self.plots) if self.lists.report else [],
            metrics=[_in_git(f"{self.metrics}/summary.json")],
            plots=[{f"{self.metrics}/curves.csv": curves}],
        )

    def paper(self) -> Stage:
        """It watches files, since DVC finds a folder inside another project changed every time."""
        files = [
            path.relative_to(self.home).as_posix()
            for name in self.lists.studies
            for pattern in ("summary.json", "runs/*.json")
            for path in sorted((self.home / "studies" / name / "metrics").glob(pattern))
        ]
        return self.stage(
            None,
            "report paper",
            deps=[_code("report"), *files],
            outs=[*_drawn("metrics/paper", "plots/paper"), _in_git("metrics/paper/curves.csv")],
            metrics=[_in_git("metrics/paper/summary.json")],
        )

    def stage(self, matrix: dict[str, str] | None, arguments: str, **entries: list[Any]) -> Stage:
        stage = {"matrix": matrix and dict(matrix), "cmd": f"{self.command} {arguments}", **entries}
        return {key: value for key, value in stage.items() if value}


def _code(name: str) -> str:
    return f"{CODE.as_posix()}/{name}.json"


def _in_git(path: str) -> dict[str, Any]:
    return {path: {"cache": False}}


def _drawn(metrics: str, plots: str) -> list[dict[str, Any]]:
    return [_in_git(path) for path in (f"{metrics}/results.csv", f"{metrics}/tables", plots)]
