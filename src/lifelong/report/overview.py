"""What won and what reproduced: the summary that the report opens with."""

from typing import Any

import pandas as pd

from lifelong.report import papers
from lifelong.report.formats import Table
from lifelong.report.notes import SPREAD
from lifelong.report.study import Benchmark, Study
from lifelong.report.tables import head_column, method_rows
from lifelong.report.verdicts import FAILS, HOLDS, NOT_REPRODUCED, UNSURE, Difference, tally


def _score(benchmark: Benchmark, methods: list[str]) -> str | None:
    return f"{methods[0]} {100 * benchmark.methods.accuracy[methods[0]]:.1f}" if methods else None


def _winner(benchmark: Benchmark, keys: list[str]) -> dict[str, Any]:
    best, *others = benchmark.ranking()
    (row,) = method_rows(benchmark, [best], keys).to_dict("records")
    row = {
        "Benchmark": benchmark.label,
        "Setting": benchmark.setting,
        "Best": row.pop("method"),
    } | row
    lead = Difference.between(benchmark, best, others[0]).verdict() if others else None
    return row | {
        "Runner-up": _score(benchmark, others),
        "Lead is clear": lead and {HOLDS: "yes", FAILS: "no"}.get(lead, UNSURE),
        "Ceiling": _score(benchmark, [name for name in benchmark.ran if name == papers.CEILING]),
    }


def winners_table(study: Study) -> Table:
    shown = [each for each in study.everything if each.ranking()]
    keys = [*head_column(*shown), "seeds", "accuracy", "average_incremental_accuracy", "forgetting"]
    frame = pd.DataFrame(_winner(each, keys) for each in shown).dropna(axis="columns", how="all")
    note = f"{SPREAD} A lead is clear if its paired 95% interval lies above 0."
    barred = [name for each in study.everything for name in each.ran if name not in each.ranking()]
    if barred:
        note += (
            " Joint training, ablations, and a method that is told the task where the others are "
            "not, do not compete."
        )
    return Table("winners", "What won", frame, [note])


def _with_places(claims: pd.DataFrame) -> str:
    places = claims.groupby("Claim", sort=False).Benchmark.agg(", ".join)
    return "; ".join(f"{claim} [{where}]" for claim, where in places.items()) + "."


def what_reproduced(claims: pd.DataFrame) -> dict[str, str]:
    """A count of each paper's verdicts, and the verdicts on the claims that it leads with."""
    if claims.empty:
        return {}
    quoted = claims[claims.Source != "Ours"]
    lines = {
        f"{source}'s claims, once for each benchmark": f"{tally(rows.Verdict)}."
        for source, rows in quoted.groupby("Source", sort=False)
    }
    main = quoted[quoted.is_main]
    for verdict in (HOLDS, NOT_REPRODUCED, FAILS, UNSURE):
        if len(rows := main[main.Verdict == verdict]):
            lines[f"Main claims, {verdict}"] = _with_places(rows)
    if quoted.is_stand_in.any():
        lines["Caution"] = "a verdict on a stand-in says little of the paper's own benchmark."
    return lines
