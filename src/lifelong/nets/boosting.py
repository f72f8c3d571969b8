"""BoostNet: a frozen base, plus a booster that learns what the base gets wrong."""

from typing import Literal, Self

from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.data.examples import Batch

# residual: the paper's regression of y − p, added to the base's probabilities.
# logits: the authors' code, which trains cross-entropy on the summed logits.
Boosting = Literal["residual", "logits"]


class Boosted(nn.Module):
    """Any two modules with equally many outputs. The base may be a `Boosted` of a past round."""

    def __init__(self, base: nn.Module, booster: nn.Module, boosting: Boosting) -> None:
        super().__init__()
        self.base, self.booster, self.boosting = base.requires_grad_(False), booster, boosting
        self.train()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.base.eval()  # its BatchNorm statistics stay too
        return self

    def forward(self, inputs: Tensor) -> Tensor:
        """Logits, whichever the form."""
        if self.boosting == "logits":
            return self.base(inputs) + self.booster(inputs)
        return self.probabilities(inputs).clamp(min=1e-9).log()

    def probabilities(self, inputs: Tensor) -> Tensor:
        """Of the residual form; a regression's, so they may stray outside [0, 1]."""
        base = self.base
        if isinstance(base, Boosted) and base.boosting == "residual":
            return base.probabilities(inputs) + self.booster(inputs)
        return base(inputs).softmax(1) + self.booster(inputs)


def boosting_loss(net: nn.Module, batch: Batch) -> Tensor:
    assert isinstance(net, Boosted)
    if net.boosting == "logits":
        return F.cross_entropy(net(batch.inputs), batch.labels)
    found = net.probabilities(batch.inputs).float()
    return F.mse_loss(found, found.new_zeros(found.shape).scatter_(1, batch.labels[:, None], 1))
