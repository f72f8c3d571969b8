"""What the two papers print, in percent. Shown as quoted, and never as a result of ours.

REC is Zhang et al., arXiv 1903.08362; Frosting is Zhu et al., arXiv 2001.01829.
"""

from collections.abc import Iterable

from lifelong.report.columns import FIRST_TASK, SECOND_TASK

PERMUTATION, VARIATION, CIFAR, CUB = "mnist-permutation", "mnist-variation", "cifar100", "cub200"
BIRDS = ("cub200-frozen", CUB)
BENCHMARKS = (PERMUTATION, VARIATION, CIFAR, *BIRDS)
VARIATIONAL = ("variational-mnist", "variational-cifar10")
SPLIT = ("split-mnist", "split-cifar10")
SCENARIOS = dict(zip(VARIATIONAL + SPLIT, ("I", "II", "III", "IV"), strict=True))

# The quick study draws the papers' tables, figures and claims from these.
STAND_INS = {
    PERMUTATION: "sample-permutation",
    CIFAR: "sample-classes",
    CUB: "sample-classes",
    "split-mnist": "sample-split",
}

OURS, FROZEN, CEILING = "rec-plus", "refit", "joint"
REPLAY = ("er", "derpp")
FIGURE_4_METHODS = ("sn", "net2net", "ewc", "net2net-ewc", "den", "mwc", "rec")
FIGURE_6_METHODS = ("ewc", "rewc", "mwc", "rec", "rec-all")
RETRAINING_METHODS = (
    "base", "scratch", "finetune", "ewc", "mas", "selfless", "boostnet", "frostnet",
)  # fmt: skip
SEARCHES = {
    "controller": "with REC's controller search",
    "random": "with a random search",
}
# Each must be true whether or not the rec-plus beside it searches.
ABLATIONS = {
    "no-kronecker": "without the Kronecker basis",
    "no-old-outputs": "without distilling old outputs",
    "no-expansion": "with no expansion",
    "with-search": SEARCHES["controller"],
    "random-search": SEARCHES["random"],
    "literal-compression": "with the literal compression",
    "no-merge": "with the teacher in the network's place",
    "no-moments": "merged by a running mean",
    "no-weighting": "with all positions alike in the moments",
    "no-carry": "with the old statistics left as they were",
}
ORDER = (
    "base", "scratch", "finetune", "sn", "net2net", "ewc", "net2net-ewc", "ewc-l1", "ewc-l21",
    "rewc", "lwf", "gem", "pgn", "den", "mwc", "mwc-long", "rec", "rec-all", "rec-plus", "mas",
    "si", "er", "derpp", "icarl", "refit", "ranpac", "slca", "joint", "selfless", "boostnet",
    "frostnet", *ABLATIONS,
)  # fmt: skip

FIGURE_4 = {
    PERMUTATION: (17.4, 32.1, 84.4, 81.8, 94.9, 93.8, 95.7),
    VARIATION: (17.7, 59.3, 61.4, 64.6, 71.0, 70.3, 71.5),
    CIFAR: (16.3, 20.8, 41.9, 47.2, None, 55.6, 59.7),
}
TABLE_4 = {"ewc": 84.4, "ewc-l1": 87.7, "ewc-l21": 88.5, "mwc": 94.0}
# The first network's size, and the last one's where it differs.
SIZES = {
    PERMUTATION: ("0.01M", {"net2net": "0.02M", "net2net-ewc": "0.02M", "den": "0.14M"}),
    CIFAR: ("4M", {"net2net": "6.3M", "net2net-ewc": "7.4M"}),
}
TABLES_I_TO_IV = {
    "variational-mnist": {
        FIRST_TASK: (99.21, 98.70, 99.21, 98.90, 98.89, 98.60, 98.91, 99.20),
        SECOND_TASK: (28.29, 75.47, 26.62, 81.17, 69.07, 30.36, 88.30, 90.12),
        "accuracy": (63.52, 86.99, 62.67, 89.95, 83.85, 64.30, 93.52, 98.18),
    },
    "variational-cifar10": {
        FIRST_TASK: (65.99, 60.77, 62.07, 61.91, 60.94, 61.98, 63.63, 64.56),
        SECOND_TASK: (30.13, 43.09, 44.63, 46.40, 43.63, 33.97, 45.80, 46.46),
        "accuracy": (48.10, 51.55, 52.00, 54.15, 52.30, 47.95, 54.26, 55.52),
    },
    "split-mnist": {
        FIRST_TASK: (99.84, 99.57, 99.53, 99.49, 99.16, 99.40, 99.73, 99.63),
        SECOND_TASK: (0.00, 95.62, 96.26, 95.62, 90.08, 90.74, 96.28, 96.65),
        "accuracy": (49.92, 97.60, 97.90, 97.56, 94.62, 95.07, 98.00, 98.14),
    },
    "split-cifar10": {
        FIRST_TASK: (75.90, 43.59, 60.10, 59.21, 64.02, 65.35, 62.52, 64.98),
        SECOND_TASK: (0.00, 65.18, 56.39, 55.20, 51.84, 43.44, 57.91, 56.93),
        "accuracy": (37.95, 54.39, 58.24, 57.21, 52.30, 54.40, 60.22, 60.96),
    },
}
CORRECTED_TOTALS = {"variational-mnist": {"frostnet": 94.66}, "split-cifar10": {"mas": 57.93}}

REC_CAVEAT = (
    "Paper figures are quoted from Zhang et al. (arXiv 1903.08362), not measured here. That paper "
    "does not say how its heads are shared, so its protocol probably differs."
)
FROSTING_CAVEAT = (
    "Paper figures are quoted from Zhu et al. (arXiv 2001.01829), not measured here. In its "
    "authors' code the baselines lack BatchNorm and a batch hardly mixes old and new data, so "
    "the protocols differ."
)
ERRATA = {
    PERMUTATION: "The paper's 0.01M network has 89,610 parameters, and it prints 93.8 for MWC in "
    "Table 2 but 94.0 in Table 4.",
    "variational-mnist": "The printed FrostNet total, 98.18, is not the mean of its row (94.66).",
    "split-cifar10": "The printed MAS total, 52.30, is not the mean of its row (57.93).",
}


def printed(benchmark: str, measure: str = "accuracy") -> dict[str, float]:
    """Each method's printed figure; empty where the papers have none."""
    if benchmark in TABLES_I_TO_IV and measure in TABLES_I_TO_IV[benchmark]:
        return dict(zip(RETRAINING_METHODS, TABLES_I_TO_IV[benchmark][measure], strict=True))
    if benchmark in FIGURE_4 and measure == "accuracy":
        figures = zip(FIGURE_4_METHODS, FIGURE_4[benchmark], strict=True)
        table_4 = TABLE_4 if benchmark == PERMUTATION else {}
        return table_4 | {method: figure for method, figure in figures if figure}
    return {"den": 92.3, "rec": 88.7} if (benchmark, measure) == (CIFAR, "auroc") else {}


def margin(benchmark: str, measure: str, winner: str, rival: str) -> float | None:
    """The winner's printed lead in points, with the errata corrected."""
    figures = printed(benchmark, measure)
    if measure == "accuracy":
        figures |= CORRECTED_TOTALS.get(benchmark, {})
    if rival in ("ewc-l1", "ewc-l21") and (benchmark, measure) == (PERMUTATION, "accuracy"):
        figures = TABLE_4
    return figures[winner] - figures[rival] if {winner, rival} <= figures.keys() else None


def in_order(methods: Iterable[str]) -> list[str]:
    """Without repeats: the known methods in their usual order, then the others by name."""
    names = set(methods)
    return [name for name in ORDER if name in names] + sorted(names.difference(ORDER))
