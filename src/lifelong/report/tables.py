"""The tables of measurements: the papers' own, one for each benchmark, and provenance."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from statistics import fmean, stdev
from typing import Any

from lifelong.report import papers
from lifelong.report.formats import NOT_APPLICABLE, NOT_RUN, TICK, Cell, Number, Table
from lifelong.report.results import Benchmark, Scenario, Study

Column = Callable[[str], Cell]  # from a method's name to its cell
ALWAYS_SHOWN = ("rec", "rec-plus")
SPREAD = "Test accuracy, mean ± deviation over seeds; a single seed has no deviation."


def measured(results: Benchmark | Scenario, measure: str, spec: str = ".1f") -> Column:
    """Mean ± sample deviation over seeds, in percent."""

    def cell(method: str) -> Cell:
        values = [100 * value for value in results.values(method, measure)]
        if not values:
            return NOT_APPLICABLE
        return Number(fmean(values), f"z{spec}", stdev(values) if values[1:] else None)

    return cell


def _mean(results: Benchmark | Scenario, measure: str, spec: str = ",.0f") -> Column:
    return lambda method: Number(fmean(results.values(method, measure)), spec)


def _quoted(figures: dict[str, float], spec: str = ".1f") -> Column:
    return lambda method: Number(figures[method], spec) if method in figures else ""


def _sizes(results: Benchmark | Scenario) -> dict[str, Column]:
    return {
        "Params, first": _mean(results, "params_first"),
        "Params, last": _mean(results, "params_last"),
    }


def _state(results: Benchmark) -> dict[str, Column]:
    return {
        "State bytes": _mean(results, "state_bytes"),
        "State / network": _mean(results, "state_ratio", ".2f"),
    }


def yes_no(fact: bool) -> str:
    return "yes" if fact else "no"


def shortened_notes(results: Iterable[Benchmark | Scenario]) -> list[str]:
    return [f"Shortened run of {r.benchmark}: {r.shortened}." for r in results if r.shortened]


def seed_notes(shown: Iterable[Benchmark | Scenario]) -> list[str]:
    """For where there is no column of seeds: the usual count, and the methods that depart."""
    notes = []
    for results in shown:
        by_count = defaultdict(list)
        for name in papers.in_order(results.methods):
            by_count[len(results.methods[name].runs)].append(name)
        if by_count:
            most, *fewer = sorted(by_count, reverse=True)
            others = "".join(f"; {count} for {', '.join(by_count[count])}" for count in fewer)
            notes.append(f"Seeds on {results.benchmark}: {most}{others}.")
    return notes


def subject(results: Benchmark | Scenario) -> str:
    if not results.methods:
        return f"{results.benchmark} ({NOT_RUN})"
    return f"{results.benchmark} (shortened)" if results.shortened else results.benchmark


def paper_title(label: str, about: str, results: Benchmark | Scenario, original: str) -> str:
    if results.benchmark == original:
        return f"{label}. {about} on {subject(results)}"
    return f"In the form of {label}. {about} on {subject(results)}, not the paper's {original}"


def _method_table(
    name: str,
    title: str,
    results: Benchmark | Scenario,
    methods: Iterable[str],
    ours: dict[str, Column],
    quoted: dict[str, Column],
    *notes: str,
) -> Table:
    """One row for each method. The quoted columns appear on the papers' own benchmarks only."""
    ours = {
        "Told task": lambda method: yes_no(results.methods[method].told_task),
        "Seeds": lambda method: Number(len(results.methods[method].runs), "d"),
        **ours,
    }
    remarks = [*shortened_notes([results]), SPREAD, *notes]
    if papers.printed(results.benchmark):
        is_rec = isinstance(results, Benchmark)
        remarks.append(papers.REC_CAVEAT if is_rec else papers.FROSTING_CAVEAT)
    else:
        quoted = {}
    if results.benchmark in papers.ERRATA:
        remarks.append(papers.ERRATA[results.benchmark])
    header = ["Method", *ours, *(f"Paper, quoted: {column}" for column in quoted)]
    rows: list[list[Cell]] = [
        [
            method,
            *(cell(method) if method in results.methods else NOT_RUN for cell in ours.values()),
            *(cell(method) for cell in quoted.values()),
        ]
        for method in methods
    ]
    if results.shortened:  # as a column too, since CSV has no notes
        header.append("Shortened")
        rows = [[*row, "yes"] for row in rows]
    return Table(name, title, header, rows, remarks, bool(results.methods))


def _table_1(study: Study) -> Table:
    ticks = {
        "No parameter growth": (all, "keeps_size"),
        "No old examples": (all, "keeps_no_examples"),
        "Expands the network": (any, "expands"),
        "Searches architectures": (any, "searches"),
    }
    rows: list[list[Cell]] = []
    others = (method for results in study.benchmarks for method in results.compared())
    for method in papers.in_order([*papers.TABLE_1_METHODS, *others]):
        ran = [results for results in study.benchmarks if method in results.methods]
        told = [results.benchmark for results in ran if results.methods[method].told_task]
        cells = [
            TICK if combine(v for results in ran for v in results.values(method, fact)) else "no"
            for combine, fact in ticks.values()
        ]
        cells.append(", ".join(told) or "none")
        rows.append([method, *(cell if ran else NOT_RUN for cell in cells)])
    names = ", ".join(subject(results) for results in study.benchmarks) or "no benchmark"
    note = (
        f"Each tick is derived from the runs on {names}. The first two must be true of every "
        "run, the last two of at least one."
    )
    notes = [note, *seed_notes(study.benchmarks), *shortened_notes(study.benchmarks)]
    title = "Table 1. What each method needs and does"
    return Table("table-1", title, ["Method", *ticks, "Told task on"], rows, notes)


def _size_and_accuracy(study: Study, number: int, original: str) -> Table:
    results, figures = study.benchmark(original), papers.printed(original)
    printed = [method for method in papers.FIGURE_4_METHODS if method in figures]
    first, grown = papers.SIZES[original]
    quoted: dict[str, Column] = {
        "params": lambda method: f"{first} → {grown.get(method, first)}" * (method in printed),
        "accuracy %": _quoted(figures),
    }
    ours = {**_sizes(results), **_state(results), "Accuracy %": measured(results, "accuracy")}
    title = paper_title(f"Table {number}", "Size and accuracy", results, original)
    note = "rec-plus is ours, not the paper's. State is all that is kept besides the network."
    methods = [*printed, "rec-plus"]
    return _method_table(f"table-{number}", title, results, methods, ours, quoted, note)


def _table_4(study: Study) -> Table:
    results = study.benchmark(papers.PERMUTATION)
    title = paper_title("Table 4", "The terms of MWC", results, papers.PERMUTATION)
    ours = {"Accuracy %": measured(results, "accuracy")}
    quoted = {"accuracy %": _quoted(papers.TABLE_4)}
    return _method_table("table-4", title, results, papers.TABLE_4, ours, quoted)


def _retraining(name: str, title: str, results: Scenario) -> Table:
    parts = dict(zip(("old", "new", "accuracy"), (*results.parts, "Total"), strict=True))
    ours = {f"{part} %": measured(results, measure, ".2f") for measure, part in parts.items()}
    quoted = {
        f"{part} %": _quoted(papers.printed(results.benchmark, measure), ".2f")
        for measure, part in parts.items()
    }
    methods = papers.in_order([*papers.RETRAINING_METHODS, *results.methods])
    return _method_table(name, title, results, methods, ours | _sizes(results), quoted)


def paper_tables(study: Study) -> list[Table]:
    tables = [
        _table_1(study),
        _size_and_accuracy(study, 2, papers.PERMUTATION),
        _size_and_accuracy(study, 3, papers.CIFAR),
        _table_4(study),
    ]
    for original, numeral in papers.SCENARIOS.items():
        results = study.scenario(original)
        title = paper_title(f"Table {numeral}", "Retraining", results, original)
        tables.append(_retraining(f"table-{numeral.lower()}", title, results))
    return tables


def _all_measures(results: Benchmark) -> Table:
    accuracy, unknown = measured(results, "accuracy"), measured(results, "accuracy_task_unknown")
    told = {name for name, method in results.methods.items() if method.told_task}
    ours: dict[str, Column] = {
        "Accuracy %, task known": lambda m: accuracy(m) if m in told else NOT_APPLICABLE,
        "Accuracy %, task unknown": lambda m: unknown(m) if m in told else accuracy(m),
        "AUROC %": measured(results, "auroc"),
        "Forgetting": measured(results, "forgetting"),
        "Backward transfer": measured(results, "backward_transfer"),
        **_sizes(results),
        **_state(results),
    }
    figures = papers.printed(results.benchmark)
    quoted = {"accuracy %": _quoted(figures)}
    if aurocs := papers.printed(results.benchmark, "auroc"):
        quoted["AUROC %"] = _quoted(aurocs)
    expected = papers.FIGURE_6_METHODS if results.benchmark == papers.CUB else figures
    methods = papers.in_order([*expected, *ALWAYS_SHOWN, *results.planned, *results.methods])
    note = (
        "Forgetting is an old task's best earlier accuracy less its last; backward transfer is "
        "its last accuracy less that just after it was learned. Both are means over old tasks, "
        "in points. State is all that is kept besides the network's 4 bytes a parameter."
    )
    title = f"Size and accuracy of every method on {subject(results)}"
    return _method_table(f"size-{results.benchmark}", title, results, methods, ours, quoted, note)


def _choices(results: Benchmark) -> Table:
    header = ["Method", "Told task", "Seed", "Task", "Plans drawn", "Expansion", "Architecture"]
    header += ["Largest params", "Regularized %", "Teacher %", "Student %"]
    rows: list[list[Cell]] = [
        [
            method,
            yes_no(results.methods[method].told_task),
            *(Number(count, "d") for count in (run.seed, number, task.children)),
            ", ".join(choice.actions) or "none",
            choice.architecture,
            Number(task.peak_params, ",d"),
            *(Number(100 * a) for a in (choice.regularized, choice.teacher, choice.student)),
        ]
        for method in results.compared()
        for run in results.methods[method].runs
        for number, task in enumerate(run.tasks, 1)
        if (choice := task.choice)
    ]
    notes = ["Test accuracy on the new task after each step; the choice used validation data."]
    notes += ["A plan that is drawn twice is trained once.", *seed_notes([results])]
    notes += shortened_notes([results])
    title = f"The architecture chosen at each task on {subject(results)}"
    shown = rows or [["rec", *[NOT_RUN] * len(header[1:])]]
    return Table(f"choices-{results.benchmark}", title, header, shown, notes, bool(rows))


def benchmark_tables(study: Study) -> list[Table]:
    own_scenarios = [s for s in study.scenarios if s.benchmark not in papers.SCENARIOS]
    return [
        *map(_all_measures, study.benchmarks),
        *(
            _retraining(f"retraining-{s.benchmark}", f"Retraining on {subject(s)}", s)
            for s in own_scenarios
        ),
        *map(_choices, study.benchmarks),
    ]


def _epoch_settings(settings: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _epoch_settings(value, f"{prefix}{key}.")
        elif key.endswith("epochs") and value is not None:
            yield f"{prefix}{key} {value}"


def provenance_table(study: Study) -> Table:
    header = ["Benchmark", "Methods", "Told task", "Seeds", "Seed values", "Budget"]
    header += ["Methods' own epochs", "Shortened", "Hardware", "Python", "torch"]
    rows: list[list[Cell]] = []
    for results in study.everything:
        if not (results.methods and (budget := results.budget)):
            rows.append([results.benchmark, *[NOT_RUN] * len(header[1:])])
            continue
        alike = defaultdict(list)
        for name in papers.in_order(results.methods):
            method = results.methods[name]
            facts: tuple[Cell, ...] = (
                yes_no(method.told_task),
                Number(len(method.runs), "d"),
                ", ".join(str(run.seed) for run in method.runs),
                f"{budget.optimizer}, {budget.epochs:g} epochs, batch {budget.batch}, "
                f"{budget.train_examples:,} examples",
                ", ".join(_epoch_settings(method.settings)),
                budget.shortened or "no",
                *(method.machine.get(key, "") for key in ("hardware", "python", "torch")),
            )
            alike[facts].append(name)
        rows += [[results.benchmark, ", ".join(names), *facts] for facts, names in alike.items()]
    notes = [
        "Retraining stops early, so its epochs are an upper limit. REC's chains spend the epochs "
        "in each of three steps, unless they list their own; mwc-long takes three times the epochs."
    ]
    return Table("provenance", "Where and how each result was made", header, rows, notes)
