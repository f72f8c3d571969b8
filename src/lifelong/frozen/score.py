"""Every cell of one data set, under the wide head and under the last layer alone."""

from lifelong.files import write_json
from lifelong.frozen import cells
from lifelong.frozen.cache import Cache
from lifelong.frozen.cells import Figures
from lifelong.frozen.params import Params, result_file
from lifelong.frozen.stand_in import Head, heads


def main(params: Params, data: str) -> None:
    cache = Cache.load(data, params.backbone)
    found = {name: _cells(cache, blocks, params) for name, blocks in heads(cache).items()}
    images = {"train": len(cache.train), "test": len(cache.test)}
    write_json(result_file("score", data), {"images": images} | found)


def _cells(cache: Cache, blocks: list[int], params: Params) -> dict[str, Figures]:
    *earlier, last = cells.folders(cache, params)
    head = Head(cache, blocks).learn(*earlier)
    strangers = {} if cache.grouped_by == "style" else head.strangers(cache.test)
    return {
        "folders": head.learn(last).scores(cache.test) | strangers,
        "uneven": Head(cache, blocks).learn(*cells.uneven(cache.train, params)).scores(cache.test),
    } | cells.at_once(lambda train: Head(cache, blocks).learn(train).scores, cache, params)
