"""How many images a second each backbone turns into wide features, decoding aside."""

import timeit
from functools import partial

import torch

from lifelong.data.examples import Examples
from lifelong.files import write_json
from lifelong.frozen.features import tapped
from lifelong.frozen.params import TIMINGS, Params
from lifelong.head.gathering import features
from lifelong.training.device import describe_machine

IMAGES, REPEATS = 48, 3


def main(params: Params) -> None:
    rates, draws = {}, torch.Generator().manual_seed(params.seed)
    for backbone in params.backbones:
        net = tapped(backbone, params.size)
        noise = torch.randint(256, (IMAGES, *net.spec.shape), generator=draws, dtype=torch.uint8)
        examples = Examples(noise.to(net.device), torch.zeros(IMAGES, device=net.device).long())
        seconds = min(timeit.repeat(partial(features, net, examples), repeat=REPEATS, number=1))
        rates[backbone] = round(IMAGES / seconds, 1)
    write_json(TIMINGS, describe_machine() | {"images_a_second": rates})
