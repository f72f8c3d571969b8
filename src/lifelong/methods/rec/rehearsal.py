"""Made-up inputs like the old tasks', on which the previous network's outputs are distilled.

With a shared head, the new task's images say nothing about the old tasks, and a quadratic penalty
holds only near the anchor. A fixed-size Gaussian mixture gives inputs that do.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.data.examples import Batch, Examples
from lifelong.errors import InputError
from lifelong.methods.rec.settings import Rehearsal
from lifelong.settings import derive_seed
from lifelong.training.distillation import as_teacher, distillation_gradient
from lifelong.training.objective import Companions

FEWEST = 10  # examples behind a mean; a smaller cluster is dropped, as it would be a stored example
SAMPLE, ROUNDS = 12_000, 10  # examples of a task that k-means sees, and its iterations
LARGEST_INPUT = 4096  # values; the covariance is formed whole before it is cut down


@dataclass(frozen=True)
class Mixture:
    means: Tensor  # [class, cluster, input], in half precision
    counts: Tensor  # [class, cluster]; zero where a place is free
    spread: Tensor  # [rank, input]: a root of the covariance within clusters, in half precision

    @classmethod
    def empty(cls, examples: Examples, settings: Rehearsal) -> "Mixture":
        if (size := examples.shape.numel()) > LARGEST_INPUT:
            raise InputError(f"rehearsal takes inputs of up to {LARGEST_INPUT} values, not {size}")
        counts = torch.zeros(0, settings.clusters, device=examples.device)
        spread = counts.new_zeros(min(settings.rank, size), size).half()
        return cls(spread.new_zeros(*counts.shape, size), counts, spread)

    def grown(self, classes: int) -> "Mixture":
        more = max(0, classes - len(self.counts))
        means, counts = (
            F.pad(self.means, (0, 0, 0, 0, 0, more)),
            F.pad(self.counts, (0, 0, 0, more)),
        )
        return Mixture(means, counts, self.spread)

    def updated(self, examples: Examples, seed: int) -> "Mixture":
        """Cluster each class's new examples together with its old means."""
        batch = next(examples.sample(SAMPLE, seed).batches(SAMPLE))
        inputs, generator = batch.inputs.flatten(1), torch.Generator().manual_seed(seed)
        grown = self.grown(int(batch.labels.max()) + 1)
        means, counts = grown.means.clone(), grown.counts.clone()
        scatter = self.spread.float().T @ self.spread.float() * counts.sum()
        for label in batch.labels.unique().tolist():
            new = inputs[batch.labels == label]
            points = torch.cat([means[label].float(), new])
            weights = torch.cat([counts[label], torch.ones_like(new[:, 0])])
            centres, members = _k_means(points, weights, counts.shape[1], generator)
            kept = weights @ members >= FEWEST
            means[label], counts[label] = centres * kept[:, None], weights @ members * kept
            residuals = (points - members @ centres) * (members @ kept.float())[:, None]
            scatter += residuals.T @ (residuals * weights[:, None])
        values, vectors = torch.linalg.eigh((scatter / counts.sum().clamp(min=1)).double())
        spread = (vectors * values.clamp(min=0).sqrt()).T[-len(self.spread) :]
        return Mixture(means, counts, spread.half().contiguous())

    def draw(self, like: Examples, seed: int) -> Examples:
        """As many made-up examples as `like` has."""
        generator = torch.Generator().manual_seed(seed)
        picks = torch.multinomial(self.counts.flatten().cpu(), len(like), True, generator=generator)
        picks, spread = picks.to(like.device), self.spread.float()
        generator = torch.Generator(like.device).manual_seed(derive_seed(seed, "noise"))
        noise = spread.new_empty(len(like), len(spread)).normal_(generator=generator)
        inputs = self.means.flatten(0, 1).float().index_select(0, picks).addmm_(noise, spread)
        if like.images.dtype == torch.uint8:
            inputs.clamp_(0, 1)
        return Examples(inputs.view(like.images.shape), picks // self.counts.shape[1])


def _k_means(
    points: Tensor, weights: Tensor, most: int, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """`most` centres, and which one each weighted point belongs to, one-hot."""
    count = max(1, min(most, int(weights.sum()) // (3 * FEWEST), int(weights.count_nonzero())))
    centres = points[torch.multinomial(weights.cpu(), count, generator=generator).to(points.device)]
    for _ in range(ROUNDS):
        nearest = (points @ centres.T - centres.square().sum(1) / 2).argmax(1)
        members = F.one_hot(nearest, most).float()
        shares = members * weights[:, None]
        centres = (shares.T @ points / shares.sum(0).clamp(min=1)[:, None])[:count]
    return F.pad(centres, (0, 0, 0, most - count)), members


def rehearsing(
    previous: nn.Module, made_up: Examples, weight: float, temperature: float
) -> Companions:
    """The distillation of `previous` on one made-up example for each real one."""
    teacher = as_teacher(previous, made_up)

    def term(logits: Tensor, batch: Batch) -> Tensor:
        return distillation_gradient(logits, teacher(batch), weight, temperature)

    return Companions(made_up, term)
