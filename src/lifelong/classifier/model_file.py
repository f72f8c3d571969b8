"""What a classifier has learnt, and the one file that holds it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import nn

from lifelong import checkpoint
from lifelong.checkpoint import Saved, Tensors, nest, part
from lifelong.errors import InputError
from lifelong.head.statistics import Statistics
from lifelong.nets import storage
from lifelong.nets.model import Model
from lifelong.settings import Count, Settings


class History(Settings):
    """How the model was last updated."""

    name: str = "refit"
    settings: dict[str, Any] = {}  # those that the user gave
    updates: Count = 1
    share: float = 1  # of its training that was kept; zero if it had too few images to train on


@dataclass(frozen=True)
class Learnt:
    model: Model
    statistics: Statistics | None = None
    history: History = field(default_factory=History)
    state: Tensors = field(default_factory=dict)  # the method's own


def write(path: Path, learnt: Learnt) -> None:
    tensors, description = storage.pack(learnt.model)
    tensors |= nest("statistics", vars(learnt.statistics) if learnt.statistics else {})
    description["method"] = learnt.history.model_dump()
    description["boosted"] = learnt.model.booster is not None  # for those who read the metadata
    checkpoint.save(path, tensors | nest("state", learnt.state), description)


def read(path: Path, module: nn.Module | None, seed: int | None) -> Learnt:
    """On the CPU, from a classifier's file or from one seed of a pipeline's."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a model file")
    saved = checkpoint.load(path)
    try:
        tensors, description = _one_model(saved, seed)
        statistics = part("statistics", tensors)
        return Learnt(
            storage.unpack((tensors, description), module),
            Statistics(**statistics) if statistics and statistics["counts"].any() else None,
            History(**description.get("method", {})),
            part("state", tensors) if "method" in description else {},
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (LookupError, TypeError, ValueError, RuntimeError, AttributeError) as error:
        expected = "this module" if module else "a classifier that this installation can build"
        raise InputError(f"{path}: does not hold {expected}") from error


def _one_model(saved: Saved, seed: int | None) -> Saved:
    description = saved[1]
    if "backbone" in description:
        if seed is not None:
            raise InputError("holds one model; leave out --seed")
        return saved
    seeds = sorted(
        int(key) for key, own in description.items() if isinstance(own, dict) and "backbone" in own
    )
    if not seeds:
        raise InputError("is a pipeline's file that holds no model")
    if seed is not None and seed not in seeds:
        raise InputError(f"holds the seeds {', '.join(map(str, seeds))}, not {seed}")
    return checkpoint.of_seed(saved, seeds[0] if seed is None else seed)
