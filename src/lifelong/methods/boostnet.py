"""BoostNet: the base stays as it is, and a second network learns its errors."""

import math

import torch
from torch import nn

from lifelong.data.examples import MASKED
from lifelong.data.tasks import Task
from lifelong.errors import InputError
from lifelong.head.update import AMPLE, SAMPLE_SHARE
from lifelong.methods.base import Method, Rate
from lifelong.nets.architecture import Architecture, small_booster
from lifelong.nets.boosting import Boosted, Boosting, ResidualHead, boosting_loss
from lifelong.nets.network import linear, trainable
from lifelong.nets.stack import Stack
from lifelong.settings import Positive
from lifelong.training.fit import Steps


class Learner(Method):
    """A later task trains the same booster further, so only the first adds parameters."""

    rebuilds = retrains = True

    class Settings(Rate):
        boosting: Boosting = "residual"
        # Of the booster's layers, as a share of a stack's. Other backbones get a small conv net.
        width: Positive | None = 1

    def learn(self, task: Task) -> Steps:
        net, boosting = self.net, self.settings.boosting
        if self._head_update and not self._head_update.has_past:
            raise InputError(
                f"boostnet needs {SAMPLE_SHARE:.0%} as many old images of each class and look as"
                f" were learnt, or {AMPLE}, since class statistics cannot follow a booster; give"
                " more, or use frostnet or refit"
            )
        if is_new := net.booster is None:
            generator = torch.Generator().manual_seed(self.seed_for(task, "booster"))
            net.booster = Stack.fresh(self.architecture(), generator).to(net.device)
        assert net.booster
        base_head, own_head = self.heads(net.booster.width, is_new)
        if boosting == "residual" and self.settings.head == "trained" and task.old_heads:
            base_head.bias.data[task.old_heads[-1].stop :] = MASKED  # it never names a new class
        thawed = trainable(net.backbone).values()
        base = nn.Sequential(net.normalize, net.backbone, base_head)
        both = Boosted(base, nn.Sequential(net.normalize, net.booster, own_head), boosting)
        yield self.fit(task, net=both, loss=boosting_loss)
        for parameter in thawed:
            parameter.requires_grad_()
        if boosting == "residual":
            net.head = ResidualHead(base_head, own_head)
        else:
            weight = torch.cat([base_head.weight, own_head.weight], dim=1)
            net.set_head(weight, base_head.bias + own_head.bias)

    def architecture(self) -> Architecture:
        spec, share = self.net.spec, self.settings.width
        if self.net.family == "other" or share is None:
            channels = max(spec.shape[0], len(spec.mean))
            return small_booster((channels, *([spec.size] * 2 if spec.size else spec.shape[1:])))
        own = self.net.stack.architecture
        layers = (layer.but(width=math.ceil(layer.width * share)) for layer in own.layers)
        return own.but(layers=tuple(layers))

    def heads(self, width: int, is_new: bool) -> tuple[nn.Linear, nn.Linear]:
        """The base's, and the booster's on its `width` features; a new one starts at zero."""
        head = self.net.head
        if isinstance(head, ResidualHead):
            return head.base, head.booster
        weight, bias = head.get_parameter("weight"), head.get_parameter("bias")
        both = nn.functional.pad(weight, (0, width * is_new))
        return linear(both[:, :-width], bias), linear(both[:, -width:], torch.zeros_like(bias))
