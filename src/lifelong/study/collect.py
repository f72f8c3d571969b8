"""Gathering a benchmark's results into the one small file that the report reads."""

from contextlib import suppress
from itertools import pairwise
from typing import Any

from pydantic import ValidationError

from lifelong.data.benchmark import Benchmark, Splits
from lifelong.data.lazy import CPU
from lifelong.files import read_json
from lifelong.study.workspace import Workspace

Runs = list[dict[str, Any]]


def collect(space: Workspace) -> dict[str, Any]:
    """Methods come from the lists, never from the folder, where dropped ones leave files.

    One with no result for the present params, as `--single-item` allows, is left out: not run.
    """
    benchmark, setup = Benchmark(Splits.load(space.splits), CPU), space.setup
    planned, methods = space.lists.methods_of(space.benchmark), {}
    about: dict[str, Any] = {
        "setting": benchmark.setting,
        "setup": setup.model_dump(mode="json", exclude={"seeds"}, exclude_defaults=True),
    }
    if space.lists.keep_results and space.collected.exists():
        earlier = read_json(space.collected)
        methods = _still_valid(space, earlier) if earlier.get("setup") == about["setup"] else {}
        listed = space.params.settings[space.benchmark]
        planned = list(dict.fromkeys([*filter(listed.__contains__, earlier["planned"]), *planned]))
    for method in space.lists.methods_of(space.benchmark):
        if runs := _runs(space, method, benchmark.tasks):
            methods[method] = _entry(space, method, runs, benchmark)
    if benchmark.plan.get("retraining"):
        about |= {"kind": "retraining", "parts": benchmark.data.tasks}
        examples = len(benchmark.examples(1, "train"))
    else:
        sizes = [len(benchmark.outputs_of(task)) for task in range(1, benchmark.tasks + 1)]
        about |= {"kind": "lifelong", "tasks": benchmark.tasks, "classes_per_task": sizes}
        examples = benchmark.plan["rows"]["train"][-1][1]
    budget = setup.training.model_dump(include={"optimizer", "epochs", "batch"})
    budget |= {"train_examples": examples, "shortened": setup.shortened}
    methods = {method: methods[method] for method in planned if method in methods}
    return {
        "benchmark": space.benchmark,
        **about,
        "budget": budget,
        "planned": planned,
        "methods": methods,
    }


def _still_valid(space: Workspace, earlier: dict[str, Any]) -> dict[str, Any]:
    """The results that were made with the settings and seeds that params.yaml still has."""
    name, params, valid = space.benchmark, space.params, {}
    for method in earlier["methods"].keys() & params.settings[name].keys():
        entry, settings = earlier["methods"][method], params.method(name, method)[1]
        same_seeds = [run["seed"] for run in entry["runs"]] == params.seeds(name, method)
        with suppress(ValidationError):
            if same_seeds and type(settings)(**entry["settings"]) == settings:
                valid[method] = entry
    return valid


def _runs(space: Workspace, method: str, tasks: int) -> Runs | None:
    in_steps = method in space.lists.chains_of(space.benchmark)
    steps = [space.step_file(method, task, "compress", "json") for task in range(1, tasks + 1)]
    files = steps if in_steps else [space.result(method)]
    rows, runs = [read_json(file) for file in files if file.exists()], []
    if [row["inputs"] for row in rows] != [space.inputs(method)] * len(files):
        return None
    if not in_steps:
        return rows[0]["runs"]
    for seed in space.params.seeds(space.benchmark, method):
        own = [row[str(seed)] for row in rows]
        machines = [record.pop("machine") for record in own]
        runs.append({"seed": seed, "tasks": own, "machine": _combined(machines)})
    return runs


def _entry(space: Workspace, method: str, runs: Runs, benchmark: Benchmark) -> dict[str, Any]:
    learner, settings = space.params.method(space.benchmark, method)
    machine = _combined([run.pop("machine") for run in runs])
    for run in runs:
        run["test_examples"] = [record.pop("examples", None) for record in run["tasks"]][-1]
        run["tasks"] = _scored_only(run["tasks"])
    return {
        "told_task": learner.told_task or benchmark.setting == "task",
        "settings": settings.model_dump(),
        "machine": machine,
        "runs": list(map(_old_and_new, runs)) if benchmark.plan.get("retraining") else runs,
    }


def _scored_only(records: Runs) -> list[dict[str, Any] | None]:
    """None for a task with no test after it. What it cost counts for the next."""
    for record, following in pairwise(records):
        if "accuracy" not in record:
            following |= {key: following.get(key, 0) + cost for key, cost in record.items()}
    return [record if "accuracy" in record else None for record in records]


def _old_and_new(run: dict[str, Any]) -> dict[str, Any]:
    first, last = run["tasks"]
    scores = dict(zip(("old", "new"), last["accuracy"], strict=True))
    sizes = {"params_first": first["params"], "params_last": last["params"]}
    return {"seed": run["seed"], **scores, **sizes, "epochs": last.get("epochs", 0)}


def _combined(machines: list[dict[str, str]]) -> dict[str, str]:
    return {key: "; ".join(sorted({machine[key] for machine in machines})) for key in machines[0]}
