import torch
from torch.nn import functional as F

from lifelong.head.statistics import Statistics


def gaussians(count, width=6, seed=0):
    generator = torch.Generator().manual_seed(seed)
    labels = torch.arange(count) % 3
    return torch.randn(count, width, generator=generator) + F.one_hot(labels, width), labels


def test_any_split_into_batches_gives_the_weighted_means_and_scatter():
    features, labels = gaussians(90)
    features, weights = features + 100, torch.linspace(0.1, 1, 90)
    kept = Statistics.empty(1, 6)
    for rows in labels.argsort().split([7, 1, 40, 42]):
        kept = kept.grown(int(labels[rows].max()) + 1)
        kept = kept.added(features[rows], labels[rows], weights[rows])
    shares = F.one_hot(labels).T * weights
    means = shares @ features / shares.sum(1, keepdim=True)
    apart = features - means[labels]
    assert kept.counts.tolist() == [30, 30, 30]
    torch.testing.assert_close(kept.means, means)
    torch.testing.assert_close(kept.scatter, apart.T * weights @ apart, atol=1e-2, rtol=1e-3)


def test_calibration_brings_confidence_to_accuracy():
    features, labels = gaussians(150, width=100)
    raw = Statistics.empty(3, 100).added(features, labels, torch.ones(150))
    fresh, truth = gaussians(3000, width=100, seed=2)

    def gap(statistics):
        best = F.linear(fresh, *statistics.head()).softmax(1).max(1)
        return abs(best.values.mean() - (best.indices == truth).float().mean())

    assert gap(raw) > 0.2
    assert gap(raw.calibrated(*gaussians(600, width=100, seed=1))) < 0.04
