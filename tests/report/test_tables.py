from report.synthetic import benchmark, full_scenario, scoring

from lifelong.report.formats import to_markdown
from lifelong.report.results import Benchmark, Scenario, Study
from lifelong.report.tables import benchmark_tables, paper_tables, provenance_table


def tables(methods, name="mnist-permutation", **options):
    scenario = Scenario(**full_scenario("split-cifar10", 1))
    study = Study([Benchmark(**benchmark(name, methods, **options))], [scenario])
    every = [*paper_tables(study), *benchmark_tables(study), provenance_table(study)]
    return {table.name: table for table in every}


def row(table, first):
    (cells,) = (cells for cells in table.rows if cells[0] == first)
    return dict(zip(table.header, map(str, cells), strict=True))


def test_ticks_follow_the_runs_and_not_the_name():
    methods = {
        "ewc": scoring(0.5, params=2000, peak_params=2000, kept_examples=1),
        "den": scoring(0.5),
        "rec": scoring(0.5, peak_params=2000, children=4),
    }
    ticks = {cells[0]: cells[1:5] for cells in tables(methods)["table-1"].rows}
    assert ticks["ewc"] == ["no", "no", "✓", "no"]
    assert ticks["den"] == ["✓", "✓", "no", "no"]
    assert ticks["rec"] == ["✓"] * 4
    assert ticks["gem"] == ["not run"] * 4


def test_ours_stand_beside_the_quoted_figures():
    found = tables({"mwc": scoring(0.8, 0.9), "sn": scoring(0.5)})
    table, quoted = found["table-2"], "Paper, quoted: accuracy %"
    assert [row(table, "mwc")[key] for key in ("Accuracy %", quoted)] == ["85.0 ± 7.1", "93.8"]
    assert [row(table, "rec")[key] for key in ("Accuracy %", quoted)] == ["not run", "95.7"]
    assert row(table, "sn")["Accuracy %"] == "50.0"
    assert row(found["table-4"], "mwc")[quoted] == "94.0"
    assert "protocol probably differs" in to_markdown(table)
    assert row(found["table-iv"], "mas")["Paper, quoted: Total %"] == "52.30"
    assert "57.93" in to_markdown(found["table-iv"])


def test_a_stand_in_is_not_passed_off_as_the_papers():
    found = tables({"ewc": scoring(0.5)}, "mine")
    assert found["table-2"].title.endswith("on mine, not the paper's mnist-permutation")
    assert "quoted" not in to_markdown(found["table-2"])
    assert found["table-3"].title.endswith("cifar100 (not run)")


def test_a_shortened_run_says_so():
    found = tables({"ewc": scoring(0.5)}, shortened="3 epochs, not 50")
    for name in ("table-2", "table-4", "size-mnist-permutation", "provenance"):
        assert "3 epochs, not 50" in to_markdown(found[name])
    assert row(found["table-2"], "ewc")["Shortened"] == "yes"


def test_accuracy_is_filed_under_its_scenario():
    told = scoring(0.9, accuracy_task_unknown=[0.2, 0.4]) | {"told_task": True}
    table = tables({"told": told, "blind": scoring(0.5)})["size-mnist-permutation"]
    keys = ("Told task", "Accuracy %, task known", "Accuracy %, task unknown")
    assert [row(table, "told")[key] for key in keys] == ["yes", "90.0", "30.0"]
    assert [row(table, "blind")[key] for key in keys] == ["no", "n/a", "50.0"]


def test_choices_and_own_epochs_are_listed():
    choice = {"actions": [], "architecture": "4-2", "regularized": 0.5, "teacher": 1, "student": 0}
    rec = scoring(0.5, choice=choice) | {"settings": {"compress": {"epochs": 4, "rate": 1}}}
    found = tables({"rec": rec})
    chosen = row(found["choices-mnist-permutation"], "rec")
    assert [chosen[key] for key in ("Task", "Expansion", "Architecture")] == ["2", "none", "4-2"]
    made = row(found["provenance"], "mnist-permutation")
    assert (made["Methods' own epochs"], made["Hardware"]) == ("compress.epochs 4", "Test CPU")


def test_uneven_seeds_are_plain():
    found = tables({"sn": scoring(0.5), "ewc": scoring(0.5, 0.6, 0.7)})
    assert [row(found["table-2"], name)["Seeds"] for name in ("sn", "ewc")] == ["1", "3"]
    assert "Seeds on mnist-permutation: 3; 1 for sn." in found["table-1"].notes
    assert row(found["provenance"], "split-cifar10")["Seeds"] == "1"
