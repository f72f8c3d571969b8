import pytest
from report.synthetic import benchmark, csv_rows, full_scenario, scoring, study_of
from scipy.stats import ttest_rel

from lifelong.report.findings import ablation_table, claims_table, judge_claims
from lifelong.report.overview import what_reproduced
from lifelong.report.verdicts import Difference

OURS, QUOTED = "Lead, measured", "Lead, quoted from the paper"


@pytest.fixture
def study_with(tmp_path):
    def study(methods, name="mnist-permutation", **options):
        return study_of(tmp_path, benchmark(name, methods, **options))

    return study


def claims(study):
    return csv_rows(claims_table(study, judge_claims(study)))


def claim(study, start):
    (found,) = (row for row in claims(study) if row["Claim"].startswith(start))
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


def test_a_claim_shows_both_margins(study_with):
    row = claim(study_with(PENALTIES), "MWC beats EWC")
    assert (row["Verdict"], row[QUOTED], row[OURS]) == ("holds", "9.4", "1.1")
    assert row["Remark"] == "below the paper's margin"


def test_a_stand_in_gets_no_quoted_margin(study_with):
    row = claim(study_with(PENALTIES, "sample-permutation", not_run=["rec"]), "MWC beats EWC")
    assert (row["Benchmark"], row[QUOTED]) == ("sample-permutation", "")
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
def test_a_claim_needs_all_of_its_comparisons(study_with, rivals, verdict):
    study = study_with({"mwc": scoring(0.9, 0.901), **rivals})
    assert claim(study, "MWC beats either")["Verdict"] == verdict


@pytest.mark.parametrize(("params", "verdict"), [(2000, "holds"), (1000, "does not hold")])
def test_beating_den_takes_fewer_parameters(study_with, params, verdict):
    study = study_with({"rec": scoring(0.9, 0.901), "den": scoring(0.5, 0.5, params=params)})
    assert claim(study, "REC beats DEN")["Verdict"] == verdict


@pytest.mark.parametrize(("student", "verdict"), [(0.965, "holds"), (0.9, "does not hold")])
def test_compression_is_judged_by_student_and_teacher(study_with, student, verdict):
    choice = {"actions": [], "architecture": "", "regularized": 0, "teacher": 0.97}
    study = study_with({"rec": scoring(0.9, 0.9, choice=choice | {"student": student})})
    assert claim(study, "Compression")["Verdict"] == verdict


def test_one_seed_decides_a_count(study_with):
    assert claim(study_with({"rec": scoring(0.9)}), "REC keeps")["Verdict"] == "holds"
    grown = study_with({"rec": scoring(0.9, params=1001)})
    assert claim(grown, "REC keeps")["Verdict"] == "does not hold"


def test_rec_plus_meets_the_best_baseline_in_each_class(study_with):
    methods = {"rec-plus": scoring(0.9, 0.901), "sn": scoring(0.1, 0.1), "ewc": scoring(0.8, 0.8)}
    methods |= {"gem": scoring(0.95, 0.95, kept_examples=9), "joint": scoring(1, 1)}
    fixed, any_kind = claims(study_with(methods))[-2:]
    assert (fixed["Comparison"], fixed["Verdict"]) == ("rec-plus − ewc", "holds")
    assert any_kind["Comparison"] == "rec-plus − gem"
    assert any_kind["Verdict"] == "does not hold"


def test_frostings_margin_uses_the_corrected_total(tmp_path):
    study = study_of(tmp_path, full_scenario("variational-mnist", 3))
    row = claim(study, "FrostNet is first")
    assert (row["Verdict"], row["Comparison"]) == ("holds", "frostnet − boostnet")
    assert float(row[QUOTED]) == pytest.approx(94.66 - 93.52)


def test_ablations_are_paired_with_rec_plus(study_with):
    study = study_with(
        {"rec-plus": scoring(0.9, 0.7), "no-kronecker": scoring(0.85, 0.649)},
        not_run=["no-expansion"],
    )
    table = {row["Method"]: row for row in csv_rows(ablation_table(study))}
    assert table["no-kronecker"][OURS] == "5.05"
    assert table["no-kronecker"]["rec-plus leads"] == "holds"
    assert table["no-expansion"]["Accuracy %"] == "not run"
    assert list(table) == ["rec-plus", "no-kronecker", "no-expansion"]


def test_a_weak_rival_with_one_seed_does_not_hide_the_closest(study_with):
    methods = {"rec-plus": scoring(0.9, 0.901), "sn": scoring(0.1), "ewc": scoring(0.8, 0.8)}
    row = claim(study_with(methods), "rec-plus beats the best baseline of fixed size")
    assert (row["Comparison"], row["Verdict"]) == ("rec-plus − ewc", "cannot tell")
    assert row["Remark"] == "2 comparisons: 1 held, 1 on one seed"


def test_an_ablation_with_fewer_seeds_is_compared_on_those_alone(study_with):
    study = study_with({"rec-plus": scoring(0.9, 0.7, 0.5), "no-kronecker": scoring(0.85)})
    full, part = csv_rows(ablation_table(study))[:2]
    assert (full["Seeds"], part["Seeds"], part["Paired seeds"]) == ("3", "1", "1")
    assert (part[OURS], part["rec-plus leads"]) == ("5", "cannot tell")


@pytest.mark.parametrize(
    ("mwc", "verdict"),
    [
        (scoring(0.801, 0.895, 0.701), "not reproduced"),  # −0.1 ± 0.9, against 9.4 printed
        (scoring(0.9, 0.85, 0.8), "cannot tell"),
        (scoring(0.801), "cannot tell"),
        (scoring(0.7, 0.801, 0.6), "does not hold"),
    ],
)
def test_an_interval_that_rules_out_the_printed_margin_decides(study_with, mwc, verdict):
    assert claim(study_with(PENALTIES | {"mwc": mwc}), "MWC beats EWC")["Verdict"] == verdict


def test_only_claims_about_listed_methods_are_shown(study_with):
    found = claims(study_with({"ewc": scoring(0.5)}, not_run=["mwc"]))
    assert [(row["Claim"], row["Verdict"], row["Setting"]) for row in found] == [
        ("MWC beats EWC", "not tested", "domain-incremental")
    ]


def test_the_papers_claims_are_not_tried_on_a_users_benchmark(study_with):
    assert judge_claims(study_with(PENALTIES | {"rec": scoring(0.5)}, "mine")).empty


def test_the_ablations_show_the_strongest_rival(study_with):
    methods = {"rec-plus": scoring(0.9), "no-kronecker": scoring(0.89), "lwf": scoring(0.88)}
    rival = csv_rows(ablation_table(study_with(methods | {"sn": scoring(0.1)})))[-1]
    assert (rival["Method"], rival[OURS]) == ("lwf", "2")


def test_the_summary_gives_the_main_verdicts_and_counts_all(study_with):
    study = study_with(PENALTIES | {"ewc-l1": scoring(0.5)})
    assert what_reproduced(judge_claims(study)) == {
        "MWC beats EWC": "holds on mnist-permutation",
        "All of REC's claims, once for each benchmark": "holds (1), cannot tell (2)",
    }
