"""A timm network from a weights file: as a backbone, or as the classifier that it was."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.errors import InputError
from lifelong.nets import state_dicts, timm_models, weights_files
from lifelong.nets.architecture import Spec
from lifelong.nets.model import Model
from lifelong.nets.modules import agree, probe
from lifelong.nets.state_dicts import Found, misfit
from lifelong.nets.weights_files import Weights
from lifelong.settings import parse


@dataclass(frozen=True)
class TimmFile:
    spec: Spec  # of the network that the weights fit
    known: dict[str, Any]  # timm's configuration, with what the file says
    found: Found

    @classmethod
    def open(cls, path: Path, architecture: str | None, sides: tuple[int, ...] | None) -> Self:
        """`sides` are those of the inputs that it will be given."""
        name, overrides = timm_models.identify(path, architecture)
        known = timm_models.configuration(name, overrides)
        values = {"shape": known["input_size"], "arguments": known["model_args"]}
        try:
            spec = parse(Spec, values | {"kind": "timm", "name": name, "pretrained": True})
        except InputError as error:
            raise InputError(f"{path}: in its configuration, {error}") from error
        net = timm_models.outline(spec)
        if (pool := known.get("global_pool")) and pool != _pooling(net):
            spec = _with_argument(spec, "global_pool", pool)
            net = timm_models.outline(spec)
        found = state_dicts.find(weights_files.read(path), net, name)
        if (channels := _channels(found.own, net)) != net.pretrained_cfg["input_size"][0]:
            spec = _with_argument(spec, "in_chans", channels)

        trials = dict.fromkeys(filter(None, (sides, spec.shape[1:], _sides(found.own, net))))
        for trial in trials:
            spec = spec.but(shape=(channels, *trial))
            if not state_dicts.difference(found.own, net := timm_models.outline(spec)):
                break
        state_dicts.check(path, found.own, net, name)
        whole = timm_models.outline(spec, 1)
        head = {key.rpartition(".")[0] for key in whole.state_dict().keys() - net.state_dict()}
        for key in found.inside:
            if not key.startswith(tuple(f"{own}." for own in head)):
                raise misfit(path, name, f"it also has {key}")
        return cls(spec, known, found)

    def backbone(self, spec: Spec) -> nn.Module:
        """Without the head, at the size of `spec`."""
        net: Any
        if state_dicts.difference(self.found.own, timm_models.outline(spec)):
            net = self._resampled(spec)
        else:
            net = timm_models.build(spec)
            net.load_state_dict(self.found.own)
        others = self.found.outside | self.found.inside
        matrices = [key for key, own in others.items() if key.endswith("weight") and own.dim() > 1]
        names = [f"{name}.weight" for name in timm_models.classifiers(timm_models.outline(spec, 1))]
        last = [key for key in names if key in others] or matrices[-1:]
        net.dropped_head = len(others[last[0]]) if last else 0
        return net

    def _resampled(self, spec: Spec) -> nn.Module:
        """timm interpolates position embeddings as it loads pretrained weights."""
        weights = {k: t.float() if t.is_floating_point() else t for k, t in self.found.own.items()}
        source = {"state_dict": weights, "num_classes": 0, "input_size": self.spec.shape}
        source |= {"custom_load": False, "label_offset": 0}
        try:
            net = timm_models.create(spec, pretrained=True, pretrained_cfg_overlay=source)
        except (RuntimeError, AssertionError) as error:
            raise InputError(
                f"{self.found.path}: timm cannot resize {spec.name}, whose weights are for inputs"
                f" of {self.spec.shape}"
            ) from error
        del net.pretrained_cfg["state_dict"]
        return net

    def classifier(self, spec: Spec) -> tuple[Model, Tensor, Tensor]:
        """A model with no classes, and the one linear layer that makes the logits from it."""
        path, whole = self.found.path, timm_models.outline(spec, 1)
        names = timm_models.classifiers(whole)
        weights = self.found.own | self._head(names, whole)
        outputs = len(weights[f"{names[0]}.weight"])
        state_dicts.check(path, weights, timm_models.outline(spec, outputs), spec.name)
        original = timm_models.create(spec, outputs).eval()
        if extra := weights.keys() - original.state_dict():
            raise misfit(path, spec.name, f"it also has {min(extra)}")
        original.load_state_dict(weights)

        plain = len(names) == 1 and all(
            key.startswith(f"{names[0]}.") for key in weights.keys() - self.found.own
        )
        spec = spec.but(head_inputs=not plain)
        backbone = timm_models.build(spec)
        backbone.load_state_dict(weights, strict=False)  # all but the classifier layers'
        model = Model(spec, backbone).eval()
        layers = [original.get_submodule(name) for name in names]
        with torch.no_grad():
            weight = torch.cat([layer.weight.flatten(1) for layer in layers], dim=1)
            biases = [torch.zeros(outputs) if own.bias is None else own.bias for own in layers]
            bias, inputs = torch.stack(biases).mean(0), probe(spec)
            features, logits = model.features(inputs), original(model.normalize(inputs))
            if features.shape[1:] == weight.shape[1:] and agree(
                F.linear(features, weight, bias), logits
            ):
                return model, weight, bias
        raise InputError(
            f"{path}: the head of {spec.name} is not one linear layer and cannot be made one;"
            " `learn --backbone` takes the file without its head"
        )

    def _head(self, names: list[str], whole: nn.Module) -> Weights:
        """Under timm's names."""
        path, inside, outside = self.found.path, self.found.inside, self.found.outside
        inside = inside | {
            k: own for k, own in self.found.unused.items() if k in whole.state_dict()
        }
        if not (others := outside | inside) or not names:
            raise InputError(f"{path}: holds no trained head; `learn --backbone` takes such a file")
        # One linear layer by another name: after a Dropout, or beside the network.
        layer = next(iter(others)).rpartition(".")[0]
        weight = others.get(f"{layer}.weight", torch.zeros(()))
        alone = others.keys() <= {f"{layer}.weight", f"{layer}.bias"} and len(names) == 1
        if alone and weight.dim() > 1:
            head = {names[0] + key.removeprefix(layer): own for key, own in others.items()}
            if f"{names[0]}.bias" in whole.state_dict():
                head.setdefault(f"{names[0]}.bias", torch.zeros(len(weight)))
            return head
        if outside or not inside.get(f"{names[0]}.weight", torch.zeros(())).dim():
            raise misfit(path, self.spec.name, f"it also has {next(iter(outside or inside))}")
        return inside


def _with_argument(spec: Spec, name: str, value: Any) -> Spec:
    return parse(Spec, spec.model_dump() | {"arguments": {name: value} | spec.arguments})


def _pooling(net: Any) -> Any:
    """The kind of global pooling, which models keep in one of two places and two forms."""
    pool = getattr(net, "global_pool", None) or getattr(getattr(net, "head", 0), "global_pool", 0)
    return getattr(pool, "pool_type", pool)


def _channels(weights: Weights, net: Any) -> int:
    usual, first = net.pretrained_cfg["input_size"][0], net.pretrained_cfg["first_conv"]
    key = f"{first[0] if first and not isinstance(first, str) else first}.weight"
    if key not in weights or weights[key].dim() != 4:
        return usual
    return usual * weights[key].shape[1] // net.state_dict()[key].shape[1]


def _sides(weights: Weights, net: Any) -> tuple[int, int] | None:
    """Of the square inputs that a transformer's position embeddings are for."""
    patches = getattr(net, "patch_embed", None)
    if "pos_embed" not in weights or not getattr(patches, "grid_size", None):
        return None
    more = (weights["pos_embed"].numel() - net.pos_embed.numel()) // net.pos_embed.shape[-1]
    count = math.isqrt(max(1, math.prod(net.patch_embed.grid_size) + more))
    return (count * net.patch_embed.patch_size[0],) * 2
