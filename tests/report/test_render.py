import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from report.synthetic import LIFELONG, full_benchmark, full_scenario, save

import lifelong
from lifelong.report import papers, render
from lifelong.report.style import LOOKS, look

OWN = "=<script>$x_{$"  # bad HTML, bad mathtext and a formula
ARGUMENTS = ("study", ["sample-permutation", OWN], ["sample-split"])


def save_quick(root):
    shared = full_benchmark("sample-permutation", 3, 2, True, [*LIFELONG, OWN])
    save(root, shared, full_benchmark(OWN, 3, 2, False), full_scenario("sample-split", 2))


def contents(root):
    return {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root = tmp_path_factory.mktemp("quick")
    save_quick(root)
    render(*ARGUMENTS, root)
    return contents(root)


def test_exactly_these_files_are_written(files):
    tables = [f"table-{number}" for number in (1, 2, 3, 4, "i", "ii", "iii", "iv")]
    tables += ["claims", "ablation", "provenance", "retraining-sample-split"]
    tables += [f"{kind}-{name}" for kind in ("size", "choices") for name in ARGUMENTS[1]]
    figures = ["figure-4", "figure-5", "figure-6", "accuracy-against-size", "architectures"]
    figures += ["retraining", *(f"heat-maps-{name}" for name in ARGUMENTS[1])]
    assert {name for name in files if "/runs/" not in name} == {
        "metrics/study/summary.json",
        "metrics/study/curves.csv",
        "plots/study/report.html",
        *(f"metrics/study/tables/{t}.{suffix}" for t in tables for suffix in ("md", "csv", "tex")),
        *(f"plots/study/{figure}.{suffix}" for figure in figures for suffix in ("png", "pdf")),
    }


def test_a_studys_own_benchmarks_fill_every_kind_of_table(files):
    for name in ("table-1", "table-2", "table-3", "table-4", "table-iii", "ablation"):
        text = files[f"metrics/study/tables/{name}.md"].decode()
        assert "not run" not in text
        assert "quoted" not in text


def test_the_page_is_small_and_loads_nothing(files):
    page = files["plots/study/report.html"].decode()
    assert len(page) < 2_000_000
    assert (page.count("<img"), page.count("<table")) == (8, 16)
    assert set(re.findall(r'(?:src|href)="(#|\w+)', page)) == {"#", "data"}
    assert "<script" not in page


def test_no_csv_cell_starts_a_formula(files):
    text = b"".join(content for name, content in files.items() if name.endswith(".csv")).decode()
    assert f"'{OWN}" in text
    assert not re.search(r'(^|,)"?=', text, re.MULTILINE)


def test_another_process_gives_the_same_bytes_without_torch(files, tmp_path):
    save_quick(tmp_path)
    script = (
        "import sys, pathlib, lifelong.report\n"
        f"lifelong.report.render(*{ARGUMENTS!r}, pathlib.Path(sys.argv[1]))\n"
        "assert 'torch' not in sys.modules"
    )
    source = str(Path(lifelong.__file__).parents[1])
    changes = {"PYTHONPATH": source, "PYTHONHASHSEED": "1", "SOURCE_DATE_EPOCH": "0"}
    subprocess.run([sys.executable, "-c", script, tmp_path], env=os.environ | changes, check=True)
    assert [name for name, content in contents(tmp_path).items() if content != files[name]] == []


def test_a_study_with_no_results_says_not_run(tmp_path):
    render("paper", ["cifar100"], list(papers.SCENARIOS), tmp_path, {"cifar100": ["mine"]})
    assert "| mine | not run |" in (tmp_path / "metrics/paper/tables/size-cifar100.md").read_text()
    assert json.loads((tmp_path / "metrics/paper/summary.json").read_text()) == {}
    table = (tmp_path / "metrics/paper/tables/table-3.csv").read_text()
    assert "rec," + "not run," * 7 + "4M → 4M,59.7" in table


def test_methods_that_share_a_figure_look_different():
    for methods in ([m for m in LIFELONG if m in LOOKS], papers.RETRAINING_METHODS):
        assert len({(look(m)["color"], look(m)["marker"]) for m in methods}) == len(methods)
