"""Made-up results in the format that the collect stage writes."""

import csv
import io
import json
import random

from lifelong.report import papers
from lifelong.report.formats import to_csv
from lifelong.report.study import Study

LIFELONG = [
    *papers.FIGURE_4_METHODS, "ewc-l1", "ewc-l21", "rewc", "lwf", "gem", "pgn", "joint",
    "mwc-long", "rec-all", "rec-plus", *papers.ABLATIONS,
]  # fmt: skip
CHAINS = ["rec", "rec-all", "rec-plus", *papers.ABLATIONS]
MACHINE = {"hardware": "Test CPU", "python": "3.11.9", "torch": "2.14.1"}
BUDGET = {"optimizer": "sgd", "epochs": 8, "batch": 256, "train_examples": 900, "shortened": None}


def record(accuracy, **changes):
    plain = {"params": 1000, "peak_params": 1000, "state_bytes": 8000}
    return {"accuracy": accuracy, **plain, "kept_examples": 0, "children": 0, **changes}


def method(runs, told_task=False, **settings):
    return {"told_task": told_task, "settings": settings, "machine": MACHINE, "runs": runs}


def scoring(*accuracies, first_seed=0, **last_record):
    """A two-task method that ends at one accuracy for each seed."""
    return method(
        [
            {"seed": seed, "tasks": [record([1.0]), record([score, score], **last_record)]}
            for seed, score in enumerate(accuracies, first_seed)
        ]
    )


def benchmark(name, methods, setting="domain", shortened=None, not_run=()):
    tasks = len(next(iter(methods.values()))["runs"][0]["tasks"])
    return {
        "benchmark": name, "kind": "lifelong", "tasks": tasks, "setting": setting,
        "classes_per_task": [10] * tasks, "budget": BUDGET | {"shortened": shortened},
        "planned": [*methods, *not_run], "methods": methods,
    }  # fmt: skip


def full_benchmark(name, tasks, seeds, setting, names=LIFELONG, shortened=None):
    rng = random.Random(name)

    def run(method_name, seed, decay):
        records = []
        for t in range(tasks):
            row = [0.96 * (1 - decay) ** (t - i) + rng.uniform(-0.02, 0.02) for i in range(t + 1)]
            grows = method_name in ("net2net", "net2net-ewc", "den", "pgn")
            params = 89610 + grows * t * 3000 * len(method_name)
            after = record(row, params=params, peak_params=params, state_bytes=int(decay * 2e7))
            after["kept_examples"] = 100 * (method_name in ("gem", "joint", "rec-all"))
            if setting == "task" and method_name not in ("den", "pgn"):
                after["accuracy_task_unknown"] = [score / (1 + t / 3) for score in row]
            if setting == "class":
                after["accuracy_task_known"] = [score**0.5 for score in row]
            if t == tasks - 1:
                after["auroc"] = 0.99 - decay
            if t and method_name in CHAINS:
                after |= {"children": 20, "peak_params": params + rng.randrange(60000)}
                after["choice"] = {
                    "actions": ["wider fc1", "deeper fc2"], "architecture": "784-150-100-100-10",
                    "regularized": 0.95, "teacher": 0.97, "student": row[-1],
                }  # fmt: skip
            records.append(after)
        return {"seed": seed, "tasks": records}

    methods = {}
    for method_name in names:
        decay = {"sn": 0.15, "net2net": 0.12, "joint": 0, "rec-plus": 0.002}.get(
            method_name, rng.uniform(0.005, 0.05)
        )
        told = setting == "task" or method_name in ("den", "pgn")
        methods[method_name] = method([run(method_name, s, decay) for s in range(seeds)], told)
    return benchmark(name, methods, setting, shortened)


def full_scenario(name, seeds):
    rng = random.Random(name)
    methods = {}
    for rank, method_name in enumerate(papers.RETRAINING_METHODS):
        sizes = {"params_first": 1000, "params_last": 1200 if method_name == "boostnet" else 1000}
        runs = [
            {"seed": seed, "old": 0.9 + rng.uniform(0, 0.002), "new": rank / 8, "epochs": 9} | sizes
            for seed in range(seeds)
        ]
        methods[method_name] = method(runs)
    return {
        "benchmark": name, "kind": "retraining", "parts": ["Classes 0-4", "Classes 5-9"],
        "setting": "class", "planned": list(methods), "budget": BUDGET, "methods": methods,
    }  # fmt: skip


def save(folder, *results):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{result['benchmark']}.json" for result in results]
    for path, result in zip(paths, results, strict=True):
        path.write_text(json.dumps(result))
    return paths


def study_of(folder, *results):
    return Study.read(save(folder, *results))


def csv_rows(table):
    return list(csv.DictReader(io.StringIO(to_csv(table))))
