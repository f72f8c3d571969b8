"""BoostNet: a frozen base, plus a booster that learns what the base gets wrong."""

from typing import Literal, Self

from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.data.examples import Batch

# residual: the paper's regression of y − p, added to the base's probabilities.
# logits: the authors' code, which trains cross-entropy on the summed logits.
Boosting = Literal["residual", "logits"]


class ResidualHead(nn.Module):
    """The residual form as a head, on the base's features followed by the booster's."""

    def __init__(self, base: nn.Linear, booster: nn.Linear) -> None:
        super().__init__()
        self.base, self.booster = base, booster

    def forward(self, features: Tensor) -> Tensor:
        ours, theirs = features[:, : self.base.in_features], features[:, self.base.in_features :]
        return _logits(self.base(ours).softmax(1) + self.booster(theirs))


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
        return _logits(self.probabilities(inputs))

    def probabilities(self, inputs: Tensor) -> Tensor:
        """Of the residual form; a regression's, so they may stray outside [0, 1]."""
        base = self.base
        if isinstance(base, Boosted) and base.boosting == "residual":
            return base.probabilities(inputs) + self.booster(inputs)
        return base(inputs).softmax(1) + self.booster(inputs)


def _logits(probabilities: Tensor) -> Tensor:
    return probabilities.clamp(min=1e-9).log()


def boosting_loss(net: nn.Module, batch: Batch) -> Tensor:
    assert isinstance(net, Boosted)
    if net.boosting == "logits":
        return F.cross_entropy(batch.masked(net(batch.inputs)), batch.labels)
    found = net.probabilities(batch.inputs).float()
    return F.mse_loss(found, found.new_zeros(found.shape).scatter_(1, batch.labels[:, None], 1))
