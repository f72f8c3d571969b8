"""Small pictures whose class is the place of a bright square, and whose look is its colour."""

import torch
from PIL import Image
from torch.nn import functional as F

SHAPE = (3, 16, 16)


def draw(places, count=12, seed=0, channel=0, side=16):
    """`count` noisy images of each class; `places` maps its name to a place from 0 to 15."""
    generator = torch.Generator().manual_seed(seed)
    images = torch.randint(90, (len(places), count, *SHAPE), generator=generator, dtype=torch.uint8)
    for own, place in zip(images, places.values(), strict=True):
        top, left = 4 * (place // 4), 4 * (place % 4)
        own[:, channel, top : top + 4, left : left + 4] += 160
    names = [name for name in places for _ in range(count)]
    return F.interpolate(images.flatten(0, 1), side), names


def write(folder, places, pattern="{}.png", **how):
    return as_files(folder, *draw(places, **how), pattern)


def as_files(folder, images, names, pattern="{}.png"):
    for number, (image, name) in enumerate(zip(images, names, strict=True)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(image.permute(1, 2, 0).numpy())
        picture.save(folder / name / pattern.format(number), lossless=True)
    return folder
