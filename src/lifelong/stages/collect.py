"""Gather a benchmark's results into one file, which is kept in git."""

from lifelong.files import write_json
from lifelong.study.collect import collect
from lifelong.study.workspace import Workspace


def main(benchmark: str) -> None:
    space = Workspace(benchmark)
    write_json(space.collected, collect(space), indent=None)
