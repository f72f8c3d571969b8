import csv
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from report.synthetic import LIFELONG, benchmark, full_benchmark, full_scenario, save, scoring

import lifelong
from lifelong.report import render

OWN = "=<script>$x_{$"  # bad HTML, bad mathtext and a formula
BENCHMARKS = ["sample-permutation", "sample-classes", OWN]


def save_quick(root):
    return save(
        root / "runs",
        full_benchmark(BENCHMARKS[0], 3, 2, "domain", [*LIFELONG, OWN]),
        full_benchmark(BENCHMARKS[1], 3, 2, "task", ["ewc", "rec", "rec-plus"]),
        full_benchmark(OWN, 3, 2, "class", ["sn", "refit"]),
        full_scenario("sample-split", 2),
    )


def written(root):
    paths = [path for folder in ("metrics", "plots") for path in (root / folder).rglob("*.*")]
    return {path.name: path.read_bytes() for path in paths}


def rendered(root, runs):
    render(OWN, runs, root / "metrics", root / "plots")
    return written(root)


def run_python(script, *arguments):
    source = str(Path(lifelong.__file__).parents[1])
    changes = {"PYTHONPATH": source, "PYTHONHASHSEED": "1", "SOURCE_DATE_EPOCH": "0"}
    start = "import sys, pathlib, lifelong.report; root, *runs = map(pathlib.Path, sys.argv[1:])\n"
    command = [sys.executable, "-c", start + script, *arguments]
    subprocess.run(command, env=os.environ | changes, check=True)


def names(tables, figures):
    return {"summary.json", "curves.csv", "results.csv", "report.html"} | {
        f"{name}.{suffix}"
        for group, suffixes in ((tables, ("md", "csv", "tex")), (figures, ("png", "pdf")))
        for name in group
        for suffix in suffixes
    }


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root = tmp_path_factory.mktemp("quick")
    return rendered(root, save_quick(root))


def test_exactly_these_files_are_written(files):
    tables = [f"table-{number}" for number in (1, 2, 3, 4, "iii")]
    tables += ["winners", "claims", "ablation", "provenance"]
    tables += [f"size-{name}" for name in BENCHMARKS] + [f"choices-{n}" for n in BENCHMARKS[:2]]
    figures = ["figure-4", "figure-5", "figure-6", "accuracy-against-size", "architectures"]
    figures += ["retraining", *(f"heat-maps-{name}" for name in BENCHMARKS)]
    assert set(files) == names(tables, figures)


def test_the_stand_ins_fill_the_papers_tables(files):
    for number in (1, 2, 3, 4, "iii"):
        text = files[f"table-{number}.md"].decode()
        assert text.startswith("### In the form of Table")
        assert "not run" not in text
        assert "quoted" not in text


def test_every_table_says_its_setting(files):
    for name, content in files.items():
        if name.endswith((".md", ".csv", ".tex")):
            assert re.search(rb"(task|domain|class)-incremental", content), name


def test_the_page_opens_with_the_summary_is_small_and_loads_nothing(files):
    page = files["report.html"].decode()
    assert page.index("What won") < page.index("What reproduced") < page.index("<img")
    assert len(page) < 2_000_000
    assert (page.count("<img"), page.count("<table")) == (9, 14)
    assert set(re.findall(r'(?:src|href)="(#|\w+)', page)) == {"#", "data"}


def test_the_page_opens_no_tag_of_a_users(files):
    page = files["report.html"].decode()
    assert "<script" not in page
    assert ">=&lt;script&gt;$x_{$</td>" in page


def test_no_csv_cell_starts_a_formula(files):
    text = b"".join(content for name, content in files.items() if name.endswith(".csv")).decode()
    assert f"'{OWN}" in text
    assert not re.search(r'(^|,)"?=', text, re.MULTILINE)


def test_another_process_gives_the_same_bytes_without_torch(files, tmp_path):
    script = (
        f"lifelong.report.render({OWN!r}, runs, root / 'metrics', root / 'plots')\n"
        "assert 'torch' not in sys.modules"
    )
    run_python(script, tmp_path, *save_quick(tmp_path))
    assert [name for name, content in written(tmp_path).items() if content != files[name]] == []


def test_summarizing_gives_the_same_two_files_without_the_heavy_imports(files, tmp_path):
    script = (
        "assert 'pandas' not in sys.modules\n"
        "lifelong.report.summarize(runs, root / 'metrics')\n"
        "assert not {'torch', 'matplotlib', 'scipy'} & sys.modules.keys()"
    )
    run_python(script, tmp_path, *save_quick(tmp_path))
    assert written(tmp_path) == {name: files[name] for name in ("summary.json", "curves.csv")}


def test_a_users_study_gets_a_short_report_and_keeps_its_matplotlib_settings(tmp_path):
    runs = save(tmp_path, benchmark("mine", {"sn": scoring(0.5), "refit": scoring(0.9)}, "class"))
    with matplotlib.rc_context({"font.size": 31}):
        before = matplotlib.rcParams.copy()
        files = rendered(tmp_path, runs)
        assert dict.items(matplotlib.rcParams) == dict.items(before)
    figures = ["figure-4", "figure-5", "accuracy-against-size", "heat-maps-mine"]
    assert set(files) == names(["winners", "size-mine", "provenance"], figures)
    text = re.sub(r'src="[^"]*"', "", files["report.html"].decode())
    assert not re.search("paper|not run|claim|Figure 4", text, re.IGNORECASE)

    *_, last = rows = list(csv.DictReader(io.StringIO(files["results.csv"].decode())))
    keys = ("setting", "method", "seed", "task", "classes", "accuracy", "forgetting", "params")
    assert ",".join(last[key] for key in keys) == "class-incremental,refit,0,2,20,0.9,0.1,1000"
    assert len(rows) == 4


@pytest.mark.parametrize("has_file", [True, False])
def test_a_study_with_no_results_says_not_run(tmp_path, has_file):
    if has_file:
        save(tmp_path, benchmark("cifar100", {"rec": scoring(0.5)}, "task") | {"methods": {}})
    files = rendered(tmp_path, [tmp_path / "cifar100.json"])
    assert json.loads(files["summary.json"]) == {}
    assert b"Not run: cifar100." in files["report.html"]
    assert (
        "rec," + "not run," * 7 + "4M → 4M,59.7" in files.get("table-3.csv", b"").decode()
    ) == has_file
