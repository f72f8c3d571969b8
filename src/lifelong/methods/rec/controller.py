"""The controller of Algorithm 2, after EAS (Cai et al., 2018), trained by REINFORCE (Eq. 9)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.nets.architecture import Layer
from lifelong.nets.network import seeded
from lifelong.settings import Training
from lifelong.training.layout import Layout
from lifelong.training.optimizers import Adam

MOST_WIDER, MOST_DEEPER = 2, 3
EMBEDDING, ENCODER, DECODER, WIDTH_LEVELS = 16, 50, 32, 32
RATE, DECAY = 2e-3, 0.95


@dataclass(frozen=True)
class Plan:
    """The layers to widen, and those to put a new layer after. Both empty: no expansion."""

    wider: tuple[str, ...] = ()
    deeper: tuple[str, ...] = ()

    def actions(self) -> list[str]:
        return [
            f"{kind} {name.removeprefix('backbone.')}"
            for kind, names in vars(self).items()
            for name in names
        ]


def reward(accuracy: float) -> float:
    """Stretches the differences between high accuracies; clamped, as tan(π/2) is infinite."""
    return math.tan(min(accuracy, 0.995) * math.pi / 2)


class Controller(nn.Module):
    """Lives on across tasks, on the CPU. Untrained, it draws every choice evenly."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        with seeded(seed):
            self.embedding = nn.Embedding(2 * WIDTH_LEVELS, EMBEDDING)
            self.encoder = nn.LSTM(EMBEDDING, ENCODER, bidirectional=True)
            self.widen = nn.Linear(2 * ENCODER, 1)  # the sigmoid that all layers share
            self.keys = nn.Linear(2 * ENCODER, DECODER)
            self.stop = nn.Parameter(torch.randn(1, DECODER))
            self.decoder = nn.LSTMCell(DECODER, DECODER)
            self.query = nn.Linear(DECODER, DECODER)
        for parameter in (*self.widen.parameters(), *self.query.parameters()):
            nn.init.zeros_(parameter)
        self.layout = Layout([self])
        self.start_task()

    def start_task(self) -> None:
        """Only the weights carry over: tasks differ too much in reward for the rest to."""
        self.adam, self.updates = Adam(self.layout.weights, Training()), 0
        self.baseline: float | None = None

    def propose(self, layers: Sequence[Layer], generator: torch.Generator) -> tuple[Plan, Tensor]:
        """A child's plan and its log-probability."""
        levels = [min(round(2 * math.log2(layer.width)), WIDTH_LEVELS - 1) for layer in layers]
        tokens = [
            2 * level + bool(layer.kernel) for level, layer in zip(levels, layers, strict=True)
        ]
        states, _ = self.encoder(self.embedding(torch.tensor(tokens)))
        log_probabilities: list[Tensor] = []

        def draw(logits: Tensor) -> int:
            choice = int(torch.multinomial(logits.softmax(0), 1, generator=generator))
            log_probabilities.append(logits.log_softmax(0)[choice])
            return choice

        wider: list[int] = []
        for place in torch.randperm(len(layers), generator=generator).tolist():
            if len(wider) < MOST_WIDER and draw(F.pad(self.widen(states[place]), (1, 0))):
                wider.append(place)

        deeper: list[int] = []
        keys = torch.cat([self.keys(states), self.stop])
        last, state = keys.mean(0), None
        while len(deeper) < MOST_DEEPER:
            state = self.decoder(last, state)
            if (place := draw(keys @ self.query(state[0]))) == len(layers):
                break
            deeper.append(place)
            last = keys[place]
        names = [
            tuple(layers[place].name for place in sorted(places)) for places in (wider, deeper)
        ]
        return Plan(*names), torch.stack(log_probabilities).sum()

    def reinforce(self, log_probabilities: list[Tensor], accuracies: list[float]) -> None:
        rewards = [reward(accuracy) for accuracy in accuracies]
        baseline = sum(rewards) / len(rewards) if self.baseline is None else self.baseline
        loss = -(torch.stack(log_probabilities) * (torch.tensor(rewards) - baseline)).mean()
        parts = torch.autograd.grad(loss, self.layout.parameters, materialize_grads=True)
        self.updates += 1
        rate = self.adam.rates(torch.full((self.updates,), RATE))[-1]
        self.adam.update(self.layout.weights, torch.cat([p.flatten() for p in parts])[None], rate)
        for value in rewards:
            baseline = DECAY * baseline + (1 - DECAY) * value
        self.baseline = baseline
