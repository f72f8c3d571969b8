"""Users' data as the examples that methods learn from."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lifelong.classifier.inputs import Labelled
from lifelong.data import lazy
from lifelong.data.examples import Examples
from lifelong.data.lazy import LazyImages
from lifelong.data.preparation import Preparation
from lifelong.data.sources.source import in_content_order


def labelled(
    parts: Sequence[Labelled], classes: Sequence[str], how: Preparation, device: torch.device
) -> list[Examples]:
    """Each part, and in memory if all fit."""
    places = {name: place for place, name in enumerate(classes)}
    each = [
        Examples(
            _images(part, how).to(device),
            torch.tensor([places[name] for name in part.names], dtype=torch.long, device=device),
        )
        for part in parts
    ]
    if sum(own.images.nbytes for own in each if not own.in_memory) > lazy.HELD_BYTES:
        return each
    pairs = zip(parts, each, strict=True)
    return [own if own.in_memory else _loaded(part, own.labels, how) for part, own in pairs]


def _images(part: Labelled, how: Preparation) -> lazy.Images:
    items = part.items
    if (batch := items.as_given(how)) is not None:
        return torch.from_numpy(batch)

    def read(rows: Tensor) -> Tensor:
        return torch.from_numpy(items.read(rows.tolist(), how))

    dtype = torch.float32 if items.floats else torch.uint8
    return LazyImages(read, (len(items), *how.shape), dtype)


def _loaded(part: Labelled, labels: Tensor, how: Preparation) -> Examples:
    """In an order that file names have no part in."""
    nothing = part.items.read([], how)
    images = np.concatenate([nothing, *part.items.chunks(how, "reading")])
    arrays = in_content_order(images, labels.cpu().numpy())
    images_in_order, labels = (torch.from_numpy(array).to(labels.device) for array in arrays)
    return Examples(images_in_order, labels)
