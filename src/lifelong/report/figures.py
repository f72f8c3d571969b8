"""The figures, drawn to PNG and PDF bytes that depend on the results alone."""

import io
import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from PIL import Image

from lifelong.report import papers
from lifelong.report.formats import NOT_RUN, one_line
from lifelong.report.results import AfterTask, Benchmark, Scenario, Study
from lifelong.report.style import look
from lifelong.report.tables import paper_title, seed_notes, shortened_notes, subject

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with dollar signs stays text
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handlelength": 3,
    "legend.columnspacing": 1,
    "pdf.fonttype": 42,
}
DPI = 110
# Inches. Placing the axes by hand is several times faster than a layout engine.
PANEL_WIDTH, PLOT_HEIGHT, LEGEND_LINE, NOTE_LINE = 4.8, 3.2, 0.175, 0.15
LABEL_LENGTH = 19
TOLD = "† is told the task at test time."
BARS = f"Lines are means over seeds, bars ± one deviation. {TOLD}"
Score = Callable[[AfterTask], float]


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    png: bytes
    pdf: bytes


class Sheet:
    """A titled grid of panels, with room for a legend under each and for notes at the foot."""

    def __init__(self, title: str, titles: list[str], entries: int, notes: list[str]) -> None:
        count = max(len(titles), 1)
        columns = 2 if count == 4 else min(count, 3)
        panel = PANEL_WIDTH if columns > 1 else 1.8 * PANEL_WIDTH
        width, row = columns * panel, PLOT_HEIGHT + 0.95 + LEGEND_LINE * math.ceil(entries / 2)
        foot = textwrap.wrap(" ".join(notes), int(16 * width))
        height = 0.4 + math.ceil(count / columns) * row + NOTE_LINE * (len(foot) + 1)
        self.title, self.figure = title, Figure(figsize=(width, height), dpi=DPI)
        self.figure.text(0.15 / width, 1 - 0.28 / height, one_line(title), size=11, weight="bold")
        self.figure.text(0.15 / width, 0.1 / height, "\n".join(foot), size=7.5, color="#444444")
        self.panels: list[Axes] = []
        for index, heading in enumerate(titles or [""]):
            down, across = divmod(index, columns)
            left, bottom = across * panel + 0.7, height - 0.75 - down * row - PLOT_HEIGHT
            box = (left / width, bottom / height, (panel - 0.95) / width, PLOT_HEIGHT / height)
            self.panels.append(self.figure.add_axes(box))
            self.panels[-1].set_title(one_line(heading), y=1)

    def finish(self, name: str, if_empty: str = NOT_RUN) -> Picture:
        for axes in self.panels:
            if not axes.has_data():
                axes.set_axis_off()
                axes.text(0.5, 0.5, if_empty, ha="center", size=14, transform=axes.transAxes)
        png, pdf = io.BytesIO(), io.BytesIO()
        canvas = FigureCanvasAgg(self.figure)
        canvas.draw()
        pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        # A palette makes the file a third of the size; this method keeps rare colours true.
        pixels.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(png, "png")
        self.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        return Picture(name, self.title, png.getvalue(), pdf.getvalue())


def _label(results: Benchmark | Scenario, method: str) -> str:
    name = one_line(method)
    short = name if len(name) <= LABEL_LENGTH else f"{name[: LABEL_LENGTH - 7]}…{name[-6:]}"
    return short + "†" * results.methods[method].told_task


def _legend(axes: Axes, entries: list[tuple[float, Any, str]]) -> None:
    """Under the panel and best first, so that it reads in the order of the lines' ends."""
    if entries:
        _, handles, labels = zip(*sorted(entries, key=lambda entry: -entry[0]), strict=True)
        below = (0.45, -0.13)
        axes.legend(handles, labels, loc="upper center", bbox_to_anchor=below, ncols=2)


def _lines(
    axes: Axes,
    results: Benchmark,
    methods: list[str],
    score: Score,
    x: Sequence[int],
    quoted: dict[str, float] | None = None,
    marks_told: bool = True,
) -> None:
    entries = []
    for method in methods:
        by_seed = np.array(results.curves(method, score))
        mean, style = by_seed.mean(0), look(method)
        (line,) = axes.plot(x, mean, markevery=math.ceil(len(x) / 12), **style)
        if len(by_seed) > 1:
            spread = by_seed.std(0, ddof=1)
            axes.vlines(x, mean - spread, mean + spread, style["color"], linewidth=0.6)
        label = _label(results, method).removesuffix("" if marks_told else "†")
        paper = f" (paper {quoted[method]})" if quoted and method in quoted else ""
        entries.append((mean[-1], line, f"{label} {mean[-1]:.1f}{paper}"))
    if len(x) <= 12:
        axes.set_xticks(x)
    _legend(axes, entries)


def _run_notes(shown: Sequence[Benchmark | Scenario]) -> list[str]:
    return seed_notes(shown) + shortened_notes(shown)


def _sheet(title: str, shown: Sequence[Benchmark | Scenario], *notes: str) -> Sheet:
    entries = max((len(results.compared()) for results in shown), default=0)
    return Sheet(title, [subject(r) for r in shown], entries, [*notes, *_run_notes(shown)])


def _numbered(label: str, about: str, shown: list[Benchmark]) -> str:
    if all(results.benchmark in papers.BENCHMARKS for results in shown):
        return f"{label}. {about}"
    return f"In the form of {label}. {about}, on this study's own benchmarks"


def _mean_accuracy(task: AfterTask) -> float:
    return 100 * fmean(task.accuracy)


def _task_numbers(results: Benchmark) -> range:
    return range(1, results.tasks + 1)


def _figure_4(shown: list[Benchmark]) -> Picture:
    quotes = [papers.printed(results.benchmark) for results in shown]
    title = _numbered("Figure 4", "Mean accuracy", shown)
    sheet = _sheet(title, shown, BARS, *[papers.REC_CAVEAT] * any(quotes))
    for axes, results, quoted in zip(sheet.panels, shown, quotes, strict=False):
        _lines(axes, results, results.compared(), _mean_accuracy, _task_numbers(results), quoted)
        axes.set(xlabel="Tasks learned", ylabel="Mean test accuracy on the tasks so far (%)")
    return sheet.finish("figure-4")


def _figure_5(shown: list[Benchmark]) -> Picture:
    sheet = _sheet(_numbered("Figure 5", "Forgetting of task 1", shown), shown, BARS)
    for axes, results in zip(sheet.panels, shown, strict=False):
        x = _task_numbers(results)
        _lines(axes, results, results.compared(), lambda task: 100 * task.accuracy[0], x)
        axes.set(xlabel="Tasks learned", ylabel="Test accuracy on task 1 (%)")
    return sheet.finish("figure-5")


def _figure_6(results: Benchmark) -> Picture:
    methods = [m for m in (*papers.FIGURE_6_METHODS, "rec-plus") if m in results.methods]
    title = paper_title("Figure 6", "Accuracy", results, papers.CUB)
    notes = [BARS, "rec is the paper's REC-new.", *_run_notes([results])]
    sheet = Sheet(title, ["Task known", "Task unknown"], len(methods), notes)
    classes = np.cumsum(results.classes_per_task).tolist()
    _lines(sheet.panels[0], results, methods, _mean_accuracy, classes)
    _lines(
        sheet.panels[1],
        results,
        [method for method in methods if results.values(method, "accuracy_task_unknown")],
        lambda task: 100 * fmean(task.accuracy_task_unknown or [math.nan]),
        classes,
        marks_told=False,
    )
    for axes in sheet.panels:
        axes.set(xlabel="Classes learned", ylabel="Mean test accuracy on the tasks so far (%)")
    return sheet.finish("figure-6")


def _points(axes: Axes, results: Benchmark | Scenario, x: Callable[[str], float], y: str) -> None:
    entries = []
    for method in results.compared():
        style = look(method)
        style.update(linestyle="", markersize=1.5 * style["markersize"])
        (point,) = axes.plot(x(method), 100 * fmean(results.values(method, y)), **style)
        accuracy = 100 * fmean(results.values(method, "accuracy"))
        entries.append((accuracy, point, f"{_label(results, method)} {accuracy:.1f}"))
    _legend(axes, entries)


def _accuracy_against_size(shown: list[Benchmark]) -> Picture:
    sheet = _sheet("Accuracy against size, after the last task", shown, "Means over seeds.", TOLD)
    for axes, results in zip(sheet.panels, shown, strict=False):
        sizes = {method: fmean(results.values(method, "bytes_kept")) for method in results.methods}
        _points(axes, results, sizes.__getitem__, "accuracy")
        axes.set(xscale="log", xlabel="Network and state (bytes)", ylabel="Test accuracy (%)")
        axes.minorticks_off()
        if sizes:
            low, high = min(sizes.values()) / 1.6, max(sizes.values()) * 1.6
            steps = (1, 3) if high / low > 30 else (1, 2, 5)
            axes.set_xticks([step * 10**power for power in range(13) for step in steps])
            axes.set_xlim(low, high)
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return sheet.finish("accuracy-against-size")


def _architectures(shown: list[Benchmark]) -> Picture:
    growing = [[m for m in r.compared() if any(r.values(m, "expands"))] for r in shown]
    notes = [BARS, "REC's methods compress it again. Methods that never expand are left out."]
    title, entries = "The largest network trained at each task", max(map(len, growing), default=0)
    sheet = Sheet(title, [subject(r) for r in shown], entries, notes + _run_notes(shown))
    for axes, results, methods in zip(sheet.panels, shown, growing, strict=False):
        if methods:
            first = min(min(results.values(method, "params_first")) for method in methods)
            _lines(axes, results, methods, _size_over(first), _task_numbers(results))
            axes.set(xlabel="Task", ylabel="Parameters, as a multiple of the first network's")
    return sheet.finish("architectures", f"expansion {NOT_RUN}")


def _size_over(first: float) -> Score:
    return lambda task: task.peak_params / first


def _retraining(shown: list[Scenario]) -> Picture:
    note = "Means over seeds; the legend gives the total. The base, not retrained, is left out."
    sheet = _sheet("Retraining: accuracy on old and new data", shown, note)
    for axes, results in zip(sheet.panels, shown, strict=False):
        methods = {name: method for name, method in results.methods.items() if name != "base"}
        old = {name: 100 * fmean(results.values(name, "old")) for name in methods}
        _points(axes, results.model_copy(update={"methods": methods}), old.__getitem__, "new")
        axes.set(xlabel=f"{results.parts[0]} (%)", ylabel=f"{results.parts[1]} (%)")
    return sheet.finish("retraining")


def _heat_maps(results: Benchmark) -> Picture:
    """Every method's matrix as tiles of one image, which draws far faster than an axes each."""
    methods, tasks, across = papers.in_order(results.methods), results.tasks, 6
    gap = math.ceil(tasks / 3)
    pitch = tasks + gap
    note = (
        f"In each tile, rows are the network after task 1 (top) to {tasks}, and columns the task "
        f"tested, from 1 (left). Means over seeds. {TOLD}"
    )
    title = f"Task-by-task accuracy on {subject(results)}"
    sheet = Sheet(title, [""], len(methods), [note, *_run_notes([results])])
    axes = sheet.panels[0]
    tiles = np.full((pitch * math.ceil(len(methods) / across), pitch * across), np.nan)
    for index, method in enumerate(methods):
        top, left = index // across * pitch + gap, index % across * pitch
        for row in range(tasks):
            scores = [run.tasks[row].accuracy for run in results.methods[method].runs]
            tiles[top + row, left : left + row + 1] = 100 * np.mean(scores, 0)
        axes.text(left - 0.5, top - 0.5, _label(results, method), size=7.5, va="bottom")
    if methods:
        axes.set(position=(0.02, 0.1, 0.88, 0.83), anchor="NW")
        axes.set_axis_off()
        image = axes.imshow(tiles, cmap="viridis", vmax=100, interpolation="none")
        bar = sheet.figure.add_axes((0.91, 0.2, 0.015, 0.6))
        sheet.figure.colorbar(image, cax=bar, label="Test accuracy (%)")
    return sheet.finish(f"heat-maps-{results.benchmark}")


def _pictures(study: Study) -> Iterator[Picture]:
    without_cub = [results for results in study.benchmarks if results.benchmark != papers.CUB]
    yield _figure_4(without_cub)
    yield _figure_5(without_cub)
    yield _figure_6(study.benchmark(papers.CUB))
    yield _accuracy_against_size(study.benchmarks)
    yield _architectures(study.benchmarks)
    yield from map(_heat_maps, study.benchmarks)
    yield _retraining(study.scenarios)


def draw_figures(study: Study) -> list[Picture]:
    with matplotlib.style.context(["default", STYLE]):  # whatever the user's matplotlibrc says
        return list(_pictures(study))
