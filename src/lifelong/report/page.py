"""The whole report: every table and figure as files, and on one page that loads nothing else."""

from base64 import b64encode
from pathlib import Path

from lifelong.files import replacing, write_text
from lifelong.report import formats
from lifelong.report.figures import draw_figures
from lifelong.report.findings import ablation_table, against_refit_table, claims_table, judge_claims
from lifelong.report.overview import what_reproduced, winners_table
from lifelong.report.provenance import provenance_table
from lifelong.report.results import OPTIONAL, filled
from lifelong.report.study import Study
from lifelong.report.tables import benchmark_tables, paper_tables


def _with_rows(*tables: formats.Table) -> list[formats.Table]:
    return [table for table in tables if len(table.frame)]


def write_report(title: str, study: Study, metrics: Path, plots: Path) -> None:
    claims, winners = judge_claims(study), _with_rows(winners_table(study))
    sections = {
        "The papers' tables": _with_rows(*paper_tables(study)),
        "Claims": _with_rows(
            claims_table(study, claims), ablation_table(study), against_refit_table(study)
        ),
        "Every benchmark": _with_rows(*benchmark_tables(study)),
        "Provenance": _with_rows(provenance_table(study)),
    }
    pictures = draw_figures(study)
    page = formats.TEMPLATES.get_template("report.html").render(
        title=title,
        winners=winners[0] if winners else None,
        not_run=study.not_run,
        reproduced=what_reproduced(claims),
        pictures=pictures,
        base64=b64encode,
        zip=zip,
        sections={heading: tables for heading, tables in sections.items() if tables},
    )

    results = study.results.drop(columns=list({*OPTIONAL} - {*filled(study.results, OPTIONAL)}))
    write_text(metrics / "results.csv", formats.csv_text(results, places=6))
    for table in sum(sections.values(), winners):
        for suffix, to_text in formats.BY_SUFFIX.items():
            write_text(metrics / "tables" / f"{table.name}.{suffix}", to_text(table))
    for picture in pictures:
        for suffix, content in (("png", picture.png), ("pdf", picture.pdf)):
            with replacing(plots / f"{picture.name}.{suffix}") as scratch:
                scratch.write_bytes(content)
    write_text(plots / "report.html", page)
