import json

import pytest
from report.synthetic import benchmark, full_scenario, method, record, save, scoring, study_of

from lifelong.errors import InputError
from lifelong.report import summarize
from lifelong.report.study import Study


def final_run(folder, records, setting="domain", **run):
    methods = {"ewc": method([{"seed": 0, "tasks": records, **run}])}
    return study_of(folder, benchmark("mine", methods, setting)).benchmarks[0].runs.iloc[0]


def test_measures_come_from_the_whole_matrix(tmp_path):
    run = final_run(tmp_path, [record(row) for row in [[0.8], [0.9, 0.6], [0.5, 0.5, 0.8]]])
    assert run.accuracy == pytest.approx(0.6)
    assert run.average_incremental_accuracy == pytest.approx((0.8 + 0.75 + 0.6) / 3)
    assert run.forgetting == pytest.approx((0.4 + 0.1) / 2)
    assert run.backward_transfer == pytest.approx((-0.3 - 0.1) / 2)
    assert run.first_task_rebound == pytest.approx(-0.4)
    assert (run.state_ratio, run.bytes_kept) == (2, 12000)


@pytest.mark.parametrize(("setting", "last"), [("class", 0.8), ("task", 0.7), ("domain", 0.7)])
def test_only_the_class_setting_weights_tasks_by_their_test_images(tmp_path, setting, last):
    records = [record([1.0]), record([0.9, 0.5])]
    run = final_run(tmp_path, records, setting, test_examples=[300, 100])
    assert run.accuracy == pytest.approx(last)
    assert run.average_incremental_accuracy == pytest.approx((1 + last) / 2)


def test_one_task_has_no_forgetting(tmp_path):
    run = final_run(tmp_path, [record([0.8])])
    assert run[["forgetting", "backward_transfer", "first_task_rebound"]].isna().all()


def test_summary_and_curves_hold_what_was_listed_and_run(tmp_path):
    methods = {"ewc": scoring(0.8, 0.9, params=1500) | {"fingerprint": "ignored"}}
    scenario = full_scenario("split", 1)
    scenario["methods"] = {"base": scenario["methods"]["base"]}
    scenario["methods"]["base"]["runs"][0] |= {"old": 0.246912, "new": 0}
    files = save(tmp_path, benchmark("mine", methods, not_run=["rec"]), scenario)
    summarize([*files, tmp_path / "absent.json"], tmp_path / "out")
    assert json.loads((tmp_path / "out/summary.json").read_text()) == {
        "mine": {
            "ewc": {
                "setting": "domain-incremental", "accuracy": 0.85, "accuracy_std": 0.0707,
                "seeds": 2, "params_first": 1000, "params_last": 1500,
                "average_incremental_accuracy": 0.925, "forgetting": 0.15,
            }
        },
        "split": {
            "base": {
                "setting": "class-incremental", "accuracy": 0.1235, "accuracy_std": 0,
                "seeds": 1, "params_first": 1000, "params_last": 1000,
            }
        },
    }  # fmt: skip
    assert (tmp_path / "out/curves.csv").read_text().splitlines() == [
        "benchmark,setting,method,task,accuracy",
        "mine,domain-incremental,ewc,1,1",
        "mine,domain-incremental,ewc,2,0.85",
        "split,class-incremental,base,2,0.1235",
    ]


GOOD = json.dumps(benchmark("mine", {"ewc": scoring(0.5)}))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOOD[:80], "Invalid JSON"),
        (GOOD.replace("0.5", "50"), "less than or equal to 1"),
        (GOOD.replace("0.5", "NaN"), "accuracy"),
        (GOOD.replace("0.5, 0.5", "0.5"), "must hold t accuracies"),
        (GOOD.replace('"tasks": 2', '"tasks": 3'), "each of the 3 tasks"),
        (GOOD.replace("mine", "yours"), "results of 'yours'"),
        (GOOD.replace('"setting"', '"shared_head"'), "setting: Field required"),
        (GOOD.replace('"seed": 0', '"seed": 0, "test_examples": [5]'), "one count for each"),
    ],
    ids=["cut", "percent", "nan", "short row", "missing task", "renamed", "no setting", "counts"],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, cause):
    (tmp_path / "mine.json").write_text(text)
    with pytest.raises(InputError, match=f"mine.json.*{cause}"):
        Study.read([tmp_path / "mine.json"])


def test_a_byte_order_mark_changes_nothing(tmp_path):
    (tmp_path / "mine.json").write_text(GOOD, encoding="utf-8-sig")
    assert Study.read([tmp_path / "mine.json"]).benchmarks[0].by_seed("ewc", "accuracy") == {0: 0.5}


def test_two_files_cannot_share_a_name(tmp_path):
    with pytest.raises(InputError, match="same name"):
        Study.read([tmp_path / "a/mine.json", tmp_path / "b/mine.json"])
