"""Draw a study's tables, figures and page from what has been collected."""

from pathlib import Path

from lifelong.report import render
from lifelong.study.lists import load_lists
from stages import run


def main(study: str) -> None:
    lists = load_lists(study)
    planned = {
        name: [*lists.group(name).methods, *lists.group(name).chains, *lists.variants_of(name)]
        for name in lists.benchmarks
    }
    render(study, list(planned), lists.retraining.benchmarks, Path(), planned)


run(main)
