"""The README's and the manual's figures, links and options agree with the repository."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SUMMARY = json.loads((ROOT / "metrics/paper/summary.json").read_text())


def rows(page, first_header):
    table = re.search(rf"^\| {first_header} \|.*?\n\n", (ROOT / page).read_text(), re.M | re.S)[0]
    header, _, *body = (
        [cell.strip(" `*") for cell in line.split("|")[1:-1]] for line in table.strip().splitlines()
    )
    return [dict(zip(header, row, strict=True)) for row in body]


def test_the_headline_results_match_the_summary():
    table = rows("README.md", "Method")
    assert len(table) >= 5
    for row in table:
        method = row.pop("Method")
        for benchmark, cell in row.items():
            result = SUMMARY[benchmark][method]
            spread = f" ± {100 * result['accuracy_std']:.1f}" * (result["seeds"] > 1)
            assert cell == f"{100 * result['accuracy']:.1f}{spread}"


def test_the_first_screen_matches_the_summary():
    benchmarks = "cifar100-vit", "gtsrb-vit", "pacs-vit", "mnist-variation", "cifar100"
    orders = map(dict.values, rows("README.md", "On `cifar100-vit`"))
    first_order = {method: first for method, _, first, _ in orders}
    for row, benchmark in zip(rows("README.md", "Test accuracy in %"), benchmarks, strict=True):
        _, ours, rival, ceiling = row.values()
        rival, name = rival.strip(")").split(" (")
        for cell, method in ((ours, "rec-plus"), (rival, name.strip("`")), (ceiling, "joint")):
            expected = 100 * SUMMARY[benchmark][method]["accuracy"]
            if benchmark == "cifar100-vit":
                expected = float(first_order[method])
            assert float(cell) == pytest.approx(expected, abs=0.051)


def test_the_timings_match_the_benchmark():
    speed = json.loads((ROOT / "metrics/speed.json").read_text())
    table = rows("docs/speed.md", "Run")
    assert len(table) >= 5
    for row in table:
        case, key = row["Key"].split(".")
        for column, section in (("2 cores", speed), ("H100", speed["cuda"])):
            seconds = section.get(case, {}).get(key)
            assert row[column] == ("" if seconds is None else f"{seconds:.1f} s")


def test_the_comparisons_match_the_benchmark():
    speed = json.loads((ROOT / "metrics/speed.json").read_text())
    table = rows("docs/speed.md", "Work")
    assert len(table) >= 5
    for row in table:
        case, *keys = re.findall(r"\w+", row["Keys"])
        ours, theirs = (speed[case][key] for key in keys)
        assert [row["Ours"], row["Theirs"]] == [f"{ours:.1f} s", f"{theirs:.1f} s"]
        assert row["Ours / theirs"] == f"{ours / theirs:.2f}"


def anchors(page):
    text = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"


def test_the_manual_names_every_option():
    source = (ROOT / "src/lifelong/commands/arguments.py").read_text()
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    options = set(re.findall(r'"(--[a-z][\w-]*)"', source)) - {"--output"}  # known as -o
    assert options - set(re.findall(r"--[\w-]+", manual)) == set()


def test_the_default_learner_s_headlines_match_its_study():
    summary = json.loads((ROOT / "studies/pretrained/frozen/metrics/summary.json").read_text())
    table = rows("README.md", "Learner")
    cells = [("wide", "folders"), ("last_layer", "folders"), ("logistic", "at_once")]
    for row, (learner, cell) in zip(table, cells, strict=True):
        sets = ("gtsrb", "cub200", "cifar100", "pacs")
        expected = [f"{summary[data][learner][cell]['accuracy']:.1f}" for data in sets]
        assert list(row.values())[1:] == expected


def test_the_adopted_network_s_figures_match_its_run():
    found = json.loads((ROOT / "metrics/adoption.json").read_text())
    runs = ["adopted", *(f"{count}_old_a_class" for count in (0, 1, 5)), "joint"]
    for row, run in zip(rows("docs/results.md", "Test accuracy in %"), runs, strict=True):
        assert (float(row["Old species"]), float(row["New species"] or 0)) == (
            *found[run].values(),
        )


def test_the_pretrained_headlines_match_their_runs():
    runs = json.loads((ROOT / "studies/pretrained/metrics/runs/cifar100-vit.json").read_text())
    table = rows("README.md", "On `cifar100-vit`")
    assert len(table) >= 5
    for method, kept, first, orders in map(dict.values, table):
        last, result = (
            runs["methods"][method]["runs"][0]["tasks"][-1],
            SUMMARY["cifar100-vit"][method],
        )
        assert int(kept.replace(",", "")) == last["kept_examples"]
        assert float(first) == pytest.approx(10 * sum(last["accuracy"]), abs=0.051)
        spread = f"{100 * result['accuracy']:.1f} ± {100 * result['accuracy_std']:.1f}"
        assert orders == (spread if result["seeds"] == 3 else "")
