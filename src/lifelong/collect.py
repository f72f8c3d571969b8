"""Gathering a benchmark's results into the one small file that the report reads."""

from typing import Any

from lifelong import checkpoint
from lifelong.files import read_json
from lifelong.study.workspace import Workspace


def collect(space: Workspace) -> dict[str, Any]:
    """Methods come from the lists, never from the folder, where dropped ones leave files.

    One that has no result yet, which `dvc repro --single-item` allows, is left out: not run.
    """
    name, lists, training = space.benchmark, space.lists, space.setup.training
    tensors, plan = checkpoint.load(space.splits)
    if space.retraining:
        runs = _single_stage_runs(space, ["base", *lists.retraining.methods])
        about = {"kind": "retraining", "parts": plan["parts"]}
    else:
        group, tasks = lists.group(name), len(plan["classes"])
        done = [c for c in group.chains if space.step_file(c, tasks, "compress", "json").exists()]
        runs = _single_stage_runs(space, group.methods)
        runs |= {chain: _chain_runs(space, chain, tasks) for chain in done}
        runs |= _single_stage_runs(space, lists.variants_of(name))
        about = {
            "kind": "lifelong",
            "tasks": tasks,
            "shared_head": plan["shared_head"],
            "classes_per_task": [stop - start for start, stop in plan["classes"]],
        }
    budget = training.model_dump(include={"optimizer", "epochs", "batch"}) | {
        "train_examples": len(tensors["old/train/labels" if space.retraining else "train/labels"]),
        "shortened": space.setup.shortened,
    }
    methods = {method: _entry(space, method, own, plan) for method, own in runs.items()}
    return {"benchmark": name, **about, "budget": budget, "methods": methods}


def _single_stage_runs(space: Workspace, methods: list[str]) -> dict[str, Any]:
    return {m: read_json(space.result(m)) for m in methods if space.result(m).exists()}


def _chain_runs(space: Workspace, chain: str, tasks: int) -> list[dict[str, Any]]:
    rows = [
        read_json(space.step_file(chain, task, "compress", "json")) for task in range(1, tasks + 1)
    ]
    runs = []
    for seed in space.setup.seeds:
        own = [row[str(seed)] for row in rows]
        machines = [record.pop("machine") for record in own]
        runs.append({"seed": seed, "tasks": own, "machine": _combined(machines)})
    return runs


def _entry(space: Workspace, method: str, runs: list[Any], plan: dict[str, Any]) -> dict[str, Any]:
    told, settings = False, {}
    if method != "base":
        learner, typed = space.params.method(space.benchmark, method)
        told = not space.retraining and (learner.told_task or not plan["shared_head"])
        settings = typed.model_dump(exclude_none=True)
    machine = _combined([run.pop("machine") for run in runs])
    return {"told_task": told, "settings": settings, "machine": machine, "runs": runs}


def _combined(machines: list[dict[str, str]]) -> dict[str, str]:
    return {key: "; ".join(sorted({machine[key] for machine in machines})) for key in machines[0]}
