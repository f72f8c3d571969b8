"""Take one method through a whole benchmark or scenario, keeping its results and last model."""

from lifelong import checkpoint
from lifelong.files import write_json
from lifelong.study.jobs import own_process, run_stage
from lifelong.study.sequence import whole_runs
from lifelong.study.workspace import Workspace


def main(benchmark: str, method: str) -> None:
    own_process()
    space = Workspace(benchmark)
    results = run_stage(space, method, whole_runs)
    models = {seed: model for seed, (model, _) in results.items()}
    checkpoint.save(space.model(method), *checkpoint.by_seed(models))
    runs = [run for _, run in results.values()]
    write_json(space.result(method), {"inputs": space.inputs(method), "runs": runs}, indent=None)
