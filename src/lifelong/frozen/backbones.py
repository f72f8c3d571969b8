"""Each backbone's accuracy on the same few images of one data set."""

from lifelong.errors import InputError
from lifelong.files import write_json
from lifelong.frozen.cache import Cache, first_of_each
from lifelong.frozen.params import Params, result_file
from lifelong.frozen.stand_in import Head, heads


def main(params: Params, data: str) -> None:
    found, limits, sizes = {}, params.comparison, set()
    for backbone in params.backbones:
        cache = Cache.load(data, backbone)
        train = cache.train[first_of_each(cache.train.labels, limits.per_class)]
        test = cache.test[: limits.tests]
        sizes.add((len(train), len(test)))
        if len(sizes) > 1:
            raise InputError(f"`comparison` asks for more images than `limits.{data}` gives")
        accuracies = {
            name: Head(cache, blocks).learn(train).scores(test)["accuracy"]
            for name, blocks in heads(cache).items()
        }
        found[backbone] = cache.backbone | {data: accuracies}
    write_json(result_file("backbones", data), found)
