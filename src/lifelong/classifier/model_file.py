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
from lifelong.head.validation import checked
from lifelong.nets import storage
from lifelong.nets.adopted import Adopted
from lifelong.nets.heads import Discriminant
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
        model, stored = storage.unpack((tensors, description), module), part("statistics", tensors)
        _check_outputs(model)
        statistics = checked(stored, model.blocks, len(model.classes)) if stored else None
        # A head that came from statistics cannot learn on without them.
        is_derived = any(isinstance(own, Discriminant) for own in model.head.modules())
        if statistics and isinstance(model.head, Adopted) and statistics.kept is None:
            raise ValueError("the features that set the gate are missing")
        return Learnt(
            model,
            statistics,
            History(**description.get("method", {})),
            part("state", tensors) if "method" in description else {},
            tuple(Entry(**entry) for entry in description.get("updates", ())),
            bool(description.get("shipped")) or (is_derived and not statistics),
        )


def describe(path: Path, seed: int | None = None) -> dict[str, Any]:
    """It builds no network, so a model on a user's module needs none."""
    with _opened(path, seed, "a classifier") as saved:
        return described(saved)


def described(saved: Saved) -> dict[str, Any]:
    tensors, description = saved
    about, counts = storage.description_of(saved), torch.zeros(len(description["classes"])).long()
    if statistics := part("statistics", tensors):
        if statistics["counts"].min() < 1:
            raise ValueError("a look has no images")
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
        logits, familiarity = model.answers(torch.zeros(2, *model.spec.shape))
    count = len(model.classes)
    if logits.shape != (2, count) or any(
        not 0 <= own.start < own.stop <= count for own in model.tasks
    ):
        raise ValueError("the head's outputs are not the classes")
    if familiarity is not None and familiarity.isnan().any():
        raise ValueError("the familiarity is damaged")
    if len(set(model.classes)) < count and not model.tasks:
        raise ValueError("two classes have one name")
    rows = [own for own in model.head.modules() if isinstance(own, Discriminant | Adopted)]
    if rows and len(torch.cat([own.owners for own in rows]).unique()) < count:
        raise ValueError("a class has no row")
    for own in rows:
        if len(own.owners) != len(own.rows() if isinstance(own, Adopted) else own.weight):
            raise ValueError("a row has no class")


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
