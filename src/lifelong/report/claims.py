"""The papers' claims and our own, each judged on the runs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from lifelong.report import papers
from lifelong.report.formats import NOT_RUN, Cell, Number, Table
from lifelong.report.papers import CIFAR, CUB, PERMUTATION, SPLIT, VARIATION, VARIATIONAL
from lifelong.report.results import Benchmark, Scenario, Study
from lifelong.report.tables import SPREAD, measured, shortened_notes, subject, yes_no
from lifelong.report.verdicts import FAILS, HOLDS, UNSURE, UNTESTED, Difference


@dataclass(frozen=True)
class Claim:
    """Every winner leads every rival in a measure; with no rivals, the measure is positive."""

    text: str
    where: tuple[str, ...]
    winners: str  # method names, split by spaces; none if the runs cannot test the claim
    rivals: str = ""
    measure: str = "accuracy"
    slack: float = 0  # points that a winner may trail by
    smaller: bool = False  # the winner must also end with fewer parameters


MNIST = (PERMUTATION, VARIATION)
TEN_TASKS = (*MNIST, CIFAR)
BOTH = VARIATIONAL + SPLIT
REC_BASELINES = "sn net2net ewc net2net-ewc"
RETRAINED = "scratch finetune ewc mas selfless"
PENALISED = "ewc mas selfless"
COUNTED = ("keeps_size", "adds_less_than_its_base")  # exact in each run, so one seed decides

# fmt: off
REC_CLAIMS = [
    Claim("MWC beats EWC", papers.BENCHMARKS, "mwc", "ewc"),
    Claim("The l1 term improves EWC", (PERMUTATION,), "ewc-l1", "ewc"),
    Claim("The l2,1 term improves EWC", (PERMUTATION,), "ewc-l21", "ewc"),
    Claim("l2,1 matters more than l1", (PERMUTATION,), "ewc-l21", "ewc-l1"),
    Claim("MWC beats either term alone", (PERMUTATION,), "mwc", "ewc-l1 ewc-l21"),
    Claim("REC beats MWC", TEN_TASKS, "rec", "mwc"),
    Claim("REC beats MWC given as many epochs (our control)", TEN_TASKS, "rec", "mwc-long"),
    Claim("REC beats fine-tuning, Net2Net, EWC and Net2Net-EWC", TEN_TASKS, "rec", REC_BASELINES),
    Claim("REC beats DEN with fewer parameters", MNIST, "rec", "den", smaller=True),
    Claim("REC nears DEN's AUROC with fewer parameters", (CIFAR,), "rec", "den", "auroc", 4, True),
    Claim("MWC matches DEN with fewer parameters", (PERMUTATION,), "mwc", "den", slack=2,
          smaller=True),
    Claim("Expanding beats regularizing alone", MNIST, "den rec", "ewc mwc"),
    Claim("Net2Net alone does worse than EWC", TEN_TASKS, "ewc", "net2net"),
    Claim("EWC improves Net2Net", TEN_TASKS, "net2net-ewc", "net2net"),
    Claim("MWC and REC keep task 1 best", (PERMUTATION,), "mwc rec", f"{REC_BASELINES} den",
          "first_task"),
    Claim("MWC and REC keep task 1 best", (CIFAR,), "mwc rec", REC_BASELINES, "first_task"),
    Claim("DEN keeps task 1 better than REC", (VARIATION,), "den", "rec", "first_task"),
    Claim("The last rotation restores some of task 1", (VARIATION,), "sn net2net", "",
          "first_task_rebound"),
    Claim("Compression costs almost nothing (student less teacher, on the new task only)",
          papers.BENCHMARKS, "rec", "", "compression_change", 1),
    Claim("REC keeps the first network's size", papers.BENCHMARKS, "rec", "", "keeps_size"),
    Claim("MWC matches R-EWC", (CUB,), "mwc", "rewc", slack=2),
    Claim("REC-new matches MWC", (CUB,), "rec", "mwc", slack=2),
    Claim("REC-all beats REC-new", (CUB,), "rec-all", "rec"),
    Claim("REC needs less tuning than DEN", (PERMUTATION,), ""),
    Claim("REC takes longer to train than the others", (PERMUTATION,), ""),
]
FROSTING_CLAIMS = [
    Claim("FrostNet is first", BOTH, "frostnet", f"base {RETRAINED} boostnet"),
    Claim("BoostNet is ahead of all but FrostNet", BOTH, "boostnet", f"base {RETRAINED}"),
    Claim("FrostNet is the best retrained model on old data", VARIATIONAL, "frostnet",
          f"{RETRAINED} boostnet", "old"),
    Claim("FrostNet is best on new data", VARIATIONAL, "frostnet", f"{RETRAINED} boostnet", "new"),
    Claim("Every retrained model forgets some old data", BOTH, "base",
          f"{RETRAINED} boostnet frostnet", "old"),
    Claim("The base is worst on new data", BOTH, f"{RETRAINED} boostnet frostnet", "base", "new"),
    Claim("EWC, MAS and Selfless beat the baselines on new data", VARIATIONAL, PENALISED,
          "base scratch finetune", "new"),
    Claim("EWC, MAS and Selfless forget less than the baselines", SPLIT, PENALISED,
          "scratch finetune", "old"),
    Claim("EWC, MAS and Selfless learn new classes worse than the ensembles", SPLIT,
          "boostnet frostnet", PENALISED, "new"),
    Claim("Merged, FrostNet has the base's size", BOTH, "frostnet", "", "keeps_size"),
    Claim("BoostNet, at its width here, adds less than the base has", BOTH, "boostnet", "",
          "adds_less_than_its_base"),
]
# fmt: on
DIFFERENCE_HEADER = ["Ours", "95% low", "95% high", "Paired seeds"]
WORST_FIRST = (FAILS, UNSURE, HOLDS, UNTESTED)
ONE_SEED = "on one seed"
TALLIED = {
    HOLDS: "held",
    FAILS: "failed",
    UNSURE: "undecided",
    ONE_SEED: ONE_SEED,
    UNTESTED: "not run",
}
RULES = (
    "Differences are in points, with a paired 95% t-interval over the seeds that both sides share, "
    "uncorrected for the number of comparisons. A claim holds if its interval lies above 0, or "
    "above its stated slack (our reading of 'alike'), and does not hold if it lies below. "
    "Otherwise, and always with one seed, we cannot tell."
)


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


def _find(claim: Claim, results: Benchmark | Scenario, winner: str, rival: str) -> Finding:
    scores = results.by_seed(winner, claim.measure)
    if claim.measure in COUNTED:
        verdict = (HOLDS if all(scores.values()) else FAILS) if scores else UNTESTED
        remark = f"counted on {len(scores)} seed{'s' * (len(scores) > 1)}" if scores else ""
        return Finding(winner, rival, Difference([]), verdict, None, remark)
    others = results.by_seed(rival, claim.measure) if rival else dict.fromkeys(scores, 0.0)
    difference = Difference.paired(scores, others)
    paper = papers.margin(results.benchmark, claim.measure, winner, rival)
    finding = Finding(winner, rival, difference, difference.verdict(claim.slack), paper)
    if claim.smaller and difference.points:
        sizes = (results.by_seed(name, "params_last") for name in (winner, rival))
        if Difference.paired(*sizes).mean >= 0:
            return replace(finding, verdict=FAILS, remark="it has no fewer parameters")
    return finding


def decide(claim: Claim, results: Benchmark | Scenario, pairs: list[tuple[str, str]]) -> Finding:
    """The least favourable comparison, since a claim holds only if all of its comparisons do."""
    findings = [_find(claim, results, *pair) for pair in pairs]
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
    tally = ", ".join(f"{kinds[kind]} {words}" for kind, words in TALLIED.items() if kinds[kind])
    verdict = UNSURE if worst.verdict == HOLDS and len(kinds) > 1 else worst.verdict
    return replace(worst, verdict=verdict, remark=f"{len(findings)} comparisons: {tally}")


def _difference_cells(difference: Difference) -> list[Cell]:
    if not difference.points:
        return [""] * len(DIFFERENCE_HEADER)
    ends: list[Cell] = [Number(end, "+z.2f") for end in difference.interval or ()]
    seeds = Number(len(difference.points), "d")
    return [Number(difference.mean, "+z.2f"), *(ends or ["", ""]), seeds]


def _row(source: str, claim: Claim, results: Benchmark | Scenario, found: Finding) -> list[Cell]:
    sides = [name for name in (found.winner, found.rival) if name]
    ran = [name for name in sides if name in results.methods]
    told = ", ".join(name for name in ran if results.methods[name].told_task)
    remarks = [found.remark]
    if found.paper is not None and (ends := found.difference.interval):
        remarks.append("below the paper's margin" * (ends[1] < found.paper))
        remarks.append("above the paper's margin" * (ends[0] > found.paper))
    if claim.where and results.benchmark not in claim.where:
        remarks.append("not the paper's benchmark")
    return [
        source,
        claim.text + f" (slack {claim.slack:g})" * bool(claim.slack),
        subject(results),
        found.verdict,
        " − ".join(sides),
        told or "no" * bool(ran),
        "" if found.paper is None else Number(found.paper, "+z.2f"),
        *_difference_cells(found.difference),
        "; ".join(filter(None, remarks)),
    ]


def _tested_on(study: Study, claim: Claim) -> list[Benchmark | Scenario]:
    """The study's benchmarks for a claim, or else the paper's first one, as not run."""
    found: list[Benchmark | Scenario] = [
        study.scenario(name) if name in papers.SCENARIOS else study.benchmark(name)
        for name in claim.where
    ]
    listed = [results for results in study.everything if any(results is f for f in found)]
    return listed or found[:1]


def _own_rows(results: Benchmark) -> Iterator[list[Cell]]:
    baselines = [name for name in results.compared() if name not in ("rec-plus", "joint")]
    same_rules = [
        name
        for name in baselines
        if all(results.values(name, "keeps_size") + results.values(name, "keeps_no_examples"))
        and not (results.shared_head and results.methods[name].told_task)
    ]
    for text, rivals in (
        ("rec-plus beats the best baseline of fixed size with no old examples", same_rules),
        ("rec-plus beats the best baseline of any kind, joint training aside", baselines),
    ):
        claim = Claim(text, (), "rec-plus")
        pairs = [(claim.winners, rival) for rival in rivals]
        yield _row("Ours", claim, results, decide(claim, results, pairs))


def claims_table(study: Study) -> Table:
    rows = []
    for source, claims in (("REC", REC_CLAIMS), ("Frosting", FROSTING_CLAIMS)):
        for claim in claims:
            pairs = list(product(claim.winners.split(), claim.rivals.split() or [""]))
            for results in _tested_on(study, claim):
                rows.append(_row(source, claim, results, decide(claim, results, pairs)))
    rows += [row for results in study.benchmarks for row in _own_rows(results)]
    header = ["Source", "Claim", "Benchmark", "Verdict", "Comparison", "Told task"]
    header += ["Paper, quoted", *DIFFERENCE_HEADER, "Remark"]
    counts = Counter(row[header.index("Verdict")] for row in rows)
    notes = [
        "Verdicts: " + "; ".join(f"{verdict}, {counts[verdict]}" for verdict in WORST_FIRST) + ".",
        f"{RULES} A claim about several methods holds only if all its comparisons do, and shows "
        "the least favourable.",
        *shortened_notes(study.everything),
        f"REC: {papers.REC_CAVEAT}",
        f"Frosting: {papers.FROSTING_CAVEAT} Its two misprinted totals are corrected here.",
    ]
    return Table("claims", "Each claim, and whether the runs bear it out", header, rows, notes)


def ablation_table(study: Study) -> Table:
    planned = [study.benchmark(name).benchmark for name in (PERMUTATION, CIFAR)]
    shown = [
        results
        for results in study.benchmarks
        if results.benchmark in planned or results.methods.keys() & papers.ABLATIONS
    ]
    rows: list[list[Cell]] = []
    for results in shown:
        full = results.by_seed("rec-plus", "accuracy")
        for method, change in {"rec-plus": "the whole chain", **papers.ABLATIONS}.items():
            row: list[Cell] = [subject(results), method, change, *[NOT_RUN] * 3]
            if own := results.methods.get(method):
                accuracy = measured(results, "accuracy", ".2f")(method)
                row[-3:] = [yes_no(own.told_task), Number(len(own.runs), "d"), accuracy]
            if method == "rec-plus":
                rows.append([*row, *_difference_cells(Difference([])), ""])
            else:
                lead = Difference.paired(full, results.by_seed(method, "accuracy"))
                rows.append([*row, *_difference_cells(lead), lead.verdict()])
    header = ["Benchmark", "Method", "Change", "Told task", "Seeds", "Accuracy %"]
    header += ["Lead of rec-plus", *DIFFERENCE_HEADER[1:], "The part helps"]
    uneven = "Where the seeds differ, a lead is not the difference of the two accuracies shown."
    notes = [SPREAD, f"{RULES} {uneven}", *shortened_notes(shown)]
    return Table("ablation", "What each part of rec-plus is worth", header, rows, notes)
