"""Cut a data set into a benchmark's tasks, or a scenario's old and new examples."""

from lifelong import checkpoint
from lifelong.study.workspace import Workspace
from stages import run


def main(study: str, benchmark: str) -> None:
    space = Workspace(study, benchmark)
    checkpoint.save(space.splits, *space.prepare())


run(main)
