"""The tables of measurements: the papers' own, and those of each benchmark."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from lifelong.report import papers
from lifelong.report.columns import COLUMNS, FIRST_TASK, NOT_RUN, SECOND_TASK, TICK, Column, percent
from lifelong.report.formats import Table
from lifelong.report.notes import (
    MEASURES,
    ORDERS,
    SPREAD,
    TIME,
    TRAINED,
    paper_title,
    run_notes,
    shortened_notes,
)
from lifelong.report.results import filled
from lifelong.report.study import Benchmark, Study

SIZES = ["params_first", "params_last"]
STATE = ["state_bytes", "state_ratio"]
STATE_NOTE = "State is all that is kept besides the network's 4 bytes a parameter."
KEY_NOTES = {
    "shared_accuracy": ORDERS,
    "gap_closed": "The gap is from refit to joint, on the seeds that a method shares with both.",
    "minutes": TIME,
    "tasks_trained": TRAINED,
}
TICKS = {
    "keeps_size": "No parameter growth",
    "keeps_no_examples": "No old examples",
    "expands": "Expands the network",
    "searches": "Searches architectures",
}


def head_column(*shown: Benchmark) -> list[str]:
    """The head is worth a column only where some method's is not trained."""
    return ["head"] * any(set(each.methods["head"]) - {"trained"} for each in shown)


def method_rows(benchmark: Benchmark, methods: list[str], keys: list[str]) -> pd.DataFrame:
    """Means over seeds with their deviations, and "not run" for a method that was not."""
    deviations = [f"{key}_std" for key in keys if key not in COLUMNS or COLUMNS[key].spread]
    rows = benchmark.methods[keys + deviations].astype(object).reindex(methods)
    rows.loc[~rows.index.isin(benchmark.ran), keys] = NOT_RUN
    return rows.reset_index(names="method")


def _constants(benchmark: Benchmark) -> dict[str, str]:
    return {"Setting": benchmark.setting} | ({"Shortened": "yes"} if benchmark.shortened else {})


def _method_table(
    name: str,
    title: tuple[str, str],
    benchmark: Benchmark,
    methods: list[str],
    keys: list[str],
    quoted: Mapping[str, Mapping[str, float | str]],
    *notes: str,
) -> Table:
    """One row for each method. The quoted columns appear on the papers' own benchmarks only."""
    frame = method_rows(benchmark, methods, [*head_column(benchmark), "told_task", "seeds", *keys])
    remarks = [*shortened_notes([benchmark]), SPREAD, *notes]
    remarks += [KEY_NOTES[key] for key in keys if key in KEY_NOTES]
    if papers.printed(benchmark.name):
        frame = frame.assign(**{key: frame.method.map(by) for key, by in quoted.items() if by})
        is_rec = benchmark.name in papers.BENCHMARKS
        remarks.append(papers.REC_CAVEAT if is_rec else papers.FROSTING_CAVEAT)
    if benchmark.name in papers.ERRATA:
        remarks.append(papers.ERRATA[benchmark.name])
    number, caption = title
    return Table(name, caption, frame, remarks, number, constants=_constants(benchmark))


def _table_1(study: Study) -> Table:
    shown, heads = study.drawn, head_column(*study.drawn)
    runs = pd.concat(each.runs for each in shown).reset_index()
    told = runs[runs.told_task].groupby("method").benchmark.unique().map(", ".join)
    methods = runs.groupby("method")
    facts = methods.agg({key: "all" if key.startswith("keeps") else "any" for key in TICKS})
    frame = facts.map(lambda fact: TICK if fact else "no").rename(columns=TICKS)
    for key, heading in {"setting": "Settings", **dict.fromkeys(heads, "Head")}.items():
        frame[heading] = methods[key].unique().map(", ".join)
    frame["Told task on"] = told.reindex(frame.index, fill_value="none")
    listed = papers.in_order(m for each in shown for m in each.listed if m not in papers.ABLATIONS)
    frame = frame.astype(object).reindex(listed, fill_value=NOT_RUN).reset_index(names="method")
    subjects = "; ".join(each.subject for each in shown if each.ran) or "no benchmark yet"
    note = (
        f"Each tick is derived from the runs on {subjects}. The "
        "first two must be true of every run, the last two of at least one."
    )
    is_papers = any(each.name in papers.BENCHMARKS for each in shown)
    number = "Table 1" if is_papers else "In the form of Table 1"
    notes = [note, *run_notes(shown)]
    return Table("table-1", "What each method needs and does", frame, notes, number)


def _size_and_accuracy(number: int, benchmark: Benchmark, original: str) -> Table:
    figures, (first, grown) = papers.printed(original), papers.SIZES[original]
    printed = [method for method in papers.FIGURE_4_METHODS if method in figures]
    sizes = {method: f"{first} → {grown.get(method, first)}" for method in printed}
    methods = benchmark.with_rival([*printed, papers.OURS])
    notes = [STATE_NOTE]
    if papers.OURS in methods:
        notes.append("rec-plus is ours, not the paper's.")
        for rival in benchmark.rivals()[:1]:
            notes[-1] += (
                f" Its strongest rival that keeps no examples and does not grow is {rival}."
            )
    return _method_table(
        f"table-{number}",
        paper_title(f"Table {number}", "Size and accuracy", benchmark, original),
        benchmark,
        methods,
        [*SIZES, *STATE, "accuracy"],
        {"paper_params": sizes, "paper_accuracy": figures},
        *notes,
    )


def _table_4(benchmark: Benchmark) -> Table:
    title = paper_title("Table 4", "The terms of MWC", benchmark, papers.PERMUTATION)
    methods = [method for method in papers.TABLE_4 if method in benchmark.listed]
    quoted = {"paper_accuracy": papers.TABLE_4}
    return _method_table("table-4", title, benchmark, methods, ["accuracy"], quoted)


def _retraining(name: str, title: tuple[str, str], scenario: Benchmark) -> Table:
    keys = [FIRST_TASK, SECOND_TASK, "accuracy"]
    quoted = {f"paper_{key}": papers.printed(scenario.name, key) for key in keys}
    columns = {}
    for key, part in zip(keys, (*scenario.file.parts, "Total"), strict=True):
        columns[key] = percent(f"{part} %", "z.2f")
        columns[f"paper_{key}"] = Column(f"Paper, quoted: {part} %", ".2f")
    table = _method_table(name, title, scenario, scenario.listed, keys + SIZES, quoted)
    return replace(table, columns=columns)


def paper_tables(study: Study) -> Iterator[Table]:
    if study.follows_rec:
        yield _table_1(study)
    for number, original in ((2, papers.PERMUTATION), (3, papers.CIFAR)):
        if benchmark := study.in_place_of(original):
            yield _size_and_accuracy(number, benchmark, original)
    if benchmark := study.in_place_of(papers.PERMUTATION):
        yield _table_4(benchmark)
    for original, numeral in papers.SCENARIOS.items():
        if scenario := study.in_place_of(original):
            title = paper_title(f"Table {numeral}", "Retraining", scenario, original)
            yield _retraining(f"table-{numeral.lower()}", title, scenario)


def _accuracies(benchmark: Benchmark) -> list[str]:
    shared = filled(benchmark.methods, ["shared_accuracy"])
    return ["accuracy", *shared, "average_incremental_accuracy", "forgetting"]


def _costs(benchmark: Benchmark) -> Table:
    keys = [*_accuracies(benchmark), *filled(benchmark.methods, ["gap_closed"])]
    keys += ["kept_examples", "state_megabytes", "params_last", "minutes"]
    return _method_table(
        f"cost-{benchmark.name}",
        ("", f"Accuracy and cost of every method on {benchmark.subject}"),
        benchmark,
        benchmark.listed,
        [*keys, *filled(benchmark.methods, ["tasks_trained"])],
        {},
        f"{MEASURES} A method that trains once, on everything, has neither of these two.",
        f"{STATE_NOTE} It includes the examples kept.",
    )


def _all_measures(benchmark: Benchmark) -> Table:
    optional = ["backward_transfer", "accuracy_task_unknown", "accuracy_task_known", "auroc"]
    keys = [*_accuracies(benchmark), *filled(benchmark.methods, optional)]
    kept = ["kept_examples"] * bool(benchmark.methods.kept_examples.any())
    return _method_table(
        f"size-{benchmark.name}",
        ("", f"Size and accuracy of every method on {benchmark.subject}"),
        benchmark,
        benchmark.listed,
        [*keys, *SIZES, *kept, *STATE, *filled(benchmark.methods, ["tasks_trained"])],
        {f"paper_{key}": papers.printed(benchmark.name, key) for key in ("accuracy", "auroc")},
        MEASURES,
        "Backward transfer is likewise its last accuracy less that just after it was learned.",
        STATE_NOTE,
    )


def _choices(benchmark: Benchmark) -> Table:
    search = ["children", "actions", "architecture", "peak_params"]
    keys = ["method", *head_column(benchmark), "told_task", "seed", "task", *search]
    keys += ["regularized", "teacher", "student"]
    rows = benchmark.rows
    frame = rows.loc[rows.actions.notna() & rows.method.isin(benchmark.compared), keys]
    if frame.children.any():
        about = "The architecture chosen"
        notes = ["Test accuracy on the new task after each step; the choice used validation data."]
        notes += ["A plan that is drawn twice is trained once."]
        notes += ["A method that draws no plans does not search."] * (not frame.children.all())
    else:
        about, frame = "The chain's steps", frame.drop(columns=search)
        notes = ["Test accuracy on the new task after each step. No architecture was searched for."]
    name, caption = f"choices-{benchmark.name}", f"{about} at each task on {benchmark.subject}"
    notes += run_notes([benchmark])
    return Table(name, caption, frame, notes, constants=_constants(benchmark))


def benchmark_tables(study: Study) -> Iterator[Table]:
    yield from (_costs(each) if each.is_timed else _all_measures(each) for each in study.drawn)
    in_paper_tables = [study.in_place_of(original) for original in papers.SCENARIOS]
    for scenario in study.scenarios:
        if scenario not in in_paper_tables:
            title = ("", f"Retraining on {scenario.subject}")
            yield _retraining(f"retraining-{scenario.name}", title, scenario)
    yield from map(_choices, study.benchmarks)
