from itertools import product

import torch
import toys
from torch.nn import functional as F

from lifelong.data.examples import Examples


def test_bytes_are_scaled_and_the_stored_images_stay():
    examples = Examples(torch.tensor([[0], [51], [255]], dtype=torch.uint8), torch.arange(3))
    batch = examples.batch(torch.tensor([2, 1]))
    torch.testing.assert_close(batch.inputs, torch.tensor([[1], [0.2]]))
    assert batch.labels.tolist() == [2, 1] and examples.images.flatten().tolist() == [0, 51, 255]


def test_crops_are_every_shift_of_the_padded_image_and_its_mirror():
    image = toys.randn(1, 2, 4, 5)
    noise = torch.tensor(list(product([0, 0.5, 0.999], [0, 0.5, 0.999], [0.2, 0.7])))
    examples = Examples(image, torch.zeros(1).long(), shift=1, flip=True)
    crops = examples.batch(torch.zeros(18).long(), noise).inputs
    padded = [F.pad(own, [1] * 4, "replicate")[0] for own in (image.flip(3), image)]
    expected = [own[:, y : y + 4, x : x + 5] for y, x, own in product(range(3), range(3), padded)]
    toys.assert_same(crops, torch.stack(expected))
    toys.assert_same(next(examples.batches(1)).inputs, image)


def test_a_sample_is_seeded_and_has_no_repeats():
    examples = Examples(torch.arange(50.0), torch.arange(50))
    first, again, other = (examples.sample(20, seed).labels.tolist() for seed in (0, 0, 1))
    assert first == again != other and len(set(first)) == 20
    assert len(examples.sample(99, 0)) == len(examples.sample(None, 0)) == 50
