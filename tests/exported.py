"""A small net of the kind that `export` takes."""

import os

import numpy as np
import torch
from PIL import Image
from torch import nn

from lifelong.classifier.shipped import _onnxruntime
from lifelong.nets.architecture import Spec
from lifelong.nets.network import seeded

onnxruntime = _onnxruntime()  # with its telemetry off
SPEC = Spec(kind="module", name="tiny", shape=(3, 12, 16))
CLASSES = ["é", "=1", os.fsdecode(b"caf\xe9")] + [f"class {n}" for n in range(13)]


class Net(nn.Module):
    def __init__(self, channels=3, familiar=True, seed=0):
        super().__init__()
        with seeded(seed):
            self.convs = nn.Sequential(nn.Conv2d(channels, 48, 3), nn.ReLU(), nn.Conv2d(48, 64, 3))
            self.tokens, self.hidden = nn.Linear(64, 256), nn.Linear(256, 96)
            self.head = nn.Linear(96, len(CLASSES))
            self.familiarity = nn.Linear(96, 16, bias=False) if familiar else None
            self.register_buffer("unused", torch.rand(50))

    def forward(self, images):
        tokens = self.tokens(self.convs(images * 8).flatten(2).mT)
        features = self.hidden(tokens.amax(1))
        probabilities = self.head(features).softmax(1)
        if self.familiarity is None:
            return (probabilities,)
        return probabilities, self.familiarity(features).mean(1).sigmoid()


def session(path):
    return onnxruntime.InferenceSession(path)


def photo(path):
    noise = np.random.default_rng(0).integers(256, size=(9, 14, 3), dtype=np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6  # the camera was turned
    Image.fromarray(noise).resize((211, 140)).save(path, exif=exif)
