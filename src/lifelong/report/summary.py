"""The two files that DVC compares across commits."""

from statistics import fmean, stdev

from lifelong.report.formats import csv_text
from lifelong.report.papers import in_order
from lifelong.report.results import Benchmark, Scenario, Study

PLACES = 4


def _method_summary(results: Benchmark | Scenario, method: str) -> dict[str, float]:
    accuracies = results.values(method, "accuracy")
    return {
        "accuracy": round(fmean(accuracies), PLACES),
        "accuracy_std": round(stdev(accuracies), PLACES) if accuracies[1:] else 0.0,
        "seeds": len(accuracies),
        "params_first": round(fmean(results.values(method, "params_first"))),
        "params_last": round(fmean(results.values(method, "params_last"))),
    }


def summary(study: Study) -> dict[str, dict[str, dict[str, float]]]:
    return {
        results.benchmark: {
            method: _method_summary(results, method) for method in in_order(results.methods)
        }
        for results in study.everything
        if results.methods
    }


def curves(study: Study) -> str:
    """Mean accuracy over the tasks seen so far and over seeds, after each task."""
    rows: list[list[str | float]] = [["benchmark", "method", "series", "task", "accuracy"]]
    for results in study.benchmarks:
        for method in in_order(results.methods):
            names = [results.benchmark, method, f"{results.benchmark}/{method}"]
            by_seed = results.curves(method, lambda task: fmean(task.accuracy))
            for number, scores in enumerate(zip(*by_seed, strict=True), 1):
                rows.append([*names, number, round(fmean(scores), PLACES)])
    return csv_text(rows)
