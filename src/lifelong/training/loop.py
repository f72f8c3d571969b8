"""The one training loop."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain

import torch
from torch import Tensor, nn

from lifelong.errors import DivergenceError
from lifelong.nets.model import Model
from lifelong.nets.network import seeded, trainable
from lifelong.progress import progress
from lifelong.settings import derive_seed
from lifelong.training.device import precision
from lifelong.training.fast import cuda
from lifelong.training.fast.attention import plain_attention
from lifelong.training.fast.dense import Dense
from lifelong.training.fast.rotated_inputs import inputs_rotated
from lifelong.training.fast.rotated_signals import signals_rotated
from lifelong.training.fit import Fit, Steps
from lifelong.training.gradients import differentiator
from lifelong.training.layout import Layout
from lifelong.training.objective import Objective
from lifelong.training.optimizers import OPTIMIZERS
from lifelong.training.penalty import Penalty, Proximal, RotatedProximal
from lifelong.training.rates import rate_factors, schedule

BURST = 16  # steps that a run takes before the next has its turn on the GPU


class Run:
    """One fit, or a stack of fits that `stack_key` finds alike, trained as one."""

    def __init__(self, fits: Sequence[Fit]) -> None:
        self.fits, self.fit = fits, fits[0]
        fit, device = self.fit, self.fit.examples.device
        self.layout = layout = Layout([fit.net for fit in fits])
        self.gradient, self.zero = torch.zeros_like(layout.weights), layout.constant(0)
        self.differentiate = differentiator(fit, layout.views(layout.weights), self.gradient)
        self.optimizer = OPTIMIZERS[fit.training.optimizer](layout.weights, fit.training)
        factors, penalties = rate_factors(fit), [own.penalty or Penalty() for own in fits]
        self.factors = layout.flatten([factors] * len(fits), absent=1) if factors else None
        self.proximal: Proximal | None = None
        if not penalties[0].bases:
            self.proximal = Proximal(layout, penalties) if any(f.penalty for f in fits) else None
        elif all(isinstance(factor, float) and factor for factor in factors.values()):
            self.proximal = RotatedProximal(layout, penalties)
        else:
            self.proximal, self.factors = RotatedProximal(layout, penalties, self.factors), None

        # A step finds its examples, noise and rate by counters on the device, so that a
        # captured graph needs no arguments.
        self.generators = [torch.Generator(device).manual_seed(fit.seed) for fit in fits]
        self.order = self._shuffle()
        self.noise = torch.empty(*self.order.shape, 3 * fit.examples.augmented, device=device)
        self.steps = math.ceil(fit.training.epochs * len(self.order))
        shares = schedule(fit.training, self.steps)
        rates = layout.column([fit.training.rate for fit in fits])
        self.rates = self.optimizer.rates(shares).to(device)[:, None, None] * rates
        self.shares, self.decay = shares.to(device), None
        if fit.training.optimizer == "adamw":
            matrices = {name: 1.0 for name, shape in layout.shapes.items() if len(shape) > 1}
            self.decay = layout.flatten([matrices] * len(fits)) * rates * fit.training.weight_decay
            self.decay *= 1 if self.factors is None else self.factors
        self.counters = torch.zeros(2, 1, dtype=torch.long, device=device)
        self.in_epoch, self.in_total = self.counters

    def __iter__(self) -> Iterator[int]:
        """Train, and yield now and then how many steps were taken."""
        step = self._assemble()
        # Where no autograd is needed, inference mode makes each small operation a little cheaper.
        mode = torch.inference_mode if self.gradient.is_cpu and _bare(self.fit) else nullcontext
        for fit in self.fits:
            _set_training_mode(fit)
        for start in range(0, self.steps, len(self.order)):
            if start:
                self.order.copy_(self._shuffle())
                self.in_epoch.zero_()
            if self.fit.examples.augmented:
                self.noise.uniform_(generator=self.generators[0])
            epoch = range(min(len(self.order), self.steps - start))
            for burst in (epoch[first : first + BURST] for first in epoch[::BURST]):
                with mode():
                    for _ in burst:
                        step()
                yield len(burst)
            if self.fit.stop and self.fit.stop():
                break

    def _assemble(self) -> Callable[[], None]:
        wrap = cuda.captured if self.fit.captured else lambda work: work
        if (steer := self.fit.steer) is None:
            return wrap(self._step)
        find_gradient, update = wrap(self._find_gradient), wrap(self._update)

        def steered_step() -> None:
            find_gradient()
            steer(self.gradient[0])
            update()

        return steered_step

    def _step(self) -> None:
        self._find_gradient()
        self._update()

    def _find_gradient(self) -> None:
        examples, index = self.fit.examples, self.order.index_select(0, self.in_epoch)[0]
        noise = self.noise.index_select(0, self.in_epoch)[0] if examples.augmented else None
        self.differentiate(examples.batch(index, noise))

    def _update(self) -> None:
        gradient, rate = self.gradient, self.rates.index_select(0, self.in_total)[0]
        if self.factors is not None:
            rate = rate * self.factors
        if (clip := self.fit.training.clip) is not None:
            norm = torch.linalg.vector_norm(gradient, dim=1, keepdim=True)
            if not norm.is_cpu or max(norm.tolist())[0] > clip:  # a GPU must not be asked
                torch.addcdiv(self.zero, gradient, norm.clamp_(min=clip), value=clip, out=gradient)
        if self.decay is not None:
            self._decay_weights(self.decay * self.shares.index_select(0, self.in_total))
        if self.proximal is None:
            self.optimizer.update(self.layout.weights, gradient, rate)
        else:
            gradient = self.proximal.add_gradient(gradient)
            self.proximal.settle(self.optimizer.update(self.proximal.position, gradient, rate))
        self.counters.add_(1)

    def _decay_weights(self, decay: Tensor) -> None:
        position = self.proximal.position if self.proximal else self.layout.weights
        origin = self.proximal.origin if self.proximal else None
        position.sub_(decay.mul_(position if origin is None else position + origin))

    def _shuffle(self) -> Tensor:
        orders = [fit.shuffle(own) for fit, own in zip(self.fits, self.generators, strict=True)]
        return torch.cat(orders, dim=1)


def _set_training_mode(fit: Fit) -> None:
    for module in fit.net.train().modules():
        if isinstance(module, nn.modules.batchnorm._BatchNorm):
            frozen = module.affine and not any(p.requires_grad for p in module.parameters())
            module.training &= not (frozen or fit.fixed_statistics)


def _bare(fit: Fit) -> bool:
    """A dense network whose steps call none of a method's code."""
    return fit.regular and Dense.suits(fit) and Dense.objective_of(fit) == Objective()


def stack_key(fit: Fit) -> Hashable:
    """Equal for fits that differ only in their weights, seed, rate and the penalty's values."""
    if not (_bare(fit) and isinstance(fit.net, Model)):
        return id(fit)
    shapes = tuple((name, parameter.shape) for name, parameter in trainable(fit.net).items())
    rotated = tuple(fit.penalty.bases) if fit.penalty else ()
    return shapes, fit.examples, fit.training.but(rate=1.0), rotated


def train(*fits: Fit) -> None:
    """Train the fits in turn; on CUDA those in graphs side by side, and stacked where alike."""
    stacks = defaultdict(list)
    for fit in (fit for fit in fits if fit.training.epochs and trainable(fit.net)):
        if fit.captured:
            stacks[stack_key(fit)].append(fit)
            continue
        with _conditions(fit), inputs_rotated(fit) as fed, signals_rotated(fed) as rotated:
            run = Run([rotated])
            _finish([run], iter(run))
    if stacks:
        with _conditions(next(iter(stacks.values()))[0]):
            runs = [Run(stack) for stack in stacks.values()]
            _finish(runs, cuda.interleave([iter(run) for run in runs]))


@contextmanager
def _conditions(fit: Fit) -> Iterator[None]:
    """Seeded dropout and fast arithmetic, whatever the host has set; all is put back after."""
    device, seed = fit.examples.device, derive_seed(fit.seed, "dropout")
    attention = plain_attention(fit.net, device)
    with seeded(seed, device), precision(device, training=True), attention, torch.enable_grad():
        yield


def _finish(runs: list[Run], bursts: Iterator[int]) -> None:
    total = sum(run.steps for run in runs)
    with progress(total, "step", "training") as meter:
        for steps in bursts:
            meter.update(steps)
    for run in runs:
        if not run.layout.weights.isfinite().all():
            rate = run.fit.training.rate
            raise DivergenceError(f"training diverged at rate {rate}: lower the rate")


def train_together(methods: Iterable[Steps]) -> None:
    """Run the generators to their ends, training each round of their fits side by side."""
    running = list(methods)
    while running:
        asked = [(steps, next(steps, None)) for steps in running]
        running = [steps for steps, fits in asked if fits is not None]
        rounds = [[fits] if isinstance(fits, Fit) else fits or [] for _, fits in asked]
        train(*chain(*rounds))
