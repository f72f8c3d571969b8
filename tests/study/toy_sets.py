"""Tiny copies of the public data sets, in which a colour tells the class."""

from dataclasses import replace

import numpy as np
from PIL import Image

from lifelong.data.sources.catalogue import OFFICIAL, Official
from lifelong.data.sources.pacs import STYLES

COUNTS = {"gtsrb": (4, 24, 12), "pacs": (2, 32, 16), "cifar100": (4, 24, 12)}
COLOURS = [(200, 0, 0), (0, 200, 0), (0, 0, 200), (200, 200, 0)]


def use_toy_counts(monkeypatch):
    """With no addresses, so that nothing can be downloaded."""
    for name, counts in COUNTS.items():
        files = [replace(file, urls=["nowhere"]) for file in OFFICIAL[name].files]
        monkeypatch.setitem(OFFICIAL, name, Official(files, counts))


def write_image(path, label, random, side=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    sides = (side, side) if side else random.integers(20, 60, 2)
    pixels = random.integers(0, 50, (*sides, 3)) + COLOURS[label]
    Image.fromarray(pixels.astype(np.uint8)).save(path)


def write_gtsrb(folder):
    random, lines = np.random.default_rng(0), ["Filename;Width;ClassId"]
    for label, track, frame in np.ndindex(4, 3, 2):
        path = folder / f"GTSRB/Training/{label:05}/{track:05}_{frame:05}.ppm"
        write_image(path, label, random)
        path.with_name(f"GT-{label:05}.csv").write_text(lines[0])
    for number, label in enumerate([3, 2, 1, 0] * 3):
        write_image(folder / f"GTSRB/Final_Test/Images/{number:05}.ppm", label, random)
        lines.append(f"{number:05}.ppm;30;{label}")
    (folder / "GT-final_test.csv").write_text("\r\n".join(lines))
    return folder


def write_pacs(folder):
    random = np.random.default_rng(0)
    for style, label, number in np.ndindex(4, 2, 6):
        write_image(
            folder / STYLES[style] / ("dog", "house")[label] / f"{number}.png", label, random
        )
    return folder


def write_cifar(folder):
    random = np.random.default_rng(0)
    for label, number in np.ndindex(4, 9):
        split = "train" if number < 6 else "test"
        write_image(folder / f"{split}/{label}/{number}.png", label, random, side=32)
    return folder
