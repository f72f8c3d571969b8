"""One benchmark of one study: its params, and the files that its stages pass on."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from lifelong import checkpoint, config
from lifelong.data import splits
from lifelong.errors import InputError
from lifelong.files import write_json
from lifelong.retraining import scenario
from lifelong.study.jobs import Job, Result, Saved, Work, spread


class Workspace:
    def __init__(self, study: str, benchmark: str) -> None:
        self.params, self.lists = config.load(study)
        if benchmark not in [*self.lists.benchmarks, *self.lists.retraining.benchmarks]:
            raise InputError(f"the {study} study has no benchmark called {benchmark!r}")
        self.benchmark, self.setup = benchmark, self.params.setup(benchmark)
        self.retraining = benchmark in self.params.scenarios
        self.splits = Path("data/splits", study, f"{benchmark}.safetensors")
        self.runs = Path("data/runs", study, benchmark)
        self.first = self.runs / "first.safetensors"

    def prepare(self) -> Saved:
        # `dvc exp run --temp` works in a copy without git-ignored files; DVC_ROOT is the original.
        home, data = Path(os.environ.get("DVC_ROOT", "")), self.setup.data
        named = self.params.sources.get(cast(Any, data.source))
        local = home / named.expanduser() if named else None
        if isinstance(data, scenario.Change):
            return scenario.prepare(data, home / "data/raw", local)
        tasks = len(self.lists.group(self.benchmark).steps) + 1
        local = Path(self.lists.images) if data.source == "folders" else local
        return splits.prepare(data, tasks, home / "data/raw", local)

    def jobs(self, method: str | None = None, starts: Sequence[Path] = ()) -> list[Job]:
        """One for each seed, starting from the given checkpoints; later ones take precedence."""
        learner, settings = self.params.method(self.benchmark, method) if method else (None, None)
        loaded, jobs = [checkpoint.load(path) for path in starts], []
        for seed in self.params.seeds(self.benchmark, method):
            start: Saved = ({}, {})
            for tensors, description in loaded:
                start[0].update(checkpoint.part(str(seed), tensors))
                start[1].update(description[str(seed)])
            jobs.append(Job(self.setup, seed, learner, settings, start))
        return jobs

    def run(self, work: Work[Result], jobs: Sequence[Job]) -> list[Result]:
        return spread(work, checkpoint.load(self.splits), jobs)

    def save(self, path: Path, each_seed: Sequence[Saved]) -> None:
        tensors: checkpoint.Tensors = {}
        description = {}
        for seed, saved in zip(self.setup.seeds, each_seed, strict=True):
            tensors |= checkpoint.nest(str(seed), saved[0])
            description[str(seed)] = saved[1]
        checkpoint.save(path, tensors, description)

    def result(self, method: str) -> Path:
        return self.runs / f"{method}.json"

    def step_file(self, chain: str, task: int, step: str, suffix: str = "safetensors") -> Path:
        """A task's last step, whichever it is, leaves `learnt`."""
        name = "learnt" if step in ("consolidate", "compress") else step
        return self.runs / chain / f"task-{task}-{name}.{suffix}"

    def write_runs(self, method: str, runs: Any) -> None:
        write_json(self.result(method), runs, indent=None)
