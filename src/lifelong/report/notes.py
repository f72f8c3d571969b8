"""The words that tables and figures share."""

from collections.abc import Iterable

from lifelong.report.study import Benchmark

SPREAD = "Test accuracy, mean ± deviation over seeds; a single seed has no deviation."
MEASURES = (
    "Accuracy is the mean over tasks after the last one, and in the class-incremental setting that "
    "over all test images where their counts were recorded. Average incremental accuracy is the "
    "mean of that after each task. Forgetting is an old task's best earlier accuracy less its "
    "last, as a mean over old tasks, in points."
)
TIME = (
    "Training time leaves out the tests. It is elapsed time on a GPU, and on a CPU processor time, "
    "summed over threads."
)
TRAINED = "Tasks trained are those on which it chose to train the backbone, as a mean over seeds."
ORDERS = (
    "Where seeds are class orders, the shared order is the one, or those, that all methods ran."
)


def shortened_notes(shown: Iterable[Benchmark]) -> list[str]:
    notes = []
    for each in shown:
        notes += [f"Shortened run of {each.name}: {each.shortened}."] * bool(each.shortened)
        notes += [f"{each.name} is scored on validation images instead."] * each.is_validation
    return notes


def run_notes(shown: list[Benchmark]) -> list[str]:
    """For where there is no column of seeds: the usual count, and the methods that depart."""
    notes = []
    for benchmark in shown:
        if benchmark.ran:
            *fewer, (most, _) = benchmark.methods.groupby("seeds")
            others = "".join(f"; {count} for {', '.join(of.index)}" for count, of in fewer[::-1])
            seeds = "Class orders" if benchmark.has_orders else "Seeds"
            notes.append(f"{seeds} on {benchmark.name}: {most}{others}.")
    return notes + shortened_notes(shown)


def paper_title(number: str, about: str, benchmark: Benchmark, original: str) -> tuple[str, str]:
    """The number and the caption, which never pass a stand-in off as the paper's benchmark."""
    caption = f"{about} on {benchmark.subject}"
    if benchmark.name == original:
        return number, caption
    return f"In the form of {number}", f"{caption}, not the paper's {original}"
