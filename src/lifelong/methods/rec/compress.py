"""Compress (Eq. 10, 11): what the student learns from the teacher."""

from torch import Tensor, nn

from lifelong.data.examples import Batch, Examples
from lifelong.methods.rec.settings import Compress
from lifelong.training.distillation import as_teacher, distillation_gradient
from lifelong.training.objective import Term


def imitation(teacher: nn.Module, examples: Examples, settings: Compress) -> Term:
    teacher_logits = as_teacher(teacher, examples)

    def term(logits: Tensor, batch: Batch) -> Tensor:
        ours, theirs = batch.masked(logits).float(), batch.masked(teacher_logits(batch)).float()
        if settings.loss == "kl":
            return distillation_gradient(ours, theirs, settings.weight, settings.temperature)
        return (ours - theirs).mul_(2 * settings.weight)  # the gradient of Eq. 10

    return term
