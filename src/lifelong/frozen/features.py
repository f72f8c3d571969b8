"""Running a data set's images through a backbone."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from lifelong.classifier.api import Classifier
from lifelong.data.benchmark import seeded
from lifelong.data.examples import Examples
from lifelong.data.image_files import image_files
from lifelong.data.lazy import LazyImages
from lifelong.data.preparation import Preparation
from lifelong.data.sources.catalogue import opened
from lifelong.data.sources.images import Shape, fitted
from lifelong.data.sources.listing import Listing
from lifelong.data.sources.source import Source
from lifelong.frozen.cache import Cache, Split, first_of_each
from lifelong.frozen.params import Limits, Params
from lifelong.head.gathering import features
from lifelong.nets.model import Model
from lifelong.nets.network import count_parameters
from lifelong.nets.tapping import usual_taps
from lifelong.nets.timm_models import configuration

Unread = tuple[LazyImages, np.ndarray, np.ndarray]  # images, labels and groups


def main(params: Params, data: str, rival: str | None = None) -> None:
    """A rival of the study's backbone gets only the images that they are compared on."""
    backbone, side = rival or params.backbone, params.size
    limits = params.comparison if rival else params.limits.get(data, Limits())
    net = tapped(backbone, side)

    def split(images: LazyImages, labels: np.ndarray, groups: np.ndarray, name: str) -> Split:
        rows = seeded(params.seed, name).permutation(len(labels))
        rows = rows[
            first_of_each(labels[rows], limits.per_class)
            if name == "train"
            else slice(limits.tests)
        ]
        chosen = images[torch.from_numpy(rows)].to(net.device)
        examples = Examples(chosen, torch.from_numpy(labels[rows]).to(net.device))
        return Split(features(net, examples).numpy(), labels[rows], groups[rows])

    # `dvc exp run --temp` works in a copy without git-ignored files; DVC_ROOT is the original.
    home, named = Path(os.environ.get("DVC_ROOT", "..")), params.sources.get(data)
    with opened(data, home / params.raw, named and home / named.expanduser(), side) as found:
        train, test = _unread(found, (3, side, side))
        splits = split(*train, "train"), split(*test, "test")
    about = {
        "parameters": count_parameters(net.backbone),
        "features": sum(net.blocks),
        "last_layer_features": net.width,
        "licence": configuration(backbone).get("license"),
    }
    grouped_by = found.grouped_by if isinstance(found, Listing) else None
    Cache(*splits, list(net.blocks), grouped_by, about).save(data, backbone)


def tapped(backbone: str, side: int) -> Model:
    """As a first `learn` sets it up."""
    net = Classifier.new(backbone, shape=(3, side, side)).model
    net.taps = usual_taps(net).to(net.device)
    return net


def _unread(found: Source | Listing, shape: Shape) -> Iterator[Unread]:
    if isinstance(found, Source):
        yield _stretched(found.train_images, found.train_labels, shape)
        yield _stretched(found.test_images, found.test_labels, shape)
        return
    for files in (found.train, found.test):
        _, groups = np.unique([file.group for file in files], return_inverse=True)
        labels = np.array([file.label for file in files])
        yield image_files([file.path for file in files], shape), labels, groups


def _stretched(images: np.ndarray, labels: np.ndarray, shape: Shape) -> Unread:
    def read(rows: torch.Tensor) -> torch.Tensor:
        pictures = (Image.fromarray(images[row].transpose(1, 2, 0)) for row in rows.tolist())
        return torch.from_numpy(np.array([fitted(own, Preparation(shape), "") for own in pictures]))

    return LazyImages(read, (len(images), *shape)), labels, np.zeros_like(labels)
