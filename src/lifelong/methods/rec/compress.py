"""Compress (Eq. 10, 11): what the student learns from the teacher."""

from torch import Tensor, nn

from lifelong.data.examples import Batch, Examples
from lifelong.methods.rec.settings import Compress
from lifelong.training.distillation import Term, consult, softened_kl


def imitation(teacher: nn.Module, examples: Examples, settings: Compress) -> Term:
    answer = consult(teacher, examples)

    def term(logits: Tensor, batch: Batch) -> Tensor:
        ours, theirs = batch.own(logits).float(), batch.own(answer(batch)).float()
        if settings.loss == "kl":
            return settings.weight * softened_kl(ours, theirs, settings.temperature)
        return settings.weight * (ours - theirs).square().sum(1).mean()  # Eq. 10

    return term
