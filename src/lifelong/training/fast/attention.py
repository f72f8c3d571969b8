"""Attention as plain matrix products, where those are faster than torch's fused kernel."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

from lifelong.training.device import prefers_onednn

LARGEST_INPUT = 3 * 256**2  # values; beyond it, the table of scores would take too much memory


@contextmanager
def plain_attention(net: nn.Module, device: torch.device) -> Iterator[None]:
    """For timm's layers. The fused kernel cannot hand its products to oneDNN."""
    gains = prefers_onednn(device) and 0 < getattr(net, "input_values", 0) <= LARGEST_INPUT
    fused: list[Any] = [m for m in net.modules() if gains and getattr(m, "fused_attn", False)]
    try:
        for module in fused:
            module.fused_attn = False
        yield
    finally:
        for module in fused:
            module.fused_attn = True
