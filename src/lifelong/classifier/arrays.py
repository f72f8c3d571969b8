"""Tensors and NumPy arrays as a model's inputs."""

from typing import Any

import numpy as np
from PIL import Image

from lifelong.data.preparation import Preparation
from lifelong.data.sources.images import fitted, plain
from lifelong.errors import InputError

# Noise and resampling take an image a little out of 0 to 1.
UNIT_SLACK = 0.5
# Normalising an image leaves some values below zero, or all far below this.
BRIGHT = 16
_CHANNELS = (1, 3, 4)


def is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or _is_tensor(value)


def as_array(value: Any) -> np.ndarray:
    """A tensor on the CPU shares its memory with the result."""
    if _is_tensor(value):
        value = (value.float() if value.is_floating_point() else value).numpy(force=True)
    if value.dtype.kind not in "biuf":
        raise InputError(f"inputs must be real numbers, not {value.dtype}")
    return np.asarray(value)


def is_one_photo(value: Any) -> bool:
    """As `numpy.asarray(image)` gives it. Any other array is a batch."""
    if not (isinstance(value, np.ndarray) and value.ndim == 3 and value.dtype == np.uint8):
        return False
    return value.shape[2] in _CHANNELS and min(value.shape[:2]) >= 8


def shaped(array: np.ndarray, how: Preparation, name: object) -> np.ndarray:
    """One input in the model's shape. Only uint8 images are resized."""
    if array.shape == how.shape:
        return array
    if how.takes_images and (pixels := _channels_last(array)) is not None:
        if pixels.dtype == np.uint8:
            return fitted(picture(pixels, name), how, name)
        if pixels.shape[:2] == how.shape[1:] and pixels.shape[2] in (1, how.shape[0]):
            return np.broadcast_to(pixels.transpose(2, 0, 1), how.shape)
    raise InputError(
        f"{name} has shape {array.shape}, but the model takes {how.shape}"
        + "; only uint8 images are resized" * how.takes_images
    )


def check_batch(batch: np.ndarray, how: Preparation) -> None:
    """Refuses a batch that does not fit, and one input that would pass for a batch."""
    one_input = (batch.ndim, len(batch), how.shape[0]) == (3, 3, 3)  # or three grey images?
    try:
        if not one_input:
            shaped(batch[0], how, "")
            return
    except InputError:
        pass
    raise InputError(
        f"the model takes a batch of {how.shape} inputs, not {batch.shape}; put a single input"
        " in a list" + ", and give images of another size as uint8" * how.takes_images
    )


def check_values(batch: np.ndarray, how: Preparation) -> None:
    """Each float input by itself, since one in 0 to 255 is enough to spoil the statistics."""
    axes = tuple(range(1, batch.ndim))
    lows, highs = batch.min(axes), batch.max(axes)
    if not (np.isfinite(lows).all() and np.isfinite(highs).all()):
        raise InputError("the inputs hold NaN or infinity")
    if how.unit_range:
        wrong = (lows < -UNIT_SLACK) | (highs > 1 + UNIT_SLACK)
        advice = "give uint8, or floats in 0 to 1 that are not normalised, as the model does that"
    else:
        wrong = (lows >= 0) & (highs > BRIGHT) & (highs < 256) & how.takes_images
        advice = (
            "give uint8, or divide by 255 (wrap a module that takes 0 to 255 with a mean of 0 and"
            " a std of 1/255)"
        )
    if wrong.any():
        low, high = lows[wrong][0], highs[wrong][0]
        raise InputError(f"an image has values from {low:.3g} to {high:.3g}, not 0 to 1; {advice}")


def picture(pixels: np.ndarray, name: object) -> Image.Image:
    return plain(Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels), name)


def viewable(array: np.ndarray) -> Image.Image | None:
    """For the eye only: floats are stretched as far as it takes to fit them into 0 to 1."""
    if (pixels := _channels_last(array)) is None:
        return None
    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels.astype(np.float32))
        low, high = min(pixels.min(), 0), max(pixels.max(), 1)
        pixels = ((pixels - low) / (high - low) * 255).round().astype(np.uint8)
    return picture(pixels, "an input")


def _is_tensor(value: Any) -> bool:
    return hasattr(value, "is_floating_point")


def _channels_last(array: np.ndarray) -> np.ndarray | None:
    """None if it is no image, or if either end could be the channels."""
    if array.ndim == 2 and min(array.shape) > max(_CHANNELS):
        return array[..., None]
    if array.ndim != 3 or not array.size:
        return None
    first, last = array.shape[0] in _CHANNELS, array.shape[2] in _CHANNELS
    return None if first == last else array.transpose(1, 2, 0) if first else array
