"""One step of a REC chain on one task, with a checkpoint and metrics."""

from functools import partial

from lifelong.files import write_json
from lifelong.study.chain_steps import StepName, take_step
from lifelong.study.workspace import Workspace
from stages import run

STEPS = ["regularize", "expand", "compress"]


def main(study: str, benchmark: str, chain: str, step: StepName, number: str) -> None:
    space, task = Workspace(study, benchmark), int(number)
    starts = [space.first]
    if step != "consolidate":
        earlier = [space.step_file(chain, task, name) for name in STEPS[: STEPS.index(step)]]
        starts = [space.step_file(chain, task - 1, "compress"), *earlier]
    results = space.run(partial(take_step, step, task), space.jobs(chain, starts))
    saved, metrics = zip(*results, strict=True)
    space.save(space.step_file(chain, task, step), saved)
    by_seed = dict(zip(space.setup.seeds, metrics, strict=True))
    write_json(space.step_file(chain, task, step, "json"), by_seed)


run(main)
