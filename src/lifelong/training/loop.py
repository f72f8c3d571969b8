"""The one training loop."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain

import torch
from torch import Tensor, nn
from tqdm import tqdm

from lifelong.errors import DivergenceError
from lifelong.training import cuda
from lifelong.training.fit import Fit, Steps
from lifelong.training.gradients import Dense, differentiator
from lifelong.training.layout import Layout
from lifelong.training.objective import Objective
from lifelong.training.optimizers import OPTIMIZERS
from lifelong.training.penalty import Penalty, Proximal, TurnedProximal
from lifelong.training.turned_inputs import inputs_turned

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
        self.proximal = None
        if any(fit.penalty for fit in fits):
            kind = TurnedProximal if fit.penalty and fit.penalty.bases else Proximal
            self.proximal = kind(layout, [fit.penalty or Penalty() for fit in fits])
        self.factors = self._rate_factors()

        # A step finds its examples, noise and rate by counters on the device, so that a
        # captured graph needs no arguments.
        self.generators = [torch.Generator(device).manual_seed(fit.seed) for fit in fits]
        self.order = self._shuffle()
        self.noise = torch.empty(*self.order.shape, 3 * fit.examples.augmented, device=device)
        self.steps = math.ceil(fit.training.epochs * len(self.order))
        schedule = torch.ones(self.steps)
        if fit.training.schedule == "linear":
            schedule -= torch.arange(self.steps) / self.steps
        rates = layout.column([fit.training.rate for fit in fits])
        self.rates = self.optimizer.rates(schedule).to(device)[:, None, None] * rates
        self.counters = torch.zeros(2, 1, dtype=torch.long, device=device)
        self.in_epoch, self.in_total = self.counters

    def __iter__(self) -> Iterator[int]:
        """Train, and yield now and then how many steps were taken."""
        step = self._assemble()
        # This spares each operation autograd's books, which a replayed graph does not keep anyway.
        mode = torch.inference_mode if self.gradient.is_cpu and _bare(self.fit) else nullcontext
        for fit in self.fits:
            fit.net.train()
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
        capture = self.fit.capture and self.gradient.is_cuda
        wrap = cuda.captured if capture else lambda work: work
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
        if self.proximal is None:
            self.optimizer.update(self.layout.weights, gradient, rate)
        else:
            gradient = self.proximal.add_gradient(gradient)
            self.proximal.settle(self.optimizer.update(self.proximal.position, gradient, rate))
        self.counters.add_(1)

    def _shuffle(self) -> Tensor:
        orders = [fit.shuffle(own) for fit, own in zip(self.fits, self.generators, strict=True)]
        return torch.cat(orders, dim=1)

    def _rate_factors(self) -> Tensor | None:
        factors, conv_rate = dict(self.fit.rates), self.fit.training.conv_rate
        for prefix, module in self.fit.net.named_modules():
            if isinstance(module, nn.Conv2d) and conv_rate != 1:
                for name, _ in module.named_parameters(prefix):
                    factors[name] = factors.get(name, 1.0) * conv_rate
        return self.layout.flatten([factors] * len(self.fits), absent=1) if factors else None


def _bare(fit: Fit) -> bool:
    """A dense network whose steps call none of a method's code."""
    return fit.regular and Dense.suits(fit) and Dense.objective_of(fit) == Objective()


def stack_key(fit: Fit) -> Hashable:
    """Equal for fits that differ only in their weights, seed, rate and the penalty's values."""
    if not _bare(fit):
        return id(fit)
    turned = tuple(fit.penalty.bases) if fit.penalty else ()
    return fit.net.architecture, fit.examples, fit.training.but(rate=1.0), turned, fit.capture


def train(*fits: Fit) -> None:
    """Train the fits: on the CPU in turn, on CUDA side by side and stacked where they are alike."""
    if any(fit.examples.images.is_cuda for fit in fits):
        stacks = defaultdict(list)
        for fit in fits:
            stacks[stack_key(fit)].append(fit)
        runs = [Run(stack) for stack in stacks.values()]
        _finish(runs, cuda.interleave([iter(run) for run in runs]))
        return
    for fit in fits:
        with inputs_turned(fit) as turned:
            run = Run([turned])
            _finish([run], iter(run))


def _finish(runs: list[Run], bursts: Iterator[int]) -> None:
    total = sum(run.steps for run in runs)
    with tqdm(total=total, unit="step", delay=2, leave=False, disable=None) as progress:
        for steps in bursts:
            progress.update(steps)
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
