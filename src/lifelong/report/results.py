"""The collected results of a study, validated, and the measures that follow from them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import BaseModel, Field, ValidationError, model_validator

from lifelong.errors import InputError
from lifelong.report import papers

Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[int, Field(gt=0)]
BYTES_PER_PARAM = 4


class Choice(BaseModel):
    actions: list[str]
    architecture: str
    regularized: Share
    teacher: Share
    student: Share


class AfterTask(BaseModel):
    accuracy: list[Share]
    accuracy_task_unknown: list[Share] | None = None
    auroc: Share | None = None
    params: Size
    peak_params: Size
    state_bytes: int
    kept_examples: int
    children: int
    choice: Choice | None = None


class LifelongRun(BaseModel):
    seed: int
    tasks: list[AfterTask] = Field(min_length=1)

    @model_validator(mode="after")
    def _has_the_whole_matrix(self) -> Self:
        if any(len(task.accuracy) != seen for seen, task in enumerate(self.tasks, 1)):
            raise ValueError("the record after task t must hold t accuracies")
        return self

    @property
    def accuracy(self) -> float:
        return fmean(self.tasks[-1].accuracy)

    @property
    def accuracy_task_unknown(self) -> float | None:
        scores = self.tasks[-1].accuracy_task_unknown
        return fmean(scores) if scores else None

    @property
    def first_task(self) -> float:
        return self.tasks[-1].accuracy[0]

    @property
    def first_task_rebound(self) -> float | None:
        return self.first_task - self.tasks[-2].accuracy[0] if self.tasks[1:] else None

    @property
    def auroc(self) -> float | None:
        return self.tasks[-1].auroc

    @property
    def forgetting(self) -> float | None:
        """Each old task's best earlier accuracy less its last, averaged (Chaudhry et al.)."""
        *earlier, last = (task.accuracy for task in self.tasks)
        drops = [max(row[i] for row in earlier[i:]) - last[i] for i in range(len(earlier))]
        return fmean(drops) if drops else None

    @property
    def backward_transfer(self) -> float | None:
        """Each old task's last accuracy less that just after it was learned, averaged (GEM)."""
        *earlier, last = (task.accuracy for task in self.tasks)
        return fmean(last[i] - row[i] for i, row in enumerate(earlier)) if earlier else None

    @property
    def compression_change(self) -> float | None:
        changes = [t.choice.student - t.choice.teacher for t in self.tasks if t.choice]
        return fmean(changes) if changes else None

    @property
    def params_first(self) -> int:
        return self.tasks[0].params

    @property
    def params_last(self) -> int:
        return self.tasks[-1].params

    @property
    def state_bytes(self) -> int:
        return self.tasks[-1].state_bytes

    @property
    def state_ratio(self) -> float:
        return self.state_bytes / (BYTES_PER_PARAM * self.params_last)

    @property
    def bytes_kept(self) -> int:
        return BYTES_PER_PARAM * self.params_last + self.state_bytes

    @property
    def keeps_size(self) -> bool:
        return all(task.params <= self.params_first for task in self.tasks)

    @property
    def keeps_no_examples(self) -> bool:
        return not any(task.kept_examples for task in self.tasks)

    @property
    def expands(self) -> bool:
        return any(task.peak_params > self.params_first for task in self.tasks)

    @property
    def searches(self) -> bool:
        return any(task.children for task in self.tasks)


class RetrainingRun(BaseModel):
    seed: int
    old: Share
    new: Share
    params_first: Size
    params_last: Size
    epochs: int

    @property
    def accuracy(self) -> float:
        return (self.old + self.new) / 2

    @property
    def keeps_size(self) -> bool:
        return self.params_last <= self.params_first

    @property
    def adds_less_than_its_base(self) -> bool:
        return self.params_last < 2 * self.params_first


Run = TypeVar("Run", LifelongRun, RetrainingRun)


class Method(BaseModel, Generic[Run]):
    told_task: bool
    settings: dict[str, Any]
    machine: dict[str, str]
    runs: list[Run] = Field(min_length=1)


class Budget(BaseModel):
    optimizer: str
    epochs: float
    batch: int
    train_examples: int
    shortened: str | None = None


class Results(BaseModel, Generic[Run]):
    """One benchmark or scenario. With a name alone, it was not run."""

    benchmark: str
    budget: Budget | None = None
    methods: dict[str, Method[Run]] = {}

    @property
    def shortened(self) -> str | None:
        return self.budget.shortened if self.budget else None

    def by_seed(self, method: str, measure: str) -> dict[int, float]:
        """A property of the method's runs; empty where it was not run or does not apply."""
        runs = self.methods[method].runs if method in self.methods else []
        return {run.seed: value for run in runs if (value := getattr(run, measure)) is not None}

    def values(self, method: str, measure: str) -> list[float]:
        return list(self.by_seed(method, measure).values())

    def compared(self) -> list[str]:
        """The methods that were run, less the ablations, which have a table of their own."""
        return papers.in_order(name for name in self.methods if name not in papers.ABLATIONS)


class Benchmark(Results[LifelongRun]):
    tasks: int = 0
    shared_head: bool | None = None
    classes_per_task: list[int] = []
    planned: list[str] = []  # the methods that the study lists, run or not

    @model_validator(mode="after")
    def _has_every_task(self) -> Self:
        for name, method in self.methods.items():
            if any(len(run.tasks) != self.tasks for run in method.runs):
                raise ValueError(f"{name!r} needs one record for each of the {self.tasks} tasks")
        return self

    def curves(self, method: str, score: Callable[[AfterTask], float]) -> list[list[float]]:
        """A score after each task, one row for each seed."""
        return [[score(task) for task in run.tasks] for run in self.methods[method].runs]


class Scenario(Results[RetrainingRun]):
    parts: tuple[str, str] = ("Old data", "New data")


@dataclass(frozen=True)
class Study:
    benchmarks: list[Benchmark]
    scenarios: list[Scenario]

    @property
    def everything(self) -> list[Benchmark | Scenario]:
        return [*self.benchmarks, *self.scenarios]

    def benchmark(self, name: str) -> Benchmark:
        """A paper's benchmark: as listed, or one of the study's own in its place, or not run."""
        found = [b for b in self.benchmarks if b.benchmark == name]
        if name in papers.STAND_IN_SHARES_HEAD:
            own = [b for b in self.benchmarks if b.benchmark not in papers.BENCHMARKS]
            found += [b for b in own if b.shared_head == papers.STAND_IN_SHARES_HEAD[name]]
        return found[0] if found else Benchmark(benchmark=name)

    def scenario(self, name: str) -> Scenario:
        """Likewise for a paper's scenario."""
        found = [s for s in self.scenarios if s.benchmark == name]
        if name == papers.SCENARIO_WITH_STAND_IN:
            found += [s for s in self.scenarios if s.benchmark not in papers.SCENARIOS]
        return found[0] if found else Scenario(benchmark=name)


Kind = TypeVar("Kind", Benchmark, Scenario)


def _load(kind: type[Kind], folder: Path, name: str) -> Kind:
    if Path(name).name != name:
        raise InputError(f"benchmark name {name!r} cannot be used as a file name")
    path = folder / f"{name}.json"
    if not path.exists():
        return kind(benchmark=name)
    try:
        results = kind.model_validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "content"
        raise InputError(f"{path}: {place}: {first['msg']}; collect it again") from None
    if results.benchmark != name:
        raise InputError(f"{path}: holds the results of {results.benchmark!r}, not {name!r}")
    return results


def load_study(folder: Path, benchmarks: list[str], scenarios: list[str]) -> Study:
    return Study(
        [_load(Benchmark, folder, name) for name in benchmarks],
        [_load(Scenario, folder, name) for name in scenarios],
    )
