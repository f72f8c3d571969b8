"""Compress (Eq. 10, 11): what the student learns from the teacher."""

from torch import Tensor, nn

from lifelong.data.examples import Batch, Examples
from lifelong.methods.rec.settings import Compress
from lifelong.training.distillation import consult, softened_gap
from lifelong.training.objective import Term


def imitation(teacher: nn.Module, examples: Examples, settings: Compress) -> Term:
    answer = consult(teacher, examples)

    def term(logits: Tensor, batch: Batch) -> Tensor:
        ours, theirs = batch.own(logits).float(), batch.own(answer(batch)).float()
        if settings.loss == "kl":
            return softened_gap(ours, theirs, settings.weight, settings.temperature)
        return (ours - theirs).mul_(2 * settings.weight)  # the gradient of Eq. 10

    return term
