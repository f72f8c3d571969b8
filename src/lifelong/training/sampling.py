"""Orders of an epoch other than a shuffle of all examples."""

import torch
from torch import Tensor


def halves(old: int, total: int, generator: torch.Generator) -> Tensor:
    """One of the first `old` examples and one of the rest in turn, as many as there are old."""
    places = torch.arange((old + 1) // 2, device=generator.device)
    both = [
        start + torch.randperm(size, generator=generator, device=generator.device)[places % size]
        for start, size in ((0, old), (old, total - old))
    ]
    return torch.stack(both, dim=1).flatten()


def balanced(groups: Tensor, generator: torch.Generator) -> Tensor:
    """Every group is drawn equally often, whatever its size."""
    sizes, members = groups.bincount(), groups.argsort(stable=True)
    draws = torch.randint(2**31, (2, len(groups)), generator=generator, device=groups.device)
    group = draws[0] % len(sizes)
    return members[(sizes.cumsum(0) - sizes)[group] + draws[1] % sizes[group]]
