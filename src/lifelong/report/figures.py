"""The figures. Where a benchmark has too many methods for one panel, it gets several."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, Formatter, MaxNLocator, StrMethodFormatter

from lifelong.report import papers
from lifelong.report.columns import FIRST_TASK, SECOND_TASK
from lifelong.report.formats import one_line
from lifelong.report.notes import ORDERS, TIME, paper_title, run_notes
from lifelong.report.sheet import STYLE, Picture, Sheet
from lifelong.report.study import Benchmark, Study
from lifelong.report.style import look

MOST_CURVES, MOST_POINTS = 8, 14  # in a panel; the latter is what its legend has room for
LABEL_LENGTH = 19
ROUND = [1, 2, 5, 10]  # steps between ticks
FEATURED = (*papers.FIGURE_4_METHODS, papers.OURS)  # these share a benchmark's first panel
BARS = "Lines are means over seeds, bars ± one deviation."
ONCE = "A level line with one point is a method that trains once, on everything."
RING: dict[str, Any] = {"s": 170, "facecolors": "none", "edgecolors": "#444444", "linewidths": 0.7}
MEAN_ACCURACY = "Accuracy on the tasks so far (%)"


@dataclass(frozen=True)
class Plot:
    """What to draw for one benchmark."""

    benchmark: Benchmark
    points: pd.DataFrame  # method, x, y, spread, and the score that the legend gives
    x_label: str
    y_label: str
    heading: str = ""
    quoted: dict[str, float] = field(default_factory=dict)
    log_ticks: Formatter | None = None  # makes the x axis logarithmic
    ringed: tuple[str, ...] = ()
    most: int = MOST_CURVES

    @property
    def panels(self) -> list[list[str]]:
        methods = list(self.points.method.unique())
        groups = [methods]
        if len(methods) > self.most:
            groups = [[m for m in methods if (m in FEATURED) == first] for first in (True, False)]
        return [
            part.tolist()
            for group in filter(None, groups)
            for part in np.array_split(np.array(group, object), math.ceil(len(group) / self.most))
        ]


def _curves(benchmark: Benchmark, y: pd.Series, y_label: str, x: str = "task") -> Plot:
    rows = benchmark.rows.assign(x=benchmark.rows[x], y=y).dropna(subset="y")
    by_point = rows[rows.method.isin(benchmark.compared)].groupby(["method", "x"], sort=False)
    points = by_point.y.agg(y="mean", spread="std", score="mean").reset_index()
    return Plot(benchmark, points, "Tasks learned" if x == "task" else "Classes learned", y_label)


def _scatter(benchmark: Benchmark, x: pd.Series, y: pd.Series, x_label: str, y_label: str) -> Plot:
    points = pd.DataFrame({"x": x, "y": 100 * y, "score": 100 * benchmark.like_for_like})
    points = points.loc[[name for name in benchmark.compared if name != "base"]].dropna()
    return Plot(benchmark, points.reset_index(), x_label, y_label)


def _label(benchmark: Benchmark, method: str) -> str:
    name = one_line(method)
    short = name if len(name) <= LABEL_LENGTH else f"{name[: LABEL_LENGTH - 7]}…{name[-6:]}"
    return short + " (told task)" * benchmark.is_helped(method)


def _draw(axes: Axes, plot: Plot, methods: list[str]) -> None:
    benchmark, entries, are_curves = plot.benchmark, [], "spread" in plot.points
    for method in methods:
        points, style = plot.points[plot.points.method == method], look(method, benchmark.ran)
        x, y, score = (points[key].to_numpy() for key in ("x", "y", "score"))
        if not are_curves:
            style.update(linestyle="", markersize=1.5 * style["markersize"])
        elif (spread := points.spread.fillna(0).to_numpy()).any():
            axes.vlines(x, y - spread, y + spread, style["color"], linewidth=0.6)
        (line,) = axes.plot(x, y, markevery=math.ceil(len(x) / 12), **style)
        if are_curves and benchmark.trains_once(method):
            axes.plot([plot.points.x.min(), x[-1]], [y[-1]] * 2, markevery=[], **style)
        key = (line, axes.scatter(x, y, **RING)) if method in plot.ringed else line
        paper = f" (paper {plot.quoted[method]})" if method in plot.quoted else ""
        entries.append((score[-1], key, f"{_label(benchmark, method)} {score[-1]:.1f}{paper}"))
    # Best first, so that the legend reads in the order of the lines' ends.
    _, lines, labels = zip(*sorted(entries, key=lambda entry: -entry[0]), strict=True)
    axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), scatteryoffsets=[0.5])
    # All of the benchmark's points set the scale, so that its panels compare by eye.
    bar = plot.points.spread.fillna(0) if are_curves else 0
    for ends in (plot.points.y - bar, plot.points.y + bar):
        axes.update_datalim(np.column_stack([plot.points.x, ends]))
    axes.set(xlabel=one_line(plot.x_label), ylabel=one_line(plot.y_label))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=ROUND))
    if plot.ringed:
        axes.margins(y=0.08)
    if plot.log_ticks:
        low, high = plot.points.x.min() / 1.6, plot.points.x.max() * 1.6
        steps = (1,) if high / low > 300 else (1, 3) if high / low > 30 else (1, 2, 5)
        ticks = [step * 10**power for power in range(-4, 13) for step in steps]
        axes.set(xscale="log", xticks=[t for t in ticks if low <= t <= high], xlim=(low, high))
        axes.minorticks_off()
        axes.xaxis.set_major_formatter(plot.log_ticks)
    elif not are_curves:
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=ROUND))
    elif plot.points.x.nunique() <= 10:
        axes.set_xticks(plot.points.x.unique())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=ROUND))


def _figure(name: str, title: str, plots: list[Plot], *notes: str) -> Iterator[Picture]:
    """One picture, or none if there is nothing to draw."""
    panels = [(plot, plot.panels) for plot in plots if len(plot.points)]
    if not panels:
        return
    shown = list(dict.fromkeys(plot.benchmark for plot, _ in panels))
    sheet = Sheet(title, sum(len(groups) for _, groups in panels), [*notes, *run_notes(shown)])
    for plot, groups in panels:
        for number, methods in enumerate(groups, 1):
            part = f" ({number} of {len(groups)})" * (len(groups) > 1)
            _draw(sheet.add_panel((plot.heading or plot.benchmark.subject) + part), plot, methods)
    yield sheet.finish(name)


def _figures_4_and_5(study: Study) -> Iterator[Picture]:
    shown = [each for each in study.drawn if each.name not in papers.BIRDS]  # in Figure 6
    notes = [BARS] + [ONCE] * any(each.trains_once(name) for each in shown for name in each.ran)

    def title(number: int, about: str) -> str:
        if any(each.name in papers.BENCHMARKS for each in shown):
            return f"Figure {number}. {about}"
        return f"In the form of Figure {number}. {about}" if study.follows_rec else about

    means = [_curves(each, 100 * each.rows.accuracy, MEAN_ACCURACY) for each in shown]
    means = [replace(plot, quoted=papers.printed(plot.benchmark.name)) for plot in means]
    caveat = [papers.REC_CAVEAT] * any(plot.quoted for plot in means)
    yield from _figure("figure-4", title(4, "Mean accuracy"), means, *notes, *caveat)
    firsts = [_curves(b, 100 * b.rows[FIRST_TASK], "Accuracy on task 1 (%)") for b in shown]
    yield from _figure("figure-5", title(5, "Forgetting of task 1"), firsts, *notes)


def _birds(benchmark: Benchmark) -> list[Plot]:
    methods = benchmark.with_rival([*papers.FIGURE_6_METHODS, papers.OURS, papers.CEILING])
    rows = benchmark.rows[benchmark.rows.method.isin(methods)]
    headings = {
        "accuracy": benchmark.subject,
        "accuracy_task_unknown": f"{benchmark.label}, task unknown",
        "accuracy_task_known": f"{benchmark.label}, task known",
    }
    return [
        replace(_curves(benchmark, 100 * rows[key], MEAN_ACCURACY, "classes"), heading=heading)
        for key, heading in headings.items()
    ]


def _figure_6(study: Study) -> Iterator[Picture]:
    if shown := list(filter(None, map(study.in_place_of, papers.BIRDS))):
        is_papers = shown[0].name in papers.BIRDS
        words = paper_title("Figure 6", "Accuracy", shown[0], papers.CUB)
        title = "Figure 6. Accuracy on CUB-200" if is_papers else ". ".join(words)
        plots = [plot for each in shown for plot in _birds(each)]
        yield from _figure("figure-6", title, plots, BARS, "rec is the paper's REC-new.")


def _size(benchmark: Benchmark) -> Plot:
    labels = "Network and state (bytes)", "Accuracy (%)"
    plot = _scatter(benchmark, benchmark.methods.bytes_kept, benchmark.like_for_like, *labels)
    return replace(plot, log_ticks=EngFormatter(sep=""))


def _costs(benchmark: Benchmark) -> Iterator[Plot]:
    means, labels = benchmark.methods, ("Training time (minutes)", "Accuracy (%)")
    time = _scatter(benchmark, means.minutes[means.minutes > 0], benchmark.like_for_like, *labels)
    for plot in (
        replace(time, log_ticks=StrMethodFormatter("{x:,g}")),
        replace(_size(benchmark), x_label="Network, state and images (bytes)"),
    ):
        yield replace(plot, ringed=tuple(means.index[~means.keeps_no_examples]), most=MOST_POINTS)


def _accuracy_note(shown: list[Benchmark]) -> str:
    orders = any(each.has_orders for each in shown)
    return "Means over seeds." + f" {ORDERS} Accuracy is then on that order." * orders


def _growth(benchmark: Benchmark) -> Plot:
    rows = benchmark.rows[benchmark.rows.method.map(benchmark.methods.expands).astype(bool)]
    return _curves(benchmark, rows.peak_params / rows.params_first, "Size / first network's size")


def _old_and_new(scenario: Benchmark) -> Plot:
    labels = (f"{part} (%)" for part in scenario.file.parts)
    means = scenario.methods
    return _scatter(scenario, 100 * means[FIRST_TASK], means[SECOND_TASK], *labels)


def _heat_maps(benchmark: Benchmark) -> Picture:
    """Every method's matrix as tiles of one image, which draws far faster than an axes each."""
    tasks, across = benchmark.rows.task.max(), min(max(len(benchmark.ran), 3), 7)
    gap, down = math.ceil(tasks / 3), math.ceil(len(benchmark.ran) / across)
    pitch = tasks + gap
    note = (
        f"In each tile, rows are the network after task 1 (top) to {tasks}, and columns the task "
        "tested, from 1 (left). Means over seeds."
    )
    if any(map(benchmark.trains_once, benchmark.ran)):
        note += " A method that trains once, on everything, has only the last row."
    notes = [note, *run_notes([benchmark])]
    sheet = Sheet("Task-by-task accuracy", 1, notes, plot=(1.3 * across + 0.4, 1.3 * down))
    axes = sheet.add_panel(benchmark.subject)
    matrix = benchmark.rows.filter(like="accuracy_on_").iloc[:, :tasks]
    means = 100 * matrix.groupby([benchmark.rows.method, benchmark.rows.task]).mean()
    tiles = np.full((pitch * down, pitch * across), np.nan)
    for index, method in enumerate(benchmark.ran):
        top, left = index // across * pitch + gap, index % across * pitch
        tiles[top : top + tasks, left : left + tasks] = means.loc[method].reindex(
            range(1, tasks + 1)
        )
        axes.text(left - 0.5, top - 0.5, _label(benchmark, method), size=7.5, va="bottom")
    axes.set_anchor("W")
    axes.set_axis_off()
    image = axes.imshow(tiles, cmap="viridis", vmax=100, interpolation="none")
    bar = axes.inset_axes((1.01, 0, 0.1 / across, 0.9))
    sheet.figure.colorbar(image, cax=bar, label="Accuracy (%)")
    return sheet.finish(f"heat-maps-{benchmark.name}")


def _pictures(study: Study) -> Iterator[Picture]:
    yield from _figures_4_and_5(study)
    yield from _figure_6(study)
    timed = [each for each in study.benchmarks if each.is_timed and len(each.compared) > 2]
    yield from _figure(
        "accuracy-against-cost",
        "Accuracy against cost, after the last task",
        [plot for each in timed for plot in _costs(each)],
        "A ring marks a method that keeps old images.",
        TIME,
        _accuracy_note(timed),
    )
    others = [each for each in study.drawn if each not in timed]
    yield from _figure(
        "accuracy-against-size",
        "Accuracy against size, after the last task",
        [_size(each) for each in others],
        _accuracy_note(others),
    )
    yield from _figure(
        "architectures",
        "The largest network trained at each task",
        [_growth(each) for each in study.drawn],
        BARS,
        "REC's methods compress it again. Methods that never expand are left out.",
    )
    yield from (_heat_maps(each) for each in study.drawn if each.ran)
    yield from _figure(
        "retraining",
        "Retraining: accuracy on old and new data",
        [_old_and_new(each) for each in study.scenarios],
        "Means over seeds; the legend gives the total. The base, not retrained, is left out.",
    )


def draw_figures(study: Study) -> list[Picture]:
    with matplotlib.style.context(["default", STYLE]):  # whatever the user's matplotlibrc says
        return list(_pictures(study))
