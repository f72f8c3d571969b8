"""Training the default backbone, beside plain PyTorch and beside Avalanche."""

import importlib.util
from contextlib import chdir
from pathlib import Path

import timm
import torch
from clock import timed
from torch import nn
from torch.nn import functional as F

from lifelong import Classifier
from lifelong.classifier.options import DEFAULT_BACKBONE
from lifelong.data import sources
from lifelong.data.benchmark import Benchmark
from lifelong.study.jobs import Job
from lifelong.study.preparing import prepare
from lifelong.study.sequence import learn_task
from lifelong.study.workspace import Workspace
from lifelong.training.device import find_device

EPOCHS, BATCH = 3, 16  # those of `lifelong learn`


def plain_network(classes):
    net = timm.create_model(DEFAULT_BACKBONE, pretrained=True, num_classes=classes)
    return nn.Sequential(nn.Upsample(224, mode="bilinear"), net).to(find_device())


def fine_tune(net, inputs, labels):
    optimizer = torch.optim.Adam(net.parameters(), 1e-4)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(labels)).split(BATCH):
            optimizer.zero_grad()
            F.cross_entropy(net(inputs[rows]), labels[rows]).backward()
            optimizer.step()


def rec_plus_task():
    """CIFAR-10's last five classes after its first five, 400 images each time."""
    source = sources.load("cifar10", Path("data/raw"))
    images, labels = map(torch.from_numpy, (source.train_images, source.train_labels))
    first, second = (rows.nonzero()[:400, 0] for rows in (labels < 5, labels >= 5))
    classifier = Classifier.new().learn((images[first[:50]], labels[first[:50]]))
    how = {"method": "rec-plus", "epochs": EPOCHS, "settings": {"regularize.always": True}}
    ours = timed(lambda: classifier.learn((images[second], labels[second]), **how))[0]
    assert not classifier.last_update.untrained
    inputs, labels = (own[second].to(find_device()) for own in (images / 127.5 - 1, labels))
    return {"ours_s": ours, "plain_s": timed(fine_tune, plain_network(10), inputs, labels)[0]}


def er_vit():
    """The first two tasks of `cifar100-vit`, for one epoch each."""
    with chdir("studies/pretrained"):
        space = Workspace("cifar100-vit")
        benchmark = Benchmark(prepare(space), find_device())
    setup = space.setup.but(training=space.setup.training.but(epochs=1))
    job = Job(setup, 0, *space.params.method("cifar100-vit", "er"))
    method = job.method(benchmark)
    found = {"ours_s": sum(timed(learn_task, benchmark, [method], task)[0] for task in (1, 2))}
    if importlib.util.find_spec("avalanche"):
        found["avalanche_s"] = avalanche_replay(benchmark, setup.training, job.settings)
    return found


def avalanche_replay(benchmark, training, settings):
    """It replays from the second task on, and ours from the second step, as Mammoth does."""
    from avalanche.training import Replay
    from avalanche.training.plugins import EvaluationPlugin
    from peers import experience

    net = plain_network(len(benchmark.names))
    strategy = Replay(
        model=net,
        optimizer=torch.optim.Adam(net.parameters(), settings.rate),
        criterion=nn.CrossEntropyLoss(),
        mem_size=settings.buffer,
        train_mb_size=training.batch,
        train_epochs=int(training.epochs),
        device=benchmark.device,
        evaluator=EvaluationPlugin(loggers=[]),
    )
    tasks = (benchmark.examples(task, "train") for task in (1, 2))
    tasks = [experience(own.images.cpu() / 127.5 - 1, own.labels.cpu()) for own in tasks]
    return sum(timed(lambda own=own: strategy.train(own, pin_memory=False))[0] for own in tasks)
