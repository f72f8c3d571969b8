"""The same EWC run as a plain PyTorch loop, as bare matrix products, and in Avalanche."""

import math
from unittest.mock import patch

import torch
from torch import nn
from torch.nn import functional as F


def mlp(device):
    layers = [nn.Linear(784, 100), nn.ReLU(), nn.Linear(100, 100), nn.ReLU(), nn.Linear(100, 10)]
    return nn.Sequential(*layers).to(device)


def tensors(benchmark, task, split):
    examples = benchmark.examples(task, split)
    return examples.images.flatten(1) / 255, examples.labels


def shuffled(inputs, labels, size):
    for index in torch.randperm(len(labels), device=labels.device).split(size):
        yield inputs[index], labels[index]


@torch.no_grad()
def mean_accuracy(net, benchmark, tasks):
    tests = (tensors(benchmark, task, "test") for task in range(1, tasks + 1))
    return sum(float((net(x).argmax(1) == y).float().mean()) for x, y in tests) / tasks


def plain_loop(benchmark, training, settings):
    """Eager autograd with the penalty in the loss, torch.optim, and a batched Fisher."""
    net = mlp(benchmark.device)
    weights = list(net.parameters())
    fisher, anchor = [torch.zeros_like(w) for w in weights], None
    for task in range(1, benchmark.tasks + 1):
        inputs, labels = tensors(benchmark, task, "train")
        optimizer = torch.optim.SGD(weights, settings.rate, training.momentum)
        steps = int(training.epochs) * math.ceil(len(labels) / training.batch)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
        for _ in range(int(training.epochs)):
            for x, y in shuffled(inputs, labels, training.batch):
                loss = F.cross_entropy(net(x), y)
                if anchor is not None:
                    terms = zip(fisher, weights, anchor, strict=True)
                    loss += (
                        settings.strength / 2 * sum((f * (w - a) ** 2).sum() for f, w, a in terms)
                    )
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(weights, training.clip)
                optimizer.step()
                schedule.step()
        below, outputs = [inputs], []
        for layer in net[::2]:
            outputs.append(layer(below[-1]))
            below.append(outputs[-1].relu())
        drawn = torch.multinomial(outputs[-1].softmax(1), 1)[:, 0]
        errors = torch.autograd.grad(F.cross_entropy(outputs[-1], drawn, reduction="sum"), outputs)
        for depth, error in enumerate(errors):
            fisher[2 * depth] += error.square().T @ below[depth].detach().square() / len(labels)
            fisher[2 * depth + 1] += error.square().mean(0)
        anchor = [w.detach().clone() for w in weights]
        accuracy = mean_accuracy(net, benchmark, task)
    return accuracy


def matrix_products(benchmark, training):
    """The products of every training step and Fisher pass, on buffers that stay in the cache.

    They are laid out with the examples last, which is the faster way round.
    """
    sizes = [(784, 100), (100, 100), (100, 10)]
    shapes = [((i, training.batch), (o, training.batch), (o, i)) for i, o in sizes]
    layers = [[torch.randn(shape, device=benchmark.device) for shape in own] for own in shapes]
    layers[0][0] = layers[0][0].T.contiguous().T  # images come one to a row

    def step():
        for depth, (below, error, weight) in enumerate(layers):
            weight @ below
            error @ below.T
            if depth:
                weight.T @ error

    if benchmark.device.type == "cuda":
        step()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            step()
        step = graph.replay
    batches = math.ceil(len(benchmark.examples(1, "train")) / training.batch)
    for _ in range(benchmark.tasks * (int(training.epochs) + 1) * batches):
        step()


def experience(inputs, labels):
    """A task as Avalanche takes it."""
    from avalanche.benchmarks import benchmark_from_datasets
    from avalanche.benchmarks.utils import as_classification_dataset

    data = torch.utils.data.TensorDataset(inputs, labels, 0 * labels)
    data.targets = labels.tolist()
    return benchmark_from_datasets(train=[as_classification_dataset(data)]).train_stream[0]


def avalanche(benchmark, training, settings, bypass_loader):
    """Its online EWC on ready tensors, with no loggers and no metrics.

    `bypass_loader` goes past its public interface, and swaps its data loader for whole batches.
    """
    from avalanche.training import EWC
    from avalanche.training.plugins import EvaluationPlugin, ewc

    class Batches:
        def __init__(self, *_, **__):
            pass

        def __len__(self):
            return math.ceil(len(labels) / training.batch)

        def __iter__(self):
            return ([x, y, 0 * y] for x, y in shuffled(inputs, labels, training.batch))

    class Strategy(EWC):
        def make_train_dataloader(self, **options):
            super().make_train_dataloader(**options)
            self.dataloader = Batches() if bypass_loader else self.dataloader

    net = mlp(benchmark.device)
    strategy = Strategy(
        model=net,
        # It has no schedule or clipping by default, and a batch's Fisher is smaller by its size.
        optimizer=torch.optim.SGD(net.parameters(), settings.rate / 10, training.momentum),
        criterion=nn.CrossEntropyLoss(),
        ewc_lambda=settings.strength * training.batch / 20,
        mode="online",
        decay_factor=1.0,
        train_mb_size=training.batch,
        train_epochs=int(training.epochs),
        device=benchmark.device,
        evaluator=EvaluationPlugin(loggers=[]),
    )
    for task in range(1, benchmark.tasks + 1):
        inputs, labels = tensors(benchmark, task, "train")
        with patch.object(ewc, "DataLoader", Batches if bypass_loader else ewc.DataLoader):
            strategy.train(experience(inputs, labels), pin_memory=False)
        accuracy = mean_accuracy(net, benchmark, task)
    return accuracy
