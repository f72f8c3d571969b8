"""The one file that holds what a classifier has learnt."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import nn

from lifelong import checkpoint
from lifelong.checkpoint import Saved, nest, part
from lifelong.classifier.learnt import Entry, History, Learnt
from lifelong.errors import InputError
from lifelong.head.statistics import Statistics
from lifelong.nets import storage
from lifelong.nets.model import Model


def packed(learnt: Learnt) -> Saved:
    tensors, description = storage.pack(learnt.model)
    tensors |= nest("statistics", learnt.statistics.tensors() if learnt.statistics else {})
    description |= {
        "method": learnt.history.model_dump(),
        "updates": [entry.model_dump() for entry in learnt.log],
        "shipped": learnt.shipped,
        "boosted": learnt.model.booster is not None,  # for those who read the metadata
    }
    return tensors | nest("state", learnt.state), description


def read(path: Path, module: nn.Module | None, seed: int | None) -> Learnt:
    """On the CPU, from a classifier's file or from one seed of a pipeline's."""
    expected = "this module" if module else "a classifier that this installation can build"
    with _opened(path, seed, expected) as (tensors, description):
        statistics = part("statistics", tensors)
        learnt = Learnt(
            storage.unpack((tensors, description), module),
            Statistics.from_tensors(statistics) if statistics else None,
            History(**description.get("method", {})),
            part("state", tensors) if "method" in description else {},
            tuple(Entry(**entry) for entry in description.get("updates", ())),
            bool(description.get("shipped")),
        )
        _check_outputs(learnt.model)
        if learnt.statistics:
            learnt.statistics.check(learnt.model.blocks, len(learnt.model.classes))
        return learnt


def describe(path: Path, seed: int | None = None) -> dict[str, Any]:
    """It builds no network, so a model on a user's module needs none."""
    with _opened(path, seed, "a classifier") as saved:
        return described(saved)


def described(saved: Saved) -> dict[str, Any]:
    tensors, description = saved
    about, counts = storage.description_of(saved), torch.zeros(len(description["classes"])).long()
    if statistics := part("statistics", tensors):
        counts.index_add_(0, statistics["owners"], statistics["counts"])
    backbone = about.backbone.model_dump(mode="json", exclude={"head_inputs"})
    backbone["features"] = int(statistics["blocks"].sum()) if statistics else None
    prefix = "module." * (about.backbone.kind == "module")
    layers = (tap.layer.removeprefix(prefix) for tap in about.taps or ())
    backbone["layers"] = list(dict.fromkeys(layers))
    return {
        "classes": dict(zip(about.classes, counts.tolist(), strict=True)),
        "backbone": backbone,
        "method": History(**description.get("method", {})).name,
        "can_learn": not (about.tasks or description.get("shipped")),
        "updates": [Entry(**entry).model_dump() for entry in description.get("updates", ())],
    }


@contextmanager
def _opened(path: Path, seed: int | None, expected: str) -> Iterator[Saved]:
    """Whatever an edited file makes the block raise comes out under the file's name."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a model file")
    saved = checkpoint.load(path)
    try:
        yield _one_model(saved, seed)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (LookupError, TypeError, ValueError, RuntimeError, AttributeError) as error:
        raise InputError(f"{path}: does not hold {expected}") from error


def _check_outputs(model: Model) -> None:
    """The head is built from its tensors, so only a pass shows that it fits the rest."""
    with torch.no_grad():
        logits, _ = model.answers(torch.zeros(2, *model.spec.shape))
    if logits.shape != (2, len(model.classes)):
        raise ValueError("the head's outputs are not the classes")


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
