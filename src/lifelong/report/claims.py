"""What the papers claim, each as a comparison that the runs can test."""

from dataclasses import dataclass
from itertools import product

from lifelong.report import papers
from lifelong.report.columns import FIRST_TASK, SECOND_TASK
from lifelong.report.papers import BIRDS, CIFAR, PERMUTATION, SPLIT, VARIATION, VARIATIONAL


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
    is_main: bool = False  # the paper leads with it, and so does the report

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return list(product(self.winners.split(), self.rivals.split() or [""]))


MNIST = (PERMUTATION, VARIATION)
TEN_TASKS = (*MNIST, CIFAR)
BOTH = VARIATIONAL + SPLIT
REC_BASELINES = "sn net2net ewc net2net-ewc"
RETRAINED = "scratch finetune ewc mas selfless"
PENALISED = "ewc mas selfless"
COUNTED = ("keeps_size", "adds_less_than_its_base")  # exact in each run, so one seed decides

# fmt: off
REC_CLAIMS = [
    Claim("MWC beats EWC", papers.BENCHMARKS, "mwc", "ewc", is_main=True),
    Claim("The l1 term improves EWC", (PERMUTATION,), "ewc-l1", "ewc"),
    Claim("The l2,1 term improves EWC", (PERMUTATION,), "ewc-l21", "ewc"),
    Claim("l2,1 matters more than l1", (PERMUTATION,), "ewc-l21", "ewc-l1"),
    Claim("MWC beats either term alone", (PERMUTATION,), "mwc", "ewc-l1 ewc-l21"),
    Claim("REC beats MWC", TEN_TASKS, "rec", "mwc", is_main=True),
    Claim("REC beats MWC given as many epochs (our control)", TEN_TASKS, "rec", "mwc-long"),
    Claim("REC beats fine-tuning, Net2Net, EWC and Net2Net-EWC", TEN_TASKS, "rec", REC_BASELINES),
    Claim("REC beats DEN with fewer parameters", MNIST, "rec", "den", smaller=True, is_main=True),
    Claim("REC nears DEN's AUROC with fewer parameters", (CIFAR,), "rec", "den", "auroc", 4, True),
    Claim("MWC matches DEN with fewer parameters", (PERMUTATION,), "mwc", "den", slack=2,
          smaller=True),
    Claim("Expanding beats regularizing alone", MNIST, "den rec", "ewc mwc"),
    Claim("Net2Net alone does worse than EWC", TEN_TASKS, "ewc", "net2net"),
    Claim("EWC improves Net2Net", TEN_TASKS, "net2net-ewc", "net2net"),
    Claim("MWC and REC keep task 1 best", (PERMUTATION,), "mwc rec", f"{REC_BASELINES} den",
          FIRST_TASK),
    Claim("MWC and REC keep task 1 best", (CIFAR,), "mwc rec", REC_BASELINES, FIRST_TASK),
    Claim("DEN keeps task 1 better than REC", (VARIATION,), "den", "rec", FIRST_TASK),
    Claim("The last rotation restores some of task 1", (VARIATION,), "sn net2net", "",
          "first_task_rebound"),
    Claim("Compression costs almost nothing (student less teacher, on the new task only)",
          papers.BENCHMARKS, "rec", "", "compression_change", 1),
    Claim("REC keeps the first network's size", papers.BENCHMARKS, "rec", "", "keeps_size",
          is_main=True),
    Claim("MWC matches R-EWC", BIRDS, "mwc", "rewc", slack=2),
    Claim("REC-new matches MWC", BIRDS, "rec", "mwc", slack=2),
    Claim("REC-all beats REC-new", BIRDS, "rec-all", "rec"),
    Claim("REC needs less tuning than DEN", (PERMUTATION,), ""),
    Claim("REC takes longer to train than the others", (PERMUTATION,), ""),
]
FROSTING_CLAIMS = [
    Claim("FrostNet is first", BOTH, "frostnet", f"base {RETRAINED} boostnet", is_main=True),
    Claim("BoostNet is ahead of all but FrostNet", BOTH, "boostnet", f"base {RETRAINED}"),
    Claim("FrostNet is the best retrained model on old data", VARIATIONAL, "frostnet",
          f"{RETRAINED} boostnet", FIRST_TASK),
    Claim("FrostNet is best on new data", VARIATIONAL, "frostnet", f"{RETRAINED} boostnet",
          SECOND_TASK),
    Claim("Every retrained model forgets some old data", BOTH, "base",
          f"{RETRAINED} boostnet frostnet", FIRST_TASK),
    Claim("The base is worst on new data", BOTH, f"{RETRAINED} boostnet frostnet", "base",
          SECOND_TASK),
    Claim("EWC, MAS and Selfless beat the baselines on new data", VARIATIONAL, PENALISED,
          "base scratch finetune", SECOND_TASK),
    Claim("EWC, MAS and Selfless forget less than the baselines", SPLIT, PENALISED,
          "scratch finetune", FIRST_TASK),
    Claim("EWC, MAS and Selfless learn new classes worse than the ensembles", SPLIT,
          "boostnet frostnet", PENALISED, SECOND_TASK),
    Claim("Merged, FrostNet has the base's size", BOTH, "frostnet", "", "keeps_size", is_main=True),
    Claim("BoostNet, at its width here, adds less than the base has", BOTH, "boostnet", "",
          "adds_less_than_its_base"),
]
# fmt: on
