"""The table of where and how each result was made."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from lifelong.report.columns import NOT_RUN
from lifelong.report.formats import Table
from lifelong.report.study import Benchmark, Study

MACHINE = {"hardware": "Hardware", "python": "Python", "torch": "torch"}
METHOD_NOTES = {
    "base": "Retraining stops early, so its epochs are an upper limit.",
    "rec": "REC's chains spend the epochs in each of three steps, unless they list their own.",
    "mwc-long": "mwc-long takes three times the epochs.",
}


def _epoch_settings(settings: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _epoch_settings(value, f"{prefix}{key}.")
        elif key.endswith("epochs") and value is not None:
            yield f"{prefix}{key} {value}"


def _row(benchmark: Benchmark, name: str) -> dict[str, Any]:
    method, spent = benchmark.file.methods[name], ""
    if budget := benchmark.file.budget:
        spent = f"{budget.optimizer}, {budget.epochs:g} epochs, batch {budget.batch}, "
        spent += f"{budget.train_examples:,} examples"
    return {
        "Benchmark": benchmark.name,
        "Setting": benchmark.setting,
        "Methods": name,
        "told_task": method.told_task,
        "seeds": len(method.runs),
        "Seed values": ", ".join(str(run.seed) for run in method.runs),
        "Budget": spent,
        "Methods' own epochs": ", ".join(_epoch_settings(method.settings)),
        "Shortened": benchmark.shortened or "no",
        **{heading: method.machine.get(key, "") for key, heading in MACHINE.items()},
    }


def provenance_table(study: Study) -> Table:
    frame = pd.DataFrame(_row(each, name) for each in study.everything for name in each.ran)
    if len(frame):  # methods that were made alike share a row
        alike = frame.groupby(list(frame.columns.drop("Methods")), sort=False, as_index=False)
        frame = alike.agg({"Methods": ", ".join})[frame.columns]
    absent = [{"Benchmark": name, "Methods": NOT_RUN} for name in study.not_run]
    frame = pd.DataFrame(frame.to_dict("records") + absent)
    ran = {name.replace("rec-plus", "rec") for each in study.everything for name in each.ran}
    notes = [note for method, note in METHOD_NOTES.items() if method in ran]
    return Table("provenance", "Where and how each result was made", frame, notes)
