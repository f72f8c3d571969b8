"""Small pictures whose class is the place of a bright square, and whose look is its colour."""

import torch
from PIL import Image

SHAPE = (3, 16, 16)


def draw(places, count=12, seed=0, channel=0):
    """`count` noisy images of each class; `places` maps its name to a place from 0 to 15."""
    generator = torch.Generator().manual_seed(seed)
    images = torch.randint(90, (len(places), count, *SHAPE), generator=generator, dtype=torch.uint8)
    for own, place in zip(images, places.values(), strict=True):
        top, left = 4 * (place // 4), 4 * (place % 4)
        own[:, channel, top : top + 4, left : left + 4] += 160
    return images.flatten(0, 1), [name for name in places for _ in range(count)]


def write(folder, places, pattern="{}.png", **how):
    for number, (image, name) in enumerate(zip(*draw(places, **how), strict=True)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(image.permute(1, 2, 0).numpy())
        picture.save(folder / name / pattern.format(number), lossless=True)
    return folder
