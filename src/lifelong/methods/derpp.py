"""Dark Experience Replay++ (Buzzega et al., 2020)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.checkpoint import Tensors
from lifelong.data.examples import Batch
from lifelong.data.tasks import Task
from lifelong.methods.replay import Buffered, Replaying, Reservoir, in_one_pass
from lifelong.settings import NonNegative


class Learner(Replaying):
    """Replays one draw for the logits that it had when it was kept, and another for its labels."""

    class Settings(Buffered):
        alpha: NonNegative  # the weight of the logits' mean squared error
        beta: NonNegative  # that of the labels' cross-entropy

    def start(self) -> None:
        super().start()
        self.logits = torch.zeros(self.settings.buffer, 1, device=self.net.device)  # by slot

    def begin(self, task: Task) -> Task:
        """A kept example is of none of the new classes, so they get its lowest logit."""
        lowest, more = self.logits.amin(1, keepdim=True), len(task.names) - self.logits.shape[1]
        self.logits = torch.cat([self.logits, lowest.expand(-1, more)], dim=1)
        return super().begin(task)

    def loss(self, reservoir: Reservoir, net: nn.Module, batch: Batch) -> Tensor:
        if reservoir.rows:
            (matched, slots), (labelled, _) = (reservoir.draw(len(batch.labels)) for _ in range(2))
            logits, to_match, to_label = in_one_pass(net, [batch, matched, labelled])
            replayed = self.settings.alpha * F.mse_loss(to_match, self.logits[slots])
            replayed += self.settings.beta * F.cross_entropy(
                labelled.masked(to_label), labelled.labels
            )
        else:
            (logits,), replayed = in_one_pass(net, [batch]), 0
        taken = reservoir.offer(batch.index.tolist())
        self.logits[list(taken)] = logits.detach()[list(taken.values())]
        return F.cross_entropy(batch.masked(logits), batch.labels) + replayed

    def state(self) -> Tensors:
        return super().state() | {"logits": self.logits}

    def restore(self, state: Tensors) -> None:
        super().restore(state)
        self.logits = state["logits"].clone()
