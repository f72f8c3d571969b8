import csv
import io

import pytest
from report.synthetic import benchmark, full_scenario, scoring
from scipy.stats import ttest_rel

from lifelong.report.claims import ablation_table, claims_table
from lifelong.report.formats import to_csv
from lifelong.report.results import Benchmark, Scenario, Study
from lifelong.report.verdicts import Difference


def rows(table):
    return list(csv.DictReader(io.StringIO(to_csv(table))))


def study_of(methods, name="mnist-permutation"):
    return Study([Benchmark(**benchmark(name, methods))], [])


def claim(study, start):
    (found,) = (row for row in rows(claims_table(study)) if row["Claim"].startswith(start))
    return found


def test_the_interval_is_the_paired_t_interval_over_shared_seeds():
    difference = Difference.paired({0: 0.9, 1: 0.8, 2: 0.75, 7: 0}, {2: 0.7, 1: 0.78, 0: 0.87})
    expected = ttest_rel([90, 80, 75], [87, 78, 70]).confidence_interval()
    assert difference.interval == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("points", "slack", "verdict"),
    [
        ([], 0, "not tested"),
        ([50], 0, "cannot tell"),
        ([0], 1, "cannot tell"),
        ([2, 2.1, 2.2], 0, "holds"),
        ([-2, -2.1, -2.2], 0, "does not hold"),
        ([0, 0, 0], 0, "does not hold"),
        ([1, 2, 6], 0, "cannot tell"),
        ([-5, 0, 5], 1, "cannot tell"),  # noise is no evidence of being alike
        ([-0.3, -0.4, -0.5], 1, "holds"),
        ([-3, -3.1, -3.2], 1, "does not hold"),
    ],
)
def test_verdicts(points, slack, verdict):
    assert Difference(points).verdict(slack) == verdict


PENALTIES = {"mwc": scoring(0.81, 0.911, 0.712), "ewc": scoring(0.8, 0.9, 0.7)}


def test_a_claim_shows_both_margins():
    row = claim(study_of(PENALTIES), "MWC beats EWC")
    assert (row["Verdict"], row["Paper, quoted"], row["Ours"]) == ("holds", "9.4", "1.1")
    assert row["Remark"] == "below the paper's margin"


def test_a_stand_in_gets_no_quoted_margin():
    row = claim(study_of(PENALTIES, "mine"), "MWC beats EWC")
    assert (row["Benchmark"], row["Paper, quoted"]) == ("mine", "")
    assert row["Remark"] == "not the paper's benchmark"


@pytest.mark.parametrize(
    ("rivals", "verdict"),
    [
        ({"ewc-l1": scoring(0.5, 0.5), "ewc-l21": scoring(0.6, 0.6)}, "holds"),
        ({"ewc-l1": scoring(0.5, 0.5)}, "cannot tell"),
        ({"ewc-l1": scoring(0.99, 0.99)}, "does not hold"),
        ({"ewc-l1": scoring(0.5, 0.5, first_seed=5)}, "not tested"),
    ],
)
def test_a_claim_needs_all_of_its_comparisons(rivals, verdict):
    study = study_of({"mwc": scoring(0.9, 0.901), **rivals})
    assert claim(study, "MWC beats either")["Verdict"] == verdict


@pytest.mark.parametrize(("params", "verdict"), [(2000, "holds"), (1000, "does not hold")])
def test_beating_den_takes_fewer_parameters(params, verdict):
    study = study_of({"rec": scoring(0.9, 0.901), "den": scoring(0.5, 0.5, params=params)})
    assert claim(study, "REC beats DEN")["Verdict"] == verdict


@pytest.mark.parametrize(("student", "verdict"), [(0.965, "holds"), (0.9, "does not hold")])
def test_compression_is_judged_by_student_and_teacher(student, verdict):
    choice = {"actions": [], "architecture": "", "regularized": 0, "teacher": 0.97}
    study = study_of({"rec": scoring(0.9, 0.9, choice=choice | {"student": student})})
    assert claim(study, "Compression")["Verdict"] == verdict


def test_one_seed_decides_a_count():
    assert claim(study_of({"rec": scoring(0.9)}), "REC keeps")["Verdict"] == "holds"
    grown = study_of({"rec": scoring(0.9, params=1001)})
    assert claim(grown, "REC keeps")["Verdict"] == "does not hold"


def test_rec_plus_meets_the_best_baseline_in_each_class():
    methods = {"rec-plus": scoring(0.9, 0.901), "sn": scoring(0.1, 0.1), "ewc": scoring(0.8, 0.8)}
    methods |= {"gem": scoring(0.95, 0.95, kept_examples=9), "joint": scoring(1, 1)}
    fixed, any_kind = rows(claims_table(study_of(methods)))[-2:]
    assert (fixed["Comparison"], fixed["Verdict"]) == ("rec-plus − ewc", "holds")
    assert any_kind["Comparison"] == "rec-plus − gem"
    assert any_kind["Verdict"] == "does not hold"


def test_frostings_margin_uses_the_corrected_total():
    study = Study([], [Scenario(**full_scenario("variational-mnist", 3))])
    row = claim(study, "FrostNet is first")
    assert (row["Verdict"], row["Comparison"]) == ("holds", "frostnet − boostnet")
    assert float(row["Paper, quoted"]) == pytest.approx(94.66 - 93.52)


def test_nothing_is_concluded_from_no_runs():
    assert {row["Verdict"] for row in rows(claims_table(Study([], [])))} == {"not tested"}


def test_ablations_are_paired_with_rec_plus():
    study = study_of({"rec-plus": scoring(0.9, 0.7), "no-kronecker": scoring(0.85, 0.649)})
    table = {row["Method"]: row for row in rows(ablation_table(study))}
    assert table["no-kronecker"]["Lead of rec-plus"] == "5.05"
    assert table["no-kronecker"]["The part helps"] == "holds"
    assert table["no-expansion"]["Accuracy %"] == "not run"


def test_a_weak_rival_with_one_seed_does_not_hide_the_closest():
    methods = {"rec-plus": scoring(0.9, 0.901), "sn": scoring(0.1), "ewc": scoring(0.8, 0.8)}
    row = claim(study_of(methods), "rec-plus beats the best baseline of fixed size")
    assert (row["Comparison"], row["Verdict"]) == ("rec-plus − ewc", "cannot tell")
    assert row["Remark"] == "2 comparisons: 1 held, 1 on one seed"


def test_an_ablation_with_fewer_seeds_is_compared_on_those_alone():
    study = study_of({"rec-plus": scoring(0.9, 0.7, 0.5), "no-kronecker": scoring(0.85)})
    full, part = rows(ablation_table(study))[:2]
    assert (full["Seeds"], part["Seeds"], part["Paired seeds"]) == ("3", "1", "1")
    assert (part["Lead of rec-plus"], part["The part helps"]) == ("5", "cannot tell")
