import json

import pytest
from report.synthetic import benchmark, record, save, scoring

from lifelong.errors import InputError
from lifelong.report.results import LifelongRun, load_study
from lifelong.report.summary import curves, summary


def test_measures_come_from_the_whole_matrix():
    rows = [[0.8], [0.9, 0.7], [0.5, 0.6, 1.0]]
    run = LifelongRun(seed=0, tasks=[record(row) for row in rows])
    assert run.accuracy == pytest.approx(0.7)
    assert run.forgetting == pytest.approx((0.4 + 0.1) / 2)
    assert run.backward_transfer == pytest.approx((-0.3 - 0.1) / 2)
    assert run.first_task_rebound == pytest.approx(-0.4)
    assert (run.state_ratio, run.bytes_kept) == (2, 12000)


def test_one_task_has_no_forgetting():
    run = LifelongRun(seed=0, tasks=[record([0.8])])
    assert (run.forgetting, run.backward_transfer, run.first_task_rebound) == (None, None, None)


def test_summary_and_curves_hold_what_was_listed_and_run(tmp_path):
    methods = {"ewc": scoring(0.8, 0.9, params=1500), "rec": scoring(0.123456)}
    folder = save(tmp_path, benchmark("mine", methods), benchmark("dropped", methods))
    study = load_study(folder, ["mine", "absent"], ["absent-too"])
    keys = ("accuracy", "accuracy_std", "seeds", "params_first", "params_last")
    assert summary(study) == {
        "mine": {
            "ewc": dict(zip(keys, (0.85, 0.0707, 2, 1000, 1500), strict=True)),
            "rec": dict(zip(keys, (0.1235, 0, 1, 1000, 1000), strict=True)),
        }
    }
    assert curves(study).splitlines()[:3] == [
        "benchmark,method,series,task,accuracy",
        "mine,ewc,mine/ewc,1,1.0",
        "mine,ewc,mine/ewc,2,0.85",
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
    ],
    ids=["cut", "percent", "nan", "short row", "missing task", "renamed"],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, cause):
    (tmp_path / "mine.json").write_text(text)
    with pytest.raises(InputError, match=f"mine.json.*{cause}"):
        load_study(tmp_path, ["mine"], [])


def test_a_byte_order_mark_changes_nothing(tmp_path):
    (tmp_path / "mine.json").write_text(GOOD, encoding="utf-8-sig")
    assert load_study(tmp_path, ["mine"], []).benchmarks[0].values("ewc", "accuracy") == [0.5]


def test_a_name_cannot_lead_out_of_the_folder(tmp_path):
    with pytest.raises(InputError, match="file name"):
        load_study(tmp_path, ["../mine"], [])
