"""The ways in which a batch changes a model."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from lifelong.classifier.inputs import in_chunks
from lifelong.classifier.model import BOOSTER_WIDTH, Model, linear
from lifelong.classifier.statistics import Statistics
from lifelong.data.examples import Examples
from lifelong.errors import InputError
from lifelong.nets.boosting import Boosted, boosting_loss
from lifelong.nets.frosting import frosted
from lifelong.settings import Training, derive_seed
from lifelong.training.evaluation import outputs
from lifelong.training.fit import Fit, Loss, cross_entropy
from lifelong.training.loop import train

EPOCHS, LEAST_STEPS = 3, 50
FIRST_RATE, BOOSTER_RATE = 1e-3, 3e-3
RETRAINING_RATES = {"built-in": 3e-4, "module": 1e-4, "timm": 1e-5}
CALIBRATION_SHARE, CALIBRATION_MOST = 0.1, 1000


@dataclass(frozen=True)
class Update:
    """One batch, old examples included. It changes `model` in place."""

    model: Model
    examples: Examples
    groups: Tensor  # numbered from 0: the examples of one class and one folder
    classes: int
    seed: int
    epochs: float | None = None
    rate: float | None = None

    def train_backbone(self) -> None:
        """Fit a backbone that knows nothing yet, under a head that is then thrown away."""
        model = self.model
        head = self._zero_head(model.width)
        self._train(nn.Sequential(model.normalize, model.backbone, head), FIRST_RATE)

    def absorbed(self, statistics: Statistics) -> Statistics:
        """The statistics with this batch in them."""
        # n examples weigh √n together, so that a few of a new look count beside many of the old.
        weights = self.groups.bincount().float().rsqrt()[self.groups]
        labels, held = self.examples.labels.cpu(), self._held_out()
        for rows, chunk in in_chunks(self.examples, (~held).nonzero()[:, 0]):
            statistics = statistics.added(self._features(chunk), labels[rows], weights[rows])
        if not held.any():
            return statistics
        chunks = in_chunks(self.examples, held.nonzero()[:, 0])
        features = torch.cat([self._features(chunk) for _, chunk in chunks])
        statistics = statistics.calibrated(features, labels[held])
        return statistics.added(features, labels[held], weights[held])

    def frostnet(self) -> None:
        with frosted(self.model):
            self._train(self.model, RETRAINING_RATES[self.model.spec.kind])

    def boostnet(self) -> None:
        """Train the booster's logits on top of the model's, and fold them into the head.

        A later round trains the same booster further, so only the first adds parameters.
        """
        model, width = self.model, self.model.backbone_width
        weight, bias = model.head.weight, model.head.bias
        own = self._zero_head(BOOSTER_WIDTH)
        if model.booster is None:
            model.add_booster(derive_seed(self.seed, "booster"))
        else:
            own.weight.data.copy_(weight[:, width:])
        assert model.booster is not None
        trainable = [p for p in model.backbone.parameters() if p.requires_grad]
        base = nn.Sequential(model.normalize, model.backbone, linear(weight[:, :width], bias))
        booster = nn.Sequential(model.normalize, model.booster, own)
        self._train(Boosted(base, booster, "logits"), BOOSTER_RATE, boosting_loss)
        model.set_head(torch.cat([weight[:, :width], own.weight], dim=1), bias + own.bias)
        for parameter in trainable:
            parameter.requires_grad_()

    def _zero_head(self, width: int) -> nn.Linear:
        head = linear(torch.zeros(self.classes, width), torch.zeros(self.classes))
        return head.to(self.model.device)

    def _features(self, chunk: Examples) -> Tensor:
        features = outputs(self.model, chunk, self.model.features).float().cpu()
        if not features.isfinite().all():
            raise InputError(f"{self.model.spec.name} gives features that are NaN or infinite")
        return features

    def _held_out(self) -> Tensor:
        """A sample to calibrate on, which leaves every group an example."""
        count, generator = len(self.groups), torch.Generator().manual_seed(self.seed)
        size = min(CALIBRATION_MOST, math.ceil(CALIBRATION_SHARE * count))
        order = torch.randperm(count, generator=generator)
        first = torch.zeros(int(self.groups.max()) + 1, dtype=torch.long)
        first.scatter_reduce_(0, self.groups, order, "amin", include_self=False)
        return (order >= count - size) & (order != first[self.groups])

    def _train(self, net: nn.Module, rate: float, loss: Loss = cross_entropy) -> None:
        batch = 32 if self.model.spec.kind == "timm" else 128
        least = LEAST_STEPS / math.ceil(len(self.examples) / batch)
        epochs = max(EPOCHS, least) if self.epochs is None else self.epochs
        if not epochs:
            return
        training = Training(optimizer="adam", rate=self.rate or rate, epochs=epochs, batch=batch)
        fit = Fit(net, self.examples, training, self.seed, loss, order=self._balanced)
        # A user's module may not take bfloat16, which gains a CPU too little to risk that.
        mixed = self.model.spec.kind != "module" or self.model.device.type == "cuda"
        with torch.random.fork_rng(), torch.enable_grad():
            torch.manual_seed(self.seed)  # for the dropout in modules that we did not build
            train(replace(fit, capture=False, mixed=mixed))
        self.model.eval()

    def _balanced(self, generator: torch.Generator) -> Tensor:
        """An epoch in which every group is drawn equally often, whatever its size."""
        groups = self.groups.to(generator.device)
        sizes, members = groups.bincount(), groups.argsort(stable=True)
        draws = torch.randint(2**31, (2, len(groups)), generator=generator, device=groups.device)
        group = draws[0] % len(sizes)
        return members[(sizes.cumsum(0) - sizes)[group] + draws[1] % sizes[group]]
