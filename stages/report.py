"""Draw a study's tables, figures and page from what has been collected."""

from pathlib import Path

from lifelong.report import render
from lifelong.study.lists import load_lists
from stages import run


def main(study: str) -> None:
    lists = load_lists(study)
    render(study, list(lists.benchmarks), lists.retraining.benchmarks, Path())


run(main)
