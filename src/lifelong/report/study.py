"""A study's results benchmark by benchmark: what was listed, what ran, and who may be compared."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Self

import pandas as pd

from lifelong.errors import InputError
from lifelong.report import papers
from lifelong.report.collected import Collected, read_collected
from lifelong.report.results import final, over_seeds, setting_name, tidy


class Benchmark:
    """One benchmark's or scenario's part of the tidy table."""

    def __init__(self, file: Collected, results: pd.DataFrame) -> None:
        self.file, self.name, self.setting = file, file.benchmark, setting_name(file)
        self.shortened = file.budget.shortened if file.budget else None
        self.rows = results[results.benchmark == self.name]
        self.runs = final(self.rows)
        self.methods = over_seeds(self.runs)
        self.ran = papers.in_order(file.methods)
        self.listed = papers.in_order([*file.planned, *file.methods])
        self.compared = [name for name in self.ran if name not in papers.ABLATIONS]
        self.has_orders = file.class_order == "by_seed"  # each seed is then another problem
        self.is_validation = file.split == "validation"
        self.is_timed = bool(self.methods.minutes.notna().any())
        relative = {
            "shared_accuracy": self._on_shared_orders(self.compared),
            "gap_closed": {name: self._gap_closed(name) for name in self.ran},
        }
        self.methods = self.methods.join(pd.DataFrame(relative, self.methods.index, dtype=float))

    @property
    def label(self) -> str:
        remarks = ["shortened"] * bool(self.shortened) + ["validation"] * self.is_validation
        return f"{self.name} ({', '.join(remarks)})" if remarks else self.name

    @property
    def subject(self) -> str:
        return f"{self.label}, {self.setting}"

    @property
    def is_check(self) -> bool:
        return set(self.listed) - papers.ABLATIONS.keys() == {papers.OURS, papers.FROZEN}

    def by_seed(self, method: str, measure: str) -> dict[int, float]:
        """Empty where the method was not run, or the measure does not apply."""
        scores = self.runs[measure].items()
        return {seed: score for (name, seed), score in scores if name == method and pd.notna(score)}

    def on_shared_seeds(self, methods: Iterable[str]) -> dict[str, float]:
        """Each one's mean accuracy over the seeds that all of them ran; empty if there is none."""
        scores = {method: self.by_seed(method, "accuracy") for method in methods}
        seeds = [s for s in self.rows.seed.unique() if all(s in own for own in scores.values())]
        return {method: fmean(own[s] for s in seeds) for method, own in scores.items() if seeds}

    def _on_shared_orders(self, methods: list[str]) -> dict[str, float]:
        return self.on_shared_seeds(methods) if self.has_orders else {}

    def _gap_closed(self, method: str) -> float | None:
        means = self.on_shared_seeds([method, papers.FROZEN, papers.CEILING])
        if means and (gap := round(means[papers.CEILING] - means[papers.FROZEN], 9)) > 0:
            return (means[method] - means[papers.FROZEN]) / gap
        return None

    @property
    def like_for_like(self) -> pd.Series:
        """Each method's accuracy, on the shared class orders where seeds are class orders."""
        return self.methods.shared_accuracy.fillna(self.methods.accuracy)

    def trains_once(self, method: str) -> bool:
        """Whether it was tested only after the last of several tasks."""
        return bool(self.rows.task[self.rows.method == method].min() > 1)

    def is_helped(self, method: str) -> bool:
        """Whether it is told the task in a setting where the others are not."""
        return self.file.methods[method].told_task and self.file.setting != "task"

    def ranking(self) -> list[str]:
        """The methods that can fairly win, best first."""
        fair = [m for m in self.compared if m != papers.CEILING and not self.is_helped(m)]
        scores = self._on_shared_orders(fair) or self.methods.accuracy
        return sorted(fair, key=lambda method: -scores[method])

    def rivals(self) -> list[str]:
        """Those that, like rec-plus, keep no examples and do not grow; the strongest first."""
        alike = self.methods.keeps_size & self.methods.keeps_no_examples
        return [method for method in self.ranking() if alike[method] and method != papers.OURS]

    def with_rival(self, methods: Iterable[str]) -> list[str]:
        """Those of `methods` that the study lists, and beside rec-plus its strongest rival."""
        shown = [method for method in methods if method in self.listed]
        return papers.in_order(shown + self.rivals()[:1] * (papers.OURS in shown))


@dataclass(frozen=True)
class Study:
    results: pd.DataFrame
    everything: list[Benchmark]
    missing: list[str]  # listed, but with no file

    @classmethod
    def read(cls, paths: Sequence[Path]) -> Self:
        names = [path.stem for path in paths]
        if twice := [path for path in paths if names.count(path.stem) > 1]:
            raise InputError(f"{twice[0]} and {twice[-1]} have the same name; give only one")
        files = [read_collected(path) for path in paths if path.exists()]
        results = tidy(files)
        missing = [path.stem for path in paths if not path.exists()]
        return cls(results, [Benchmark(file, results) for file in files], missing)

    @property
    def benchmarks(self) -> list[Benchmark]:
        return [each for each in self.everything if each.file.kind == "lifelong"]

    @property
    def drawn(self) -> list[Benchmark]:
        """Checks of rec-plus against refit alone get no figures, unless there is nothing else."""
        return [each for each in self.benchmarks if not each.is_check] or self.benchmarks

    @property
    def scenarios(self) -> list[Benchmark]:
        return [each for each in self.everything if each.file.kind == "retraining"]

    @property
    def not_run(self) -> list[str]:
        return [each.name for each in self.everything if not each.ran] + self.missing

    def in_place_of(self, original: str) -> Benchmark | None:
        """A paper's benchmark, or else its stand-in if the study lists the paper's method there."""
        named = {each.name: each for each in self.everything}
        stand_in = named.get(papers.STAND_INS.get(original, ""))
        method = "frostnet" if original in papers.SCENARIOS else "rec"
        return named.get(original, stand_in if stand_in and method in stand_in.listed else None)

    @property
    def follows_rec(self) -> bool:
        return any(self.in_place_of(original) for original in papers.BENCHMARKS)
