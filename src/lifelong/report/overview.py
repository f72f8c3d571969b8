"""What won and what reproduced: the summary that the report opens with."""

from typing import Any

import pandas as pd

from lifelong.report import papers
from lifelong.report.columns import Column
from lifelong.report.formats import Table
from lifelong.report.notes import ORDERS, SPREAD
from lifelong.report.study import Benchmark, Study
from lifelong.report.tables import head_column, method_rows
from lifelong.report.verdicts import FAILS, HOLDS, UNSURE, Difference, tally


def _score(benchmark: Benchmark, methods: list[str]) -> str | None:
    return f"{methods[0]} {100 * benchmark.like_for_like[methods[0]]:.1f}" if methods else None


def _winner(benchmark: Benchmark, keys: list[str]) -> dict[str, Any]:
    best, *others = benchmark.ranking()
    (row,) = method_rows(benchmark, [best], keys).to_dict("records")
    lead = Difference.between(benchmark, best, others[0]) if others else Difference([])
    clear = {HOLDS: "yes", FAILS: "no", UNSURE: UNSURE if lead.interval else "one seed only"}
    return {
        "Benchmark": benchmark.label,
        "Setting": benchmark.setting,
        **row,
        "Runner-up": _score(benchmark, others),
        "Lead is clear": clear.get(lead.verdict()),
        "Ceiling": _score(benchmark, [name for name in benchmark.ran if name == papers.CEILING]),
    }


def winners_table(study: Study) -> Table:
    shown = [each for each in study.everything if each.ranking() and not each.is_validation]
    keys = [*head_column(*shown), "seeds", "accuracy", "shared_accuracy"]
    keys += ["average_incremental_accuracy", "forgetting"]
    frame = pd.DataFrame(_winner(each, keys) for each in shown).dropna(axis="columns", how="all")
    note = (
        f"{SPREAD} A lead is clear if its paired 95% interval lies above 0. Joint training, "
        "ablations, and a method that is told the task where the others are not, do not compete."
    )
    if "shared_accuracy" in frame:
        note += f" {ORDERS} The ranking, the runner-up and the ceiling are then on that order."
    return Table("winners", "What won", frame, [note], columns={"method": Column("Best")})


def what_reproduced(claims: pd.DataFrame) -> dict[str, str]:
    """The verdicts on the claims that the papers lead with, and a count of all verdicts."""
    if claims.empty:
        return {}
    quoted = claims[claims.Source != "Ours"]
    lines = {}
    for claim, rows in quoted[quoted.is_main].groupby("Claim", sort=False):
        places = rows.groupby("Verdict", sort=False).Benchmark.agg(", ".join)
        lines[claim] = "; ".join(f"{verdict} on {on}" for verdict, on in places.items())
    for source, rows in quoted.groupby("Source", sort=False):
        lines[f"All of {source}'s claims, once for each benchmark"] = tally(rows.Verdict)
    if quoted.is_stand_in.any():
        lines["Caution"] = "a verdict on a stand-in says little of the paper's own benchmark"
    return lines
