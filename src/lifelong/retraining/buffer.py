"""The retraining set: as large as the first training set, half old and half new."""

import torch
from torch import Tensor

from lifelong.data.examples import Examples, concatenate


class Buffer:
    def __init__(self, old: Examples, new: Examples, validation: tuple[Examples, Examples]) -> None:
        self.examples = concatenate([old, new])
        self.old = self.examples[: len(old)]
        half = max(1, len(validation[0]) // 2)
        self.validation = concatenate(
            [part.sample(half, seed) for seed, part in enumerate(validation)]
        )

    def order(self, generator: torch.Generator) -> Tensor:
        """Old and new examples in turn, drawn afresh for each epoch."""
        old, device = len(self.old), self.examples.device
        places = torch.arange((old + 1) // 2, device=device)
        halves = [
            start + torch.randperm(size, generator=generator, device=device)[places % size]
            for start, size in ((0, old), (old, len(self.examples) - old))
        ]
        return torch.stack(halves, dim=1).flatten()
