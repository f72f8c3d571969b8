"""A model as tensors and a description in JSON, from which it is built again with no code run."""

from typing import Any, Literal

import torch
from torch import nn

from lifelong.checkpoint import Saved, nest, part
from lifelong.errors import InputError
from lifelong.nets import timm_models
from lifelong.nets.architecture import Architecture, Spec
from lifelong.nets.backbones import on_module
from lifelong.nets.boosting import ResidualHead
from lifelong.nets.branches import Kind, add_branch, branches_of
from lifelong.nets.model import Model
from lifelong.nets.network import linear, seeded
from lifelong.nets.per_task import Progressive, Stamped
from lifelong.nets.stack import Stack
from lifelong.settings import Settings


class Description(Settings):
    backbone: Spec
    classes: list[str]
    tasks: list[tuple[int, int]] = []  # each task's first output, and the one after its last
    stack: Architecture | None = None
    booster: Architecture | None = None
    branches: list[tuple[str, Kind, int]] = []
    form: Literal["plain", "residual", "stamped", "progressive"] = "plain"
    stamps: list[list[int]] = []


def pack(model: Model) -> Saved:
    forms: dict[type, Any] = {
        ResidualHead: "residual",
        Stamped: "stamped",
        Progressive: "progressive",
    }
    description = Description(
        backbone=model.spec,
        classes=model.classes,
        tasks=[(own.start, own.stop) for own in model.tasks],
        stack=model.backbone.architecture if isinstance(model.backbone, Stack) else None,
        booster=None if model.booster is None else model.booster.architecture,
        branches=branches_of(model),
        form=forms.get(type(model)) or forms.get(type(model.head), "plain"),
        stamps=model.stamps if isinstance(model, Stamped) else [],
    )
    return nest("model", model.state_dict()), description.model_dump(mode="json")


def unpack(saved: Saved, module: nn.Module | None = None) -> Model:
    """On the CPU. A model on a user's module needs one of the same kind."""
    tensors, known = part("model", saved[0]), Description.model_fields
    about = Description(**{key: value for key, value in saved[1].items() if key in known})
    with seeded(0):
        model = _skeleton(about, module)

    def stored(name: str) -> nn.Linear:
        return linear(tensors[f"{name}.weight"], tensors[f"{name}.bias"])

    model.classes, model.tasks = about.classes, [range(*own) for own in about.tasks]
    width = model.width + (0 if model.booster is None else model.booster.width)
    if about.form == "residual":
        model.head = ResidualHead(stored("head.base"), stored("head.booster"))
    else:
        rows = model.tasks[0].stop if about.form == "progressive" else len(model.classes)
        model.set_head(torch.zeros(rows, width), torch.zeros(rows))
    if about.form == "stamped":
        model = Stamped(model)
        model.stamps = about.stamps
        heads = (stored(f"old_heads.{task}") for task in range(len(about.stamps)))
        model.old_heads.extend(head.requires_grad_(False) for head in heads)
    if about.form == "progressive":
        model = Progressive(model)
        for own in model.tasks[1:]:
            model.add_column(own.stop, 0, 0)
    model.load_state_dict(tensors)
    return model.eval()


def _skeleton(about: Description, module: nn.Module | None) -> Model:
    spec = about.backbone
    if about.stack:
        model = Model(spec, Stack(about.stack))
    elif spec.kind == "timm":
        model = Model(spec, timm_models.build(spec))
    elif module is not None:
        model = on_module(module, spec)
    else:
        raise InputError(
            f"holds the weights of your own {spec.name} but no code; give the function that makes"
            " it as --backbone MODULE:FUNCTION, or use Classifier.load(path, module)"
        )
    if about.booster:
        model.booster = Stack(about.booster)
    for site, kind, rank in about.branches:
        add_branch(model, site, kind, rank)
    return model
