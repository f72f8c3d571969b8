"""Collected results as a summary, tables, figures and one page. Never imports torch."""

from pathlib import Path

from lifelong.files import replacing, write_json, write_text
from lifelong.report import formats
from lifelong.report.claims import ablation_table, claims_table
from lifelong.report.figures import draw_figures
from lifelong.report.page import page
from lifelong.report.results import load_study
from lifelong.report.summary import curves, summary
from lifelong.report.tables import benchmark_tables, paper_tables, provenance_table


def render(
    study: str,
    benchmarks: list[str],
    scenarios: list[str],
    root: Path,
    planned: dict[str, list[str]] | None = None,
) -> None:
    """Report on `metrics/<study>/runs/<name>.json` for the listed names; absent is "not run".

    So is a method that `planned` lists for a benchmark, and its file lacks.
    """
    metrics, plots = root / "metrics" / study, root / "plots" / study
    results = load_study(metrics / "runs", benchmarks, scenarios)
    for benchmark in results.benchmarks:
        benchmark.planned = (planned or {}).get(benchmark.benchmark, [])
    sections = {
        "The papers' tables": paper_tables(results),
        "Claims": [claims_table(results), ablation_table(results)],
        "Every benchmark": benchmark_tables(results),
        "Provenance": [provenance_table(results)],
    }
    pictures = draw_figures(results)

    write_json(metrics / "summary.json", summary(results))
    write_text(metrics / "curves.csv", curves(results))
    for tables in sections.values():
        for table in tables:
            for suffix, to_text in formats.BY_SUFFIX.items():
                write_text(metrics / "tables" / f"{table.name}.{suffix}", to_text(table))
    for picture in pictures:
        for suffix, content in (("png", picture.png), ("pdf", picture.pdf)):
            with replacing(plots / f"{picture.name}.{suffix}") as scratch:
                scratch.write_bytes(content)
    write_text(plots / "report.html", page(study, pictures, sections))
