"""Telling sound statistics from those of a damaged or edited file."""

import torch

from lifelong.checkpoint import Tensors
from lifelong.head.evidence import RIVALS
from lifelong.head.ridges import LOWEST, OFF
from lifelong.head.statistics import Statistics

LONG, FLOAT = torch.long, torch.float32


def checked(tensors: Tensors, blocks: tuple[int, ...], classes: int) -> Statistics:
    """Those of a model with such features and classes. Raises a ValueError if they cannot be."""
    each, most = (len(blocks),), torch.inf
    # A tensor's type, its shape with None for any length, and the bounds of its values.
    rules = {
        "owners": (LONG, (None,), 0, classes - 1),
        "counts": (LONG, (None,), 1, most),
        "means": (FLOAT, (None, sum(blocks)), -most, most),
        "blocks": (LONG, each, 1, most),
        "scatter": (FLOAT, (sum(blocks) * (sum(blocks) + 1) // 2,), -most, most),
        "spare": (LONG, (), 0, most),
        "prior": (torch.float64, (2,), 1e-9, most),
        "narrow": (torch.bool, (), 0, 1),
        "members/digests": (LONG, (None,), 0, 2**62),
        "members/looks": (LONG, (None,), 0, len(tensors["owners"]) - 1),
        "members/sealed": (torch.bool, (None,), 0, 1),
        "evidence/digests": (LONG, (None,), 0, 2**62),
        "evidence/weights": (FLOAT, (None,), 0, most),
        "evidence/labels": (LONG, (None,), 0, classes - 1),
        "evidence/rivals": (torch.int, (None, RIVALS), -1, classes - 1),
        "evidence/leads": (FLOAT, (None, RIVALS), -most, most),
        "evidence/strangeness": (FLOAT, (None,), -most, most),
        "ridges/used": (FLOAT, each, 2 * LOWEST, OFF),
        "ridges/best": (FLOAT, each, LOWEST, OFF),
        "ridges/noise": (FLOAT, (), 0, most),
        "ridges/searched": (LONG, (2,), 0, most),
        "kept/features": (FLOAT, (None, blocks[0]), -most, most),
        "kept/digests": (LONG, (None,), 0, 2**62),
    }
    for name, tensor in tensors.items():
        dtype, shape, low, high = rules[name]
        sides = zip(tensor.shape, shape, strict=True)
        if tensor.dtype != dtype or any(wanted not in (None, side) for side, wanted in sides):
            raise ValueError(f"{name} has the wrong type or shape")
        if tensor.numel() and not low <= tensor.min().item() <= tensor.max().item() <= high:
            raise ValueError(f"{name} is out of range")
    found = Statistics.from_tensors(tensors)
    listed = found.members.looks.bincount(minlength=len(found.looks))
    variances = found.scatter.diagonal()
    if not (
        found.blocks == blocks
        and len(found.looks)
        and ((listed >= 1) & (listed <= found.looks.counts)).all()
        and variances.min() >= -1e-3 * variances.max() - 1  # unlearning leaves rounding errors
        and (found.kept is None or torch.isin(found.kept.digests, found.members.digests).all())
    ):
        raise ValueError("the statistics do not fit together")
    return found
