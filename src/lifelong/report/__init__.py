"""Collected results as a summary, tables, figures and one page. Never imports torch.

Each of `files` holds one benchmark's or scenario's results and is named `<benchmark>.json`. One
that is missing was not run. The imports wait until they are needed, as every stage pays for them.
"""

from collections.abc import Sequence
from pathlib import Path


def summarize(files: Sequence[Path], metrics: Path) -> None:
    """Write summary.json and curves.csv, the two files that DVC compares across commits."""
    from lifelong.report.study import Study
    from lifelong.report.summary import write_summary

    write_summary(Study.read(files), metrics)


def render(title: str, files: Sequence[Path], metrics: Path, plots: Path) -> None:
    """Write the summary, results.csv and tables to `metrics`, figures and the page to `plots`."""
    from lifelong.report.page import write_report
    from lifelong.report.study import Study
    from lifelong.report.summary import write_summary

    study = Study.read(files)
    write_report(title, study, metrics, plots)
    write_summary(study, metrics)
