"""Files of earlier formats, as the present one."""

import hashlib
from typing import Any

import torch
from torch import Tensor

from lifelong.nets.architecture import BUILT_IN, small_booster

Saved = tuple[dict[str, Tensor], dict[str, Any]]
STEP_NETWORKS = ("net", "regularized", "teacher")


def migrated(tensors: dict[str, Tensor], description: dict[str, Any], version: int) -> Saved:
    if version == 1:
        tensors, description = _from_format_1(tensors, description)
    if version < 3:
        for own in (description, *description.values()):
            if isinstance(own, dict) and own.get("form") == "residual":  # it shows in the tensors
                del own["form"]
        for name in [name for name in tensors if name.endswith("statistics/masses")]:
            _with_looks(tensors, name.removesuffix("masses"))
    return tensors, description


def _with_looks(tensors: dict[str, Tensor], prefix: str) -> None:
    """Each class becomes one look, on the last layer alone, with one stand-in for its images.

    Their weights stay in the means. What is kept of the held-out losses is their best scale.
    """
    counts, masses, means, scatter, losses = (
        tensors.pop(prefix + name) for name in ("counts", "masses", "means", "scatter", "losses")
    )
    if not len(owners := counts.nonzero()[:, 0]):
        return
    logs, width = torch.linspace(-6, 3, 91), means.shape[1]
    hashes = (hashlib.sha256(mean.numpy().tobytes()).digest() for mean in means[owners])
    new = {
        "owners": owners,
        "counts": counts[owners].long(),
        "means": means[owners],
        "blocks": torch.tensor([width]),
        "scatter": scatter[torch.ones_like(scatter).bool().tril()] * (counts.sum() / masses.sum()),
        "members/digests": torch.tensor([int.from_bytes(own[:7]) for own in hashes]),
        "members/looks": torch.arange(len(owners)),
        "members/sealed": torch.ones(len(owners), dtype=torch.bool),
        "prior": torch.tensor([logs[(losses + logs.square() / 2).argmin()].exp(), 3.0]).double(),
    }
    tensors.update({prefix + name: tensor for name, tensor in new.items()})


def _from_format_1(tensors: dict[str, Tensor], description: dict[str, Any]) -> Saved:
    if "backbone" in description:
        return _classifier(tensors, description)
    if all(seed.lstrip("-").isdigit() for seed in description):
        renamed = {_chain_name(name): tensor for name, tensor in tensors.items()}
        return renamed, {seed: _chain_step(own) for seed, own in description.items()}
    return tensors, description


def _classifier(tensors: dict[str, Tensor], description: dict[str, Any]) -> Saved:
    """The file only named a built-in backbone, and said whether it had the one kind of booster."""
    spec, shape = description["backbone"], tuple(description["backbone"]["shape"])
    new = {
        "backbone": spec | {"pretrained": spec["kind"] == "timm"},
        "classes": description["classes"],
    }
    if spec["kind"] == "built-in":
        new["backbone"]["kind"] = "stack"
        new["stack"] = BUILT_IN[spec["name"]].layers_for(shape).model_dump()
    if description.get("boosted"):
        new["booster"] = small_booster(shape).model_dump()
    return {n.replace("model/booster.1.", "model/booster."): t for n, t in tensors.items()}, new


def _chain_name(name: str) -> str:
    """The head was one of the stack's layers, and the network was named after its step."""
    seed, kind, *rest = name.split("/")
    if kind in STEP_NETWORKS:
        kind, place = "model", 0
    elif rest[0] == "memory":
        place = 2
    else:
        return name
    if rest[place].partition(".")[0] != "head":
        rest[place] = f"backbone.{rest[place]}"
    return "/".join([seed, kind, *rest])


def _chain_step(description: dict[str, Any]) -> dict[str, Any]:
    """The file knew no class names, so the outputs are named by number."""
    [stack] = (dict(description[name]) for name in STEP_NETWORKS if name in description)
    classes = list(map(str, range(stack.pop("outputs"))))
    spec = {"kind": "stack", "name": "stack", "shape": stack["shape"]}
    spec |= {"mean": stack.pop("mean"), "std": stack.pop("std")}
    new = {"backbone": spec, "classes": classes, "stack": stack}
    if plan := description.get("plan"):
        new["plan"] = {kind: [f"backbone.{name}" for name in own] for kind, own in plan.items()}
    return new | {key: description[key] for key in description.keys() & {"epochs"}}
