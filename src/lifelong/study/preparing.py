"""A benchmark's splits, from wherever params.yaml says that its data lies."""

import os
from importlib import import_module
from pathlib import Path

from lifelong.data import scenario, splits
from lifelong.data.benchmark import Benchmark, Splits
from lifelong.data.lazy import CPU
from lifelong.data.settings import Change
from lifelong.study.setups import FROZEN_INPUTS
from lifelong.study.workspace import Workspace


def prepare(space: Workspace) -> Splits:
    # `dvc exp run --temp` works in a copy without git-ignored files; DVC_ROOT is the original.
    home, data = Path(os.environ.get("DVC_ROOT", "")), space.setup.data
    raw = home / (space.lists.root or "") / "data/raw"
    named = (space.params.sources or {}).get(data.source)
    local = home / named.expanduser() if named else None
    if isinstance(data, Change):
        prepared = scenario.prepare(data, raw, local)
    else:
        space.splits.parent.mkdir(parents=True, exist_ok=True)
        local = space.lists.images if data.source == "folders" else local
        prepared = splits.prepare(data, raw, local, space.splits.parent)
    for seed in space.setup.seeds:
        Benchmark(prepared, CPU, seed).check()
    if network := getattr(data, "features", None):  # by name: only such a study depends on networks
        return import_module(FROZEN_INPUTS).as_features(prepared, network)
    return prepared
