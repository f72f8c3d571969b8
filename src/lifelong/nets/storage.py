"""A model as tensors and a description in JSON, from which it is built again with no code run."""

from functools import partial
from typing import Any, Literal

from torch import nn

from lifelong.checkpoint import Saved, Tensors, nest, part
from lifelong.errors import InputError
from lifelong.nets import timm_models
from lifelong.nets.adopted import Adopted, Gate
from lifelong.nets.architecture import Architecture, Spec
from lifelong.nets.backbones import on_module
from lifelong.nets.boosting import ResidualHead
from lifelong.nets.branches import Kind, add_branch, branches_of
from lifelong.nets.heads import Discriminant, Familiarity, Metric
from lifelong.nets.model import Model
from lifelong.nets.network import linear, seeded
from lifelong.nets.per_task import Progressive, Stamped
from lifelong.nets.projected import Projected, add_adapter, block_mlps, projected
from lifelong.nets.stack import Stack
from lifelong.nets.taps import Tap, Taps
from lifelong.settings import Settings


class Description(Settings):
    backbone: Spec
    classes: list[str]
    tasks: list[tuple[int, int]] = []  # each task's first output, and the one after its last
    stack: Architecture | None = None
    booster: Architecture | None = None
    branches: list[tuple[str, Kind, int]] = []
    form: Literal["plain", "stamped", "progressive", "projected"] = "plain"
    taps: list[Tap] | None = None
    stamps: list[list[int]] = []


def pack(model: Model) -> Saved:
    forms: dict[type, Any] = {
        Stamped: "stamped",
        Progressive: "progressive",
    }
    inner, form = model.backbone, forms.get(type(model), "plain")
    if isinstance(inner, Projected):
        inner, form = inner.backbone, "projected"
    description = Description(
        backbone=model.spec,
        classes=model.classes,
        tasks=[(own.start, own.stop) for own in model.tasks],
        stack=inner.architecture if isinstance(inner, Stack) else None,
        booster=None if model.booster is None else model.booster.architecture,
        branches=branches_of(model),
        form=form,
        taps=None if model.taps is None else model.taps.taps,
        stamps=model.stamps if isinstance(model, Stamped) else [],
    )
    return nest("model", model.state_dict()), description.model_dump(mode="json")


def description_of(saved: Saved) -> Description:
    return Description(
        **{key: own for key, own in saved[1].items() if key in Description.model_fields}
    )


def unpack(saved: Saved, module: nn.Module | None = None) -> Model:
    """On the CPU. A model on a user's module needs one of the same kind."""
    tensors, about = part("model", saved[0]), description_of(saved)
    with seeded(0):
        model = _skeleton(about, tensors, module)

    model.classes, model.tasks = about.classes, [range(*own) for own in about.tasks]
    model.taps = None if about.taps is None else Taps(about.taps)
    familiarity = _familiarity(part("familiarity", tensors, "."))
    model.set_layers(_head(part("head", tensors, "."), len(model.classes)), familiarity)
    if about.form == "stamped":
        model = Stamped(model)
        model.stamps = about.stamps
        heads = (
            linear(**part(f"old_heads.{task}", tensors, ".")) for task in range(len(about.stamps))
        )
        model.old_heads.extend(head.requires_grad_(False) for head in heads)
    if about.form == "progressive":
        model = Progressive(model)
        for own in model.tasks[1:]:
            model.add_column(own.stop, 0, 0)
    model.load_state_dict(tensors)
    return model.eval()


def _head(tensors: Tensors, classes: int) -> nn.Module:
    """Its kind shows in the names of its tensors."""
    inner = partial(part, tensors=tensors, separator=".")
    if trained := inner("trained"):
        gate, learnt = inner("gate"), inner("learnt")
        later = (Gate(**gate), Discriminant(**learnt, classes=classes)) if gate else ()
        return Adopted(_head(trained, classes), tensors["owners"], classes, *later)
    if base := inner("base"):
        return ResidualHead(linear(**base), linear(**inner("booster")))
    return Discriminant(**tensors, classes=classes) if "owners" in tensors else linear(**tensors)


def _familiarity(tensors: Tensors) -> Familiarity | None:
    if not tensors:
        return None
    between, plain = (Metric(**part(name, tensors, ".")) for name in ("between", "plain"))
    return Familiarity(between, plain, tensors["shrinkage"], tensors["knots"], tensors["width"])


def _skeleton(about: Description, tensors: Tensors, module: nn.Module | None) -> Model:
    spec, is_projected = about.backbone, about.form == "projected"
    stored = part("backbone.backbone" if is_projected else "backbone", tensors, ".")
    if about.stack:
        model = Model(spec, _stack(about.stack, stored))
    elif spec.kind == "timm":
        model = Model(spec, timm_models.build(spec, stored=stored))
    elif module is not None:
        model = on_module(module, spec)
    else:
        raise InputError(
            f"holds the weights of your own {spec.name} but no code; give the function that makes"
            " it as --backbone MODULE:FUNCTION, or use Classifier.load(path, module)"
        )
    if is_projected:
        for name, mlp in block_mlps(model.backbone).items():
            if (down := stored.get(f"{name}.adapter.down.weight")) is not None:
                add_adapter(mlp, down.numel() // mlp.fc1.in_features)
        model = projected(model, tensors["backbone.projection.weight"])
    if about.booster:
        model.booster = _stack(about.booster, part("booster", tensors, "."))
    for site, kind, rank in about.branches:
        add_branch(model, site, kind, rank)
    return model


def _stack(architecture: Architecture, tensors: Tensors) -> Stack:
    """An edited description must not take more memory than the file's tensors do."""
    for name, wanted in Stack(architecture, "meta").state_dict().items():
        if tensors[name].shape != wanted.shape:
            raise ValueError(f"{name} has another shape than the description gives it")
    return Stack(architecture)
