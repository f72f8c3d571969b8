"""The two files that DVC compares across commits."""

from pathlib import Path
from typing import Any

import pandas as pd

from lifelong.files import write_json, write_text
from lifelong.report.formats import csv_text
from lifelong.report.study import Benchmark, Study

PLACES = 4
COUNTS = ["seeds", "params_first", "params_last"]
SUMMARISED = ["accuracy", "accuracy_std", *COUNTS, "average_incremental_accuracy", "forgetting"]


def _summary(benchmark: Benchmark) -> dict[str, dict[str, Any]]:
    methods = benchmark.methods[SUMMARISED].fillna({"accuracy_std": 0}).to_dict("index")
    return {
        method: {"setting": benchmark.setting}
        | {
            key: round(value, None if key in COUNTS else PLACES)
            for key, value in measures.items()
            if pd.notna(value)
        }
        for method, measures in methods.items()
    }


def write_summary(study: Study, metrics: Path) -> None:
    summary = {each.name: _summary(each) for each in study.everything if each.ran}
    write_json(metrics / "summary.json", summary)
    points = study.results.groupby(["benchmark", "setting", "method", "task"], sort=False)
    write_text(metrics / "curves.csv", csv_text(points.accuracy.mean().reset_index(), PLACES))
