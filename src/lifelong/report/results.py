"""The tidy table of results, and the measures that follow from it. Accuracies are shares of 1."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

import pandas as pd

from lifelong.report.collected import Collected, Lifelong, LifelongRun, RetrainingRun
from lifelong.report.columns import FIRST_TASK
from lifelong.report.papers import in_order

BYTES_PER_PARAM = 4
KEYS = ["benchmark", "setting", "method", "head", "told_task", "seed", "task"]
MEASURES = [
    "classes", "accuracy", "average_incremental_accuracy", "forgetting", "backward_transfer",
    "accuracy_task_unknown", "accuracy_task_known", "auroc", "params", "params_first",
    "peak_params", "state_bytes", "kept_examples", "children", "regularized", "teacher", "student",
]  # fmt: skip
OPTIONAL = ["seconds", "trained"]  # only some studies record these
# Methods that predict with a head of their own making, whatever their `head` setting says.
OWN_HEADS = {"icarl": "nearest mean", "ranpac": "ridge", "slca": "aligned"}
REMARKS = ["actions", "architecture", "shortened"]
Row = dict[str, Any]


def setting_name(collected: Collected) -> str:
    return f"{collected.setting}-incremental"


def _accuracy_on(scores: Sequence[float]) -> Row:
    return {f"accuracy_on_{task}": score for task, score in enumerate(scores, 1)}


def _mean(scores: Sequence[float] | None, weights: Sequence[int] | None = None) -> float | None:
    return fmean(scores, weights[: len(scores)] if weights else None) if scores else None


def _task_rows(run: LifelongRun, weights: Sequence[int] | None, file: Lifelong) -> Iterator[Row]:
    means: list[Any] = []
    best: list[float] = []
    when_learned: list[float] = []
    records = run.records
    for task, after in records.items():
        *old, new = after.accuracy
        means.append(_mean(after.accuracy, weights))
        classes = file.classes_per_task[:task]
        row = {
            **after.model_dump(exclude={"choice", "head"}),
            **records[file.tasks].model_dump(include={"head"}, exclude_none=True),
            **(after.choice.model_dump() if after.choice else {}),
            "task": task,
            "classes": max(classes) if file.setting == "domain" else sum(classes),
            "accuracy": means[-1],
            "accuracy_task_unknown": _mean(after.accuracy_task_unknown, weights),
            "accuracy_task_known": _mean(after.accuracy_task_known, weights),
            "params_first": records[min(records)].params,
            "actions": (", ".join(after.choice.actions) or "none") if after.choice else None,
            **_accuracy_on(after.accuracy),
        }
        if all(run.tasks):  # one training on everything has no earlier accuracies
            row |= {
                "average_incremental_accuracy": fmean(means),
                # As Chaudhry et al. and GEM define them: plain means over the old tasks.
                "forgetting": _mean([top - now for top, now in zip(best, old, strict=True)]),
                "backward_transfer": _mean([a - b for a, b in zip(old, when_learned, strict=True)]),
            }
            best = [*map(max, best, old), new]
            when_learned.append(new)
        yield row


def _retraining_row(run: RetrainingRun, weights: Sequence[int] | None) -> Row:
    """Retraining is learning a second task: the old data are the first, the new the second."""
    scores = [run.old, run.new]
    sizes = {"params": run.params_last, "params_first": run.params_first}
    return {"task": 2, "accuracy": _mean(scores, weights), **sizes, **_accuracy_on(scores)}


def _rows(file: Collected) -> Iterator[Row]:
    for name in in_order(file.methods):
        method = file.methods[name]
        labels = {
            "benchmark": file.benchmark,
            "setting": setting_name(file),
            "method": name,
            "head": OWN_HEADS.get(name) or str(method.settings.get("head") or "trained"),
            "told_task": method.told_task,
            "shortened": file.budget and file.budget.shortened,
        }
        for run in method.runs:
            # Tasks may be uneven, and the field reports accuracy over all test images so far.
            weights = run.test_examples if file.setting == "class" else None
            if isinstance(run, RetrainingRun):
                yield labels | {"seed": run.seed} | _retraining_row(run, weights)
            elif isinstance(file, Lifelong):
                yield from (labels | {"seed": run.seed} | r for r in _task_rows(run, weights, file))


def tidy(files: Iterable[Collected]) -> pd.DataFrame:
    """One row for each benchmark, method, seed and task, as things stood after that task."""
    rows = [row for file in files for row in _rows(file)]
    tasks = max((row["task"] for row in rows), default=0)
    matrix = list(_accuracy_on([0] * max(tasks, 2)))
    results = pd.DataFrame(rows, columns=[*KEYS, *MEASURES, *OPTIONAL, *REMARKS, *matrix])
    numbers = dict.fromkeys([*MEASURES, *OPTIONAL, *matrix], float)
    return results.astype({"told_task": bool} | numbers)


def filled(frame: pd.DataFrame, keys: list[str]) -> list[str]:
    """Those of `keys` whose column has a value."""
    return [key for key in keys if frame[key].notna().any()]


def final(results: pd.DataFrame) -> pd.DataFrame:
    """Each run of one benchmark after its last task, with what was true of it throughout."""
    run = [results.method, results.seed]
    throughout = pd.DataFrame(
        {
            "keeps_size": results.params <= results.params_first,
            "keeps_no_examples": results.kept_examples == 0,
        }
    )
    ever = pd.DataFrame(
        {"expands": results.peak_params > results.params_first, "searches": results.children > 0}
    )
    last = results.assign(first_task_rebound=results[FIRST_TASK].groupby(run).diff())
    last = last[last.task == last.task.max()].set_index(["method", "seed"])
    network_bytes = BYTES_PER_PARAM * last.params
    is_timed = results.seconds.notna().groupby(run).all()  # a part's time would pass for the whole
    last = last.assign(
        minutes=results.seconds.groupby(run).sum().where(is_timed) / 60,
        tasks_trained=results.trained.groupby(run).sum(min_count=1),
        state_megabytes=last.state_bytes / 1e6,
        params_last=last.params,
        adds_less_than_its_base=last.params < 2 * last.params_first,
        state_ratio=last.state_bytes / network_bytes,
        bytes_kept=last.state_bytes + network_bytes,
        compression_change=(results.student - results.teacher).groupby(run).mean(),
    )
    return last.join([throughout.groupby(run).all(), ever.groupby(run).any()])


def over_seeds(runs: pd.DataFrame) -> pd.DataFrame:
    """Each method's means, their sample deviations as `<measure>_std`, and its count of seeds."""
    methods = runs.groupby("method", sort=False)
    numbers = methods[list(runs.select_dtypes(float))]
    parts = [
        methods["head"].unique().map(", ".join),
        methods[["keeps_size", "keeps_no_examples"]].all(),
        methods[["told_task", "expands", "searches"]].any(),
        methods.size().rename("seeds"),
        numbers.mean(),
        numbers.std().add_suffix("_std"),
    ]
    return pd.concat(parts, axis="columns")
