"""The papers' claims and our own, each judged on the runs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from lifelong.report import papers
from lifelong.report.claims import COUNTED, FROSTING_CLAIMS, REC_CLAIMS, Claim
from lifelong.report.columns import COLUMNS, percent
from lifelong.report.formats import Table
from lifelong.report.notes import SPREAD, TRAINED, shortened_notes
from lifelong.report.results import filled
from lifelong.report.study import Benchmark, Study
from lifelong.report.tables import head_column, method_rows
from lifelong.report.verdicts import (
    FAILS,
    HOLDS,
    NOT_REPRODUCED,
    UNSURE,
    UNTESTED,
    Difference,
    tally,
)

WORST_FIRST = (FAILS, NOT_REPRODUCED, UNSURE, HOLDS, UNTESTED)
ONE_SEED = "on one seed"
TALLIED = {
    HOLDS: "held",
    FAILS: "failed",
    NOT_REPRODUCED: NOT_REPRODUCED,
    UNSURE: "undecided",
    ONE_SEED: ONE_SEED,
    UNTESTED: "not run",
}
RULES = (
    "Differences are in points, with a paired 95% t-interval over the seeds that both sides share, "
    "uncorrected for the number of comparisons. A claim holds if its interval lies above 0, or "
    "above its stated slack (our reading of 'alike'), and does not hold if it lies below. "
    "Otherwise, and always with one seed, we cannot tell"
)
Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Finding:
    """One comparison within a claim."""

    winner: str
    rival: str
    difference: Difference
    verdict: str
    paper: float | None
    remark: str = ""

    @property
    def lacks_seeds(self) -> bool:
        return self.verdict == UNSURE and self.difference.interval is None


def _find(claim: Claim, on: Benchmark, winner: str, rival: str) -> Finding:
    if claim.measure in COUNTED:
        facts = on.by_seed(winner, claim.measure).values()
        verdict = (HOLDS if all(facts) else FAILS) if facts else UNTESTED
        remark = f"counted on {len(facts)} seed{'s' * (len(facts) > 1)}" if facts else ""
        return Finding(winner, rival, Difference([]), verdict, None, remark)
    difference = Difference.between(on, winner, rival, claim.measure)
    paper = papers.margin(on.name, claim.measure, winner, rival)
    finding = Finding(winner, rival, difference, difference.verdict(claim.slack, paper), paper)
    growth = Difference.between(on, winner, rival, "params_last") if claim.smaller else None
    if growth and difference.points and growth.mean >= 0:
        return replace(finding, verdict=FAILS, remark="it has no fewer parameters")
    return finding


def _decide(claim: Claim, on: Benchmark, pairs: Pairs) -> Finding:
    """The least favourable comparison, since a claim holds only if all of its comparisons do."""
    findings = [_find(claim, on, *pair) for pair in pairs]
    if not findings:
        return Finding("", "", Difference([]), UNTESTED, None)

    def order(finding: Finding) -> tuple[int, float]:
        lead = finding.difference.mean if finding.difference.points else finding.paper or 0
        # One seed leaves even a far weaker rival undecided, which must not hide the closest one.
        return WORST_FIRST.index(HOLDS if finding.lacks_seeds else finding.verdict), lead

    worst = min(findings, key=order)
    if len(findings) == 1 or worst.verdict == UNTESTED:
        return worst
    kinds = Counter(ONE_SEED if f.lacks_seeds else f.verdict for f in findings)
    counts = ", ".join(f"{kinds[kind]} {words}" for kind, words in TALLIED.items() if kinds[kind])
    verdict = UNSURE if worst.verdict == HOLDS and len(kinds) > 1 else worst.verdict
    return replace(worst, verdict=verdict, remark=f"{len(findings)} comparisons: {counts}")


def _row(source: str, claim: Claim, on: Benchmark, pairs: Pairs) -> dict[str, Any]:
    found = _decide(claim, on, pairs)
    sides = [name for name in (found.winner, found.rival) if name]
    ran = [name for name in sides if name in on.ran]
    is_stand_in = bool(claim.where) and on.name not in claim.where
    remarks = [found.remark, "not the paper's benchmark" * is_stand_in]
    if found.paper is not None and (ends := found.difference.interval):
        remarks.append("below the paper's margin" * (ends[1] < found.paper))
        remarks.append("above the paper's margin" * (ends[0] > found.paper))
    return {
        "Source": source,
        "Claim": claim.text + f" (slack {claim.slack:g})" * bool(claim.slack),
        "Benchmark": on.label,
        "Setting": on.setting,
        "Verdict": found.verdict,
        "Comparison": " − ".join(sides),
        "told_task": ", ".join(m for m in ran if on.methods.told_task[m]) or "no" * bool(ran),
        "paper_lead": found.paper,
        **found.difference.cells(),
        "Remark": "; ".join(filter(None, remarks)),
        "is_main": claim.is_main,
        "is_stand_in": is_stand_in,
    }


def _tested_on(study: Study, claim: Claim) -> Iterator[Benchmark]:
    """Where the study lists all of the claim's winners, and at least one of its rivals."""
    for on in dict.fromkeys(filter(None, map(study.in_place_of, claim.where))):
        listed = {"", *on.listed}
        if not claim.pairs:  # no run can test it; it is kept on record beside the paper's own
            if on.name in claim.where and "rec" in listed:
                yield on
        elif listed.issuperset(claim.winners.split()) and any(r in listed for _, r in claim.pairs):
            yield on


def _own_rows(on: Benchmark) -> Iterator[dict[str, Any]]:
    baselines = [name for name in on.compared if name not in (papers.OURS, papers.CEILING)]
    replay = [name for name in papers.REPLAY if on.is_timed and name in on.listed]
    for text, rivals in (
        (f"rec-plus beats replay ({' and '.join(replay)})", replay),
        ("rec-plus beats the best baseline of fixed size with no old examples", on.rivals()),
        ("rec-plus beats the best baseline of any kind, joint training aside", baselines),
    ):
        if rivals and papers.OURS in on.ran:
            pairs = [(papers.OURS, rival) for rival in rivals]
            yield _row("Ours", Claim(text, (), papers.OURS), on, pairs)


def judge_claims(study: Study) -> pd.DataFrame:
    rows = [
        _row(source, claim, on, claim.pairs)
        for source, claims in (("REC", REC_CLAIMS), ("Frosting", FROSTING_CLAIMS))
        for claim in claims
        for on in _tested_on(study, claim)
    ]
    return pd.DataFrame(rows + [row for on in study.drawn for row in _own_rows(on)])


def claims_table(study: Study, claims: pd.DataFrame) -> Table:
    notes = [
        f"Verdicts: {tally(claims.get('Verdict', []))}.",
        f"{RULES}, unless the interval rules out the paper's printed margin: then the claim is not "
        "reproduced. A claim about several methods holds only if all its comparisons do, and shows "
        "the least favourable. A claim about methods that the study does not list is left out.",
        *shortened_notes(study.everything),
    ]
    caveats = {
        "REC": papers.REC_CAVEAT,
        "Frosting": f"{papers.FROSTING_CAVEAT} Its two misprinted totals are corrected here.",
    }
    sources = set(claims.get("Source", []))
    notes += [f"{source}: {caveat}" for source, caveat in caveats.items() if source in sources]
    frame = claims.drop(columns=["is_main", "is_stand_in"], errors="ignore")
    caption = "Each claim, and whether the runs bear it out"
    return Table("claims", caption, frame, notes)


def _ablation_rows(on: Benchmark, keys: list[str]) -> Iterator[dict[str, Any]]:
    changes = {papers.OURS: "the whole chain", **papers.ABLATIONS}
    for name in changes.keys() & on.file.methods.keys():
        search = on.file.methods[name].settings.get("expand", {}).get("search", "none")
        if search != "none" and changes[name] != papers.SEARCHES[search]:
            changes[name] += f", {papers.SEARCHES[search]}"
    methods = sorted(on.with_rival(changes), key=lambda method: method not in changes)
    for row in method_rows(on, methods, keys).to_dict("records"):
        method = row["method"]
        lead = Difference.between(on, papers.OURS, method)
        change = changes.get(method, "its strongest rival of fixed size with no old examples")
        labels = {"Benchmark": on.label, "Setting": on.setting, "method": method, "Change": change}
        cells = {} if method == papers.OURS else lead.cells() | {"rec-plus leads": lead.verdict()}
        yield labels | row | cells


def ablation_table(study: Study) -> Table:
    shown = [each for each in study.benchmarks if papers.ABLATIONS.keys() & each.listed]
    keys = [*head_column(*shown), "told_task", "seeds", "accuracy"]
    frame = pd.DataFrame(row for on in shown for row in _ablation_rows(on, keys))
    uneven = "Where the seeds differ, a lead is not the difference of the two accuracies shown."
    notes = [SPREAD, f"{RULES}. {uneven}", *shortened_notes(shown)]
    columns = {"accuracy": percent("Accuracy %", "z.2f")}
    return Table("ablation", "What each part of rec-plus is worth", frame, notes, columns=columns)


def against_refit_table(study: Study) -> Table:
    pair = (papers.FROZEN, papers.OURS)
    shown = [each for each in study.benchmarks if set(pair) <= set(each.ran)]
    frame = pd.DataFrame(
        {"Benchmark": on.label, "Setting": on.setting}
        | on.on_shared_seeds(pair)
        | Difference.between(on, papers.OURS, papers.FROZEN).cells()
        | {"tasks": on.rows.task.max(), "tasks_trained": on.methods.tasks_trained[papers.OURS]}
        for on in shown
    )
    frame = frame[filled(frame, list(frame))]
    note = (
        "Test accuracy, as a mean over the seeds that both ran. The lead is in points, with a "
        "paired 95% t-interval where there are several seeds."
    )
    notes = [note, *[TRAINED] * ("tasks_trained" in frame), *shortened_notes(shown)]
    columns = {name: percent(f"{name} %", "z.2f") for name in pair}
    columns["lead"] = replace(COLUMNS["lead"], heading="rec-plus − refit")
    caption = "rec-plus against refit, which leaves the backbone frozen"
    return Table("against-refit", caption, frame, notes, columns=columns)
