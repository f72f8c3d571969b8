"""A copy of a user's module, without what stands in the way of hooks, names and export."""

import copy
import pickle
from typing import Any

import torch
from torch import Tensor, nn

from lifelong.errors import InputError

PARALLEL = (nn.DataParallel, nn.parallel.DistributedDataParallel)


def plain_copy(module: nn.Module) -> nn.Module:
    # torchvision is slow to import.
    from torchvision import transforms
    from torchvision.transforms import v2

    def plain(part: Any) -> Any:
        part = _unwrapped(part)
        if type(part) in (transforms.Normalize, v2.Normalize):
            return _Normalize(part)
        if isinstance(part, transforms.Compose | v2.Compose):
            part.transforms = [plain(step) for step in part.transforms]
        elif isinstance(part, nn.Module):
            for name, own in (vars(part) | part._modules).items():
                if isinstance(own, nn.Module | transforms.Compose):
                    setattr(part, name, plain(own))
        return part

    module = _unwrapped(module)
    if any(isinstance(part, torch.jit.ScriptModule) for part in module.modules()):
        raise InputError("TorchScript hides a module's layers; give the module that was scripted")
    # deepcopy refuses the results of a computation, which `weight_norm` and caches leave behind.
    kept = (own for part in module.modules() for own in vars(part).values())
    results = {id(t): t.detach().clone() for t in kept if isinstance(t, Tensor) and not t.is_leaf}
    try:
        return plain(copy.deepcopy(module, results))
    except (TypeError, RuntimeError, pickle.PickleError) as error:
        raise InputError(f"the module cannot be copied: {error}") from error


def _unwrapped(part: Any) -> Any:
    """From DataParallel and torch.compile."""
    while isinstance(part, PARALLEL) or hasattr(part, "_orig_mod"):
        part = part.module if isinstance(part, PARALLEL) else part._orig_mod
    return part


class _Normalize(nn.Module):
    """torchvision's tests the values of its deviations, which torch.export cannot follow."""

    mean: Tensor
    std: Tensor

    def __init__(self, original: Any) -> None:
        super().__init__()
        for name in ("mean", "std"):
            values = torch.as_tensor(getattr(original, name), dtype=torch.float32)
            self.register_buffer(name, values.reshape(-1, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std
