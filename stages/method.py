"""Take one method through a whole benchmark or scenario, keeping its results only."""

from lifelong.study.retraining import retraining_runs
from lifelong.study.sequence import whole_runs
from lifelong.study.workspace import Workspace
from stages import run


def main(study: str, benchmark: str, method: str) -> None:
    space = Workspace(study, benchmark)
    work = retraining_runs if space.retraining else whole_runs
    space.write_runs(method, space.run(work, space.jobs(method, [space.first])))


run(main)
