"""Deal a data set or folders into a benchmark's splits."""

from lifelong.study.preparing import prepare
from lifelong.study.workspace import Workspace


def main(benchmark: str) -> None:
    space = Workspace(benchmark)
    prepare(space).save(space.splits)
