"""One benchmark of the study in the current folder: its params, and its stages' files."""

import hashlib
import json
from pathlib import Path

from lifelong.errors import InputError
from lifelong.study import params, pipeline
from lifelong.study.source import digest


class Workspace:
    def __init__(self, benchmark: str) -> None:
        self.params = params.load()
        self.lists, self.benchmark = self.params.run, benchmark
        pipeline.check(self.params)
        if benchmark not in self.lists.benchmarks:
            raise InputError(f"the study lists no benchmark called {benchmark!r}")
        self.setup = self.params.setup(benchmark)
        self.splits = self.lists.folder("data/splits") / f"{benchmark}.safetensors"
        self.runs = self.lists.folder("data/runs") / benchmark
        self.collected = self.lists.folder("metrics") / "runs" / f"{benchmark}.json"

    def result(self, method: str) -> Path:
        return self.runs / f"{method}.json"

    def model(self, method: str) -> Path:
        return self.runs / f"{method}.safetensors"

    def inputs(self, method: str) -> str:
        """A hash that a result carries, to tell it from one that other params left behind."""
        budget = self.setup.model_dump(include={"network", "training", "scoring"})
        settings = self.params.method(self.benchmark, method)[1].model_dump()
        seeds = self.params.seeds(self.benchmark, method)
        text = json.dumps([budget, settings, seeds, digest(self.splits)], default=str)
        return hashlib.sha256(text.encode()).hexdigest()

    def step_file(self, chain: str, task: int, step: str, suffix: str = "safetensors") -> Path:
        """A task's last step, whichever it is, leaves `learnt`."""
        name = "learnt" if step in ("consolidate", "compress") else step
        return self.runs / chain / f"task-{task}-{name}.{suffix}"
