"""One step of a REC chain on one task, with a checkpoint and metrics."""

from functools import partial

from lifelong import checkpoint
from lifelong.files import write_json
from lifelong.study.chain_steps import StepName, take_step
from lifelong.study.jobs import own_process, run_stage
from lifelong.study.params import STEPS
from lifelong.study.workspace import Workspace


def main(benchmark: str, chain: str, step: StepName, number: str) -> None:
    own_process()
    space, task, starts = Workspace(benchmark), int(number), []
    if step != "consolidate":
        earlier = [space.step_file(chain, task, name) for name in STEPS[: STEPS.index(step)]]
        starts = [space.step_file(chain, task - 1, "compress"), *earlier]
    results = run_stage(space, chain, partial(take_step, step, task), starts)
    tensors, description = checkpoint.by_seed({seed: own for seed, (own, _) in results.items()})
    checkpoint.save(space.step_file(chain, task, step), tensors, description)
    metrics = {str(seed): own for seed, (_, own) in results.items()}
    ends_task = step in ("consolidate", "compress")  # only these watch all of the chain's settings
    inputs = {"inputs": space.inputs(chain)} if ends_task else {}
    write_json(space.step_file(chain, task, step, "json"), inputs | metrics)
    if task == space.setup.data.count and ends_task:
        model = {n: t for n, t in tensors.items() if n.split("/")[1] in ("model", "statistics")}
        plain = {seed: own | {"kept": []} for seed, own in description.items()}
        checkpoint.save(space.model(chain), model, plain)
