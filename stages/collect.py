"""Gather a benchmark's results into one file, which is kept in git."""

from pathlib import Path

from lifelong.collect import collect
from lifelong.files import write_json
from lifelong.study.workspace import Workspace
from stages import run


def main(study: str, benchmark: str) -> None:
    results = collect(Workspace(study, benchmark))
    write_json(Path("metrics", study, "runs", f"{benchmark}.json"), results, indent=None)


run(main)
