"""Timed benchmarks whose seeds are class orders, and whose ceiling trains once."""

import json

import pytest
from matplotlib.figure import Figure
from report.synthetic import benchmark, csv_rows, method, record, scoring, study_of

from lifelong.errors import InputError
from lifelong.report.figures import draw_figures
from lifelong.report.findings import ablation_table, against_refit_table, judge_claims
from lifelong.report.overview import winners_table
from lifelong.report.summary import write_summary
from lifelong.report.tables import benchmark_tables

ORDERS = {"setup": {"data": {"class_order": "by_seed"}}}
CHOICE = {"actions": [], "architecture": "vit", "regularized": 0.5, "teacher": 1, "student": 1}


def timed(*accuracies, **last_record):
    runs = scoring(*accuracies, seconds=60, **last_record)
    for run in runs["runs"]:
        run["tasks"][0]["seconds"] = 30
    return runs


def once(accuracy):
    last = record([accuracy] * 2, seconds=600, head="statistics", kept_examples=60)
    last |= {"params": 900, "peak_params": 900}
    return method([{"seed": 0, "tasks": [None, last]}], head="best", once=True)


METHODS = {
    "rec-plus": timed(0.78, 0.6, 0.6, trained=True, choice=CHOICE),
    "er": timed(0.5, kept_examples=500, state_bytes=2_500_000),
    "refit": timed(0.7),
    "ranpac": timed(0.75, 0.5, 0.5),
    "joint": once(0.8),
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return study_of(
        tmp_path_factory.mktemp("runs"),
        benchmark("vit", METHODS, "class", not_run=["derpp"]) | ORDERS,
        benchmark("check", {"refit": timed(0.9), "rec-plus": timed(0.895, trained=False)}, "class"),
    )


def tables(study):
    return {table.name: table for table in benchmark_tables(study)}


def test_the_cost_table_compares_on_the_shared_order(study):
    found = tables(study)
    assert not [name for name in found if name.startswith("size-")]
    rows = {cells[0]: "|".join(cells[1:]) for cells in found["cost-vit"].text.to_numpy()}
    assert rows["rec-plus"] == (
        "trained|no|3|66.0 ± 10.4|78.0|83.0 ± 5.2|34.0 ± 10.4|80|0|0.0|1,000|1.50|1.0"
    )
    assert rows["er"] == "trained|no|1|50.0|50.0|75.0|50.0|−200|500|2.5|1,000|1.50|"
    assert rows["joint"] == "statistics|no|1|80.0|80.0|n/a|n/a|100|60|0.0|900|10.00|"


@pytest.mark.parametrize("ceiling", [0.6, 0.7])
def test_no_gap_is_closed_unless_joint_is_above_refit(tmp_path, ceiling):
    study = study_of(tmp_path, benchmark("vit", METHODS | {"joint": once(ceiling)}))
    assert "Gap closed %" not in tables(study)["cost-vit"].text


def test_a_run_that_is_timed_in_part_has_no_time(tmp_path):
    study = study_of(tmp_path, benchmark("vit", {"sn": scoring(0.5, seconds=60)}))
    assert "size-vit" in tables(study)


def test_only_class_orders_are_ranked_on_shared_seeds(study, tmp_path):
    assert study.benchmarks[0].rivals() == ["ranpac", "refit"]
    won = csv_rows(winners_table(study))[0]
    keys = ("Best", "Accuracy %, shared order", "Runner-up")
    assert [won[key] for key in keys] == ["rec-plus", "78", "ranpac 75.0"]
    assert study_of(tmp_path, benchmark("vit", METHODS)).benchmarks[0].ranking()[0] == "refit"


def test_the_summary_has_no_time_and_no_history_of_one_training(study, tmp_path):
    write_summary(study, tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["vit"]["joint"] == {
        "setting": "class-incremental", "accuracy": 0.8, "accuracy_std": 0, "seeds": 1,
        "params_first": 900, "params_last": 900,
    }  # fmt: skip
    assert study.benchmarks[0].by_seed("joint", "first_task_rebound") == {}


@pytest.mark.parametrize("kept", [(), (1, 2), (1, 3), (2, 3)])
def test_other_missing_records_are_refused(tmp_path, kept):
    tasks = [record([0.5] * task) if task in kept else None for task in (1, 2, 3)]
    with pytest.raises(InputError, match="after the last alone"):
        study_of(tmp_path, benchmark("vit", {"joint": method([{"seed": 0, "tasks": tasks}])}))


def test_one_table_sets_rec_plus_against_refit_on_shared_seeds(study):
    assert against_refit_table(study).text.drop(columns="Setting").to_numpy().tolist() == [
        ["vit", "70.00", "78.00", "+8.00", "1", "2", "1.0"],
        ["check", "90.00", "89.50", "−0.50", "1", "2", "0.0"],
    ]


def test_rec_plus_meets_the_replay_methods_that_are_listed(study):
    claims = judge_claims(study)
    (row,) = claims[claims.Claim.str.contains("replay")].to_dict("records")
    assert (row["Claim"], row["lead"]) == ("rec-plus beats replay (er and derpp)", 28)
    assert row["Remark"] == "2 comparisons: 1 on one seed, 1 not run"


def test_a_chain_with_no_search_is_not_said_to_choose(study):
    table = tables(study)["choices-vit"]
    assert table.title.startswith("The chain's steps")
    assert "Teacher %" in table.text
    assert "Expansion" not in table.text


@pytest.mark.parametrize(
    ("search", "words"), [("none", ""), ("controller", ", with REC's controller search")]
)
def test_the_ablations_say_whether_rec_plus_searched(tmp_path, search, words):
    methods = {name: scoring(0.5) for name in ("random-search", "with-search")}
    methods["rec-plus"] = scoring(0.5) | {"settings": {"expand": {"search": search}}}
    assert list(ablation_table(study_of(tmp_path, benchmark("mine", methods))).text.Change) == [
        f"the whole chain{words}",
        "with REC's controller search",
        "with a random search",
    ]


def test_figures_show_cost_and_one_training_and_leave_out_the_checks(study, monkeypatch):
    saved = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: saved.append(figure.axes))
    panels = dict(zip([picture.name for picture in draw_figures(study)], saved, strict=True))
    assert list(panels) == ["figure-4", "figure-5", "accuracy-against-cost", "heat-maps-vit"]

    time, size = panels["accuracy-against-cost"]
    assert time.get_xscale() == size.get_xscale() == "log"
    assert time.lines[0].get_xydata().tolist() == [[1.5, 78]]
    rings = [ring.get_offsets().tolist() for ring in size.collections]
    assert rings == [[[2_504_000, 50]], [[11_600, 80]]]

    (curves,) = panels["figure-4"]
    assert list(curves.get_xticks()) == [1, 2]
    assert list(curves.lines[-1].get_ydata()) == [80, 80]
    tiles = panels["heat-maps-vit"][0].images[0].get_array()
    assert tiles[1:3, 12:14].tolist() == [[None, None], [80, 80]]
