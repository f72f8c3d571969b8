"""The file in which a benchmark's results are collected, and its checks."""

from pathlib import Path
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import (
    AliasPath,
    BaseModel,
    Field,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from lifelong.errors import InputError

Share = Annotated[float, Field(ge=0, le=1)]


class Choice(BaseModel):
    actions: list[str]
    architecture: str
    regularized: Share
    teacher: Share
    student: Share


class AfterTask(BaseModel):
    accuracy: list[Share]
    accuracy_task_unknown: list[Share] | None = None
    accuracy_task_known: list[Share] | None = None
    auroc: Share | None = None
    params: PositiveInt
    peak_params: PositiveInt
    state_bytes: int
    kept_examples: int
    children: int
    choice: Choice | None = None
    seconds: float | None = Field(None, ge=0, allow_inf_nan=False)  # to learn it
    trained: int | None = None  # tasks since the last record, where the method decides that
    head: str | None = None  # the one taken, where the method chooses


class LifelongRun(BaseModel):
    seed: int
    tasks: list[AfterTask | None] = Field(min_length=1)  # None: no test followed it
    test_examples: list[PositiveInt] | None = None

    @property
    def records(self) -> dict[int, AfterTask]:
        return {task: after for task, after in enumerate(self.tasks, 1) if after}

    @model_validator(mode="after")
    def _has_the_whole_matrix(self) -> Self:
        if not self.tasks[-1] or (any(self.tasks[:-1]) and not all(self.tasks)):
            raise ValueError("a run must have a record after every task, or after the last alone")
        for seen, task in self.records.items():
            others = filter(None, (task.accuracy_task_unknown, task.accuracy_task_known))
            if any(len(row) != seen for row in (task.accuracy, *others)):
                raise ValueError("the record after task t must hold t accuracies")
        if self.test_examples and len(self.test_examples) != len(self.tasks):
            raise ValueError("test_examples must hold one count for each task")
        return self


class RetrainingRun(BaseModel):
    seed: int
    old: Share
    new: Share
    params_first: PositiveInt
    params_last: PositiveInt
    test_examples: tuple[PositiveInt, PositiveInt] | None = None


Run = TypeVar("Run", LifelongRun, RetrainingRun)


class MethodRuns(BaseModel, Generic[Run]):
    told_task: bool
    settings: dict[str, Any]
    machine: dict[str, str]
    runs: list[Run] = Field(min_length=1)

    @model_validator(mode="after")
    def _has_each_seed_once(self) -> Self:
        if len({run.seed for run in self.runs}) < len(self.runs):
            raise ValueError("two runs have the same seed")
        return self


class Budget(BaseModel):
    optimizer: str
    epochs: float
    batch: int
    train_examples: int
    shortened: str | None = None


class Header(BaseModel):
    benchmark: str
    setting: Literal["task", "domain", "class"]
    planned: list[str]  # the methods that the study lists, run or not
    budget: Budget | None = None
    class_order: str = Field("fixed", validation_alias=AliasPath("setup", "data", "class_order"))
    split: str = Field("test", validation_alias=AliasPath("setup", "scoring", "split"))
    parts: tuple[str, str] = ("Old data", "New data")  # what a scenario calls its two tasks


class Lifelong(Header):
    kind: Literal["lifelong"]
    tasks: int = 0
    classes_per_task: list[int] = []
    methods: dict[str, MethodRuns[LifelongRun]] = {}

    @model_validator(mode="after")
    def _has_every_task(self) -> Self:
        for name, method in self.methods.items():
            if any(len(run.tasks) != self.tasks for run in method.runs):
                raise ValueError(f"{name!r} needs one record for each of the {self.tasks} tasks")
        if self.methods and len(self.classes_per_task) != self.tasks:
            raise ValueError("classes_per_task must hold one count for each task")
        return self


class Retraining(Header):
    kind: Literal["retraining"]
    methods: dict[str, MethodRuns[RetrainingRun]] = {}


Collected = Lifelong | Retraining
PARSER: TypeAdapter[Collected] = TypeAdapter(Annotated[Collected, Field(discriminator="kind")])


def read_collected(path: Path) -> Collected:
    try:
        collected = PARSER.validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:])) or "content"  # the first part is the kind
        raise InputError(f"{path}: {place}: {first['msg']}; collect it again") from None
    if collected.benchmark != path.stem:
        raise InputError(f"{path}: holds the results of {collected.benchmark!r}, not {path.stem!r}")
    return collected
