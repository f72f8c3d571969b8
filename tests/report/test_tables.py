import pytest
from report.synthetic import benchmark, csv_rows, full_scenario, scoring, study_of

from lifelong.report.formats import to_markdown
from lifelong.report.overview import winners_table
from lifelong.report.provenance import provenance_table
from lifelong.report.tables import benchmark_tables, paper_tables


@pytest.fixture
def tables(tmp_path):
    def by_name(methods, name="mnist-permutation", **options):
        files = benchmark(name, methods, **options), full_scenario("split-cifar10", 1)
        study = study_of(tmp_path, *files)
        every = [*paper_tables(study), *benchmark_tables(study)]
        return {t.name: t for t in (*every, provenance_table(study), winners_table(study))}

    return by_name


def row(table, first):
    (cells,) = (cells for _, cells in table.text.iterrows() if cells.iloc[0] == first)
    return cells


def test_ticks_follow_the_runs_and_not_the_name(tables):
    methods = {
        "ewc": scoring(0.5, params=2000, peak_params=2000, kept_examples=1),
        "den": scoring(0.5),
        "rec": scoring(0.5, peak_params=2000, children=4),
    }
    table = tables(methods, not_run=["gem"])["table-1"]
    ticks = {cells[0]: list(cells[1:5]) for cells in table.text.to_numpy()}
    assert ticks["ewc"] == ["no", "no", "✓", "no"]
    assert ticks["den"] == ["✓", "✓", "no", "no"]
    assert ticks["rec"] == ["✓"] * 4
    assert ticks["gem"] == ["not run"] * 4


def test_ours_stand_beside_the_quoted_figures(tables):
    found = tables({"mwc": scoring(0.8, 0.9), "sn": scoring(0.5)}, not_run=["rec"])
    table, quoted = found["table-2"], "Paper, quoted: accuracy %"
    assert [row(table, "mwc")[key] for key in ("Accuracy %", quoted)] == ["85.0 ± 7.1", "93.8"]
    assert [row(table, "rec")[key] for key in ("Accuracy %", quoted)] == ["not run", "95.7"]
    assert row(table, "sn")["Accuracy %"] == "50.0"
    assert row(found["table-4"], "mwc")[quoted] == "94.0"
    assert "protocol probably differs" in to_markdown(table)
    assert row(found["table-iv"], "mas")["Paper, quoted: Total %"] == "52.30"
    assert "57.93" in to_markdown(found["table-iv"])


def test_a_stand_in_is_not_passed_off_as_the_papers(tables):
    found = tables({"rec": scoring(0.5)}, "sample-permutation")
    assert found["table-2"].title == (
        "In the form of Table 2. Size and accuracy on sample-permutation, domain-incremental, "
        "not the paper's mnist-permutation"
    )
    assert "quoted" not in to_markdown(found["table-2"])
    assert "table-3" not in found


def test_a_shortened_run_says_so(tables):
    found = tables({"ewc": scoring(0.5)}, shortened="3 epochs, not 50")
    for name in ("table-2", "table-4", "size-mnist-permutation", "provenance"):
        assert "3 epochs, not 50" in to_markdown(found[name])
    assert csv_rows(found["table-2"])[0]["Shortened"] == "yes"


@pytest.mark.parametrize(("setting", "other"), [("task", "unknown"), ("class", "known")])
def test_the_other_settings_accuracy_stands_beside_the_benchmarks_own(tables, setting, other):
    methods = {"both": scoring(0.9, **{f"accuracy_task_{other}": [0.2, 0.4]}), "one": scoring(0.5)}
    table = tables(methods, "mine", setting=setting)["size-mine"]
    keys = ["Accuracy %", "Average incremental accuracy %", f"Accuracy %, task {other}"]
    assert list(row(table, "both")[keys]) == ["90.0", "95.0", "30.0"]
    assert list(row(table, "one")[keys]) == ["50.0", "75.0", "n/a"]
    assert table.title.endswith(f"mine, {setting}-incremental")
    assert csv_rows(table)[0]["Setting"] == f"{setting}-incremental"


def test_only_listed_methods_have_rows(tables):
    found = tables({"ewc": scoring(0.5)}, not_run=["mwc"])
    for name in ("table-1", "table-2", "table-4", "size-mnist-permutation"):
        assert list(found[name].text["Method"]) == ["ewc", "mwc"]


def test_the_head_is_shown_where_one_comes_from_statistics(tables):
    methods = {"sn": scoring(0.5), "refit": scoring(0.9) | {"settings": {"head": "statistics"}}}
    assert list(tables(methods, "mine")["size-mine"].text["Head"]) == ["trained", "statistics"]
    assert "Head" not in tables({"sn": scoring(0.5)}, "mine")["size-mine"].text


def test_rivals_show_their_heads_and_examples_and_only_those_with_none_are_alike(tables):
    methods = {name: scoring(0.95, kept_examples=500) for name in ("er", "derpp", "icarl")}
    methods |= {"si": scoring(0.2), "slca": scoring(0.7), "ranpac": scoring(0.8)}
    found = tables(methods | {"rec-plus": scoring(0.9)})
    shown = found["size-mnist-permutation"].text[["Method", "Head", "Examples kept"]]
    assert shown.to_numpy().tolist() == [
        ["rec-plus", "trained", "0"],
        ["si", "trained", "0"],
        ["er", "trained", "500"],
        ["derpp", "trained", "500"],
        ["icarl", "nearest mean", "500"],
        ["ranpac", "ridge", "0"],
        ["slca", "aligned", "0"],
    ]
    assert list(found["table-1"].text["No old examples"]) == [*"✓✓", *["no"] * 3, *"✓✓"]
    assert "does not grow is ranpac." in to_markdown(found["table-2"])
    assert "Examples kept" not in tables({"sn": scoring(0.5)}, "mine")["size-mine"].text


FIELD = {
    "joint": scoring(0.99, 0.99),
    "pgn": scoring(0.98, 0.98) | {"told_task": True},
    "gem": scoring(0.97, 0.971, kept_examples=5),
    "net2net": scoring(0.96, 0.96, params=2000),
    "rec-plus": scoring(0.9, 0.9),
    "no-expansion": scoring(0.995, 0.995),
    "lwf": scoring(0.8, 0.8),
    "rewc": scoring(0.7, 0.7),
}


def test_rec_plus_is_shown_with_its_strongest_rival_under_the_same_rules(tables):
    assert list(tables(FIELD)["table-2"].text["Method"]) == ["net2net", "lwf", "rec-plus"]


@pytest.mark.parametrize(
    ("setting", "best", "second"), [("class", "gem", "net2net 96.0"), ("task", "pgn", "gem 97.0")]
)
def test_neither_the_ceiling_nor_a_helped_method_wins(tables, setting, best, second):
    won = row(tables(FIELD, "mine", setting=setting)["winners"], "mine")
    assert list(won[["Best", "Runner-up", "Ceiling"]]) == [best, second, "joint 99.0"]
    assert won["Lead is clear"] == "yes"


def test_choices_and_own_epochs_are_listed(tables):
    choice = {"actions": [], "architecture": "4-2", "regularized": 0.5, "teacher": 1, "student": 0}
    rec = scoring(0.5, choice=choice, children=4) | {
        "settings": {"compress": {"epochs": 4, "rate": 1}}
    }
    found = tables({"rec": rec})
    chosen = row(found["choices-mnist-permutation"], "rec")
    assert [chosen[key] for key in ("Task", "Expansion", "Architecture")] == ["2", "none", "4-2"]
    made = row(found["provenance"], "mnist-permutation")
    assert (made["Methods' own epochs"], made["Hardware"]) == ("compress.epochs 4", "Test CPU")


def test_uneven_seeds_are_plain(tables):
    found = tables({"sn": scoring(0.5), "ewc": scoring(0.5, 0.6, 0.7)})
    assert [row(found["table-2"], name)["Seeds"] for name in ("sn", "ewc")] == ["1", "3"]
    assert "Seeds on mnist-permutation: 3; 1 for sn." in found["table-1"].notes
    assert row(found["provenance"], "split-cifar10")["Seeds"] == "1"
