"""A frozen network's features in the place of a benchmark's images."""

from dataclasses import replace

import torch

from lifelong.data.benchmark import Splits
from lifelong.data.examples import Examples
from lifelong.nets import backbones
from lifelong.nets.architecture import Blueprint
from lifelong.training.device import find_device, has_fast_bfloat16
from lifelong.training.evaluation import outputs_in_chunks


def as_features(splits: Splits, network: Blueprint) -> Splits:
    shape, device = tuple(splits.examples["train"].shape), find_device()
    net = backbones.create(network, shape, seed=0, native=not network.size).to(device)
    net.mixed = network.bfloat16 and has_fast_bfloat16(device)

    def computed(own: Examples) -> Examples:
        examples = Examples(own.images.to(device), own.labels.to(device))
        features = torch.cat(list(outputs_in_chunks(net, examples, net.features)))
        return replace(own, images=features.cpu())

    examples = {split: computed(own) for split, own in splits.examples.items()}
    return replace(splits, examples=examples)
