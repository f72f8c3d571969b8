"""The ways in which training images are drawn and dealt, and the figures that each gives."""

from collections.abc import Callable
from statistics import fmean

import numpy as np

from lifelong.classifier.measures import Calibration
from lifelong.data.benchmark import seeded
from lifelong.errors import InputError
from lifelong.frozen.cache import Cache, Split, first_of_each
from lifelong.frozen.params import Params

Figures = dict[str, float]
Learner = Callable[[Split], Callable[[Split], Figures]]  # training images → test images → figures


def figures(accuracy: float, calibration: Calibration) -> Figures:
    """In points."""
    return {
        "accuracy": 100 * accuracy,
        "overconfidence": 100 * calibration.overconfidence,
        "calibration_error": 100 * calibration.expected_error,
    }


def folders(cache: Cache, params: Params) -> list[Split]:
    """Style after style if there are styles, and else class by class."""
    train, count = cache.train, params.dealing.folders
    if cache.grouped_by == "style":
        return [train[train.groups == style] for style in np.unique(train.groups)]
    classes = seeded(params.seed, "classes").permutation(np.unique(train.labels))
    if len(classes) < count:
        raise InputError(f"{len(classes)} classes are too few for {count} folders")
    return [train[np.isin(train.labels, own)] for own in np.array_split(classes, count)]


def uneven(train: Split, params: Params) -> list[Split]:
    """Batches of random sizes, with single images among them."""
    random, dealing = seeded(params.seed, "uneven"), params.dealing
    singles, rest = np.split(random.permutation(len(train)), [dealing.singles])
    cuts = np.sort(1 + random.permutation(len(rest) - 1)[: dealing.batches - 1])
    batches = [*singles[:, None], *np.split(rest, cuts)]
    return [train[batches[place]] for place in random.permutation(len(batches))]


def at_once(learn: Learner, cache: Cache, params: Params) -> dict[str, Figures]:
    """The cells in which a learner gets all of its images in one batch."""
    train, test, scarcity = cache.train, cache.test, params.scarcity
    cells = {"at_once": learn(train)(test)}
    orders = [seeded(params.seed, "draw", n).permutation(len(train)) for n in range(scarcity.draws)]
    for count in scarcity.per_class:
        drawn = (order[first_of_each(train.labels[order], count)] for order in orders)
        draws = [learn(train[rows])(test) for rows in drawn]
        shared = [name for name in draws[0] if all(name in own for own in draws)]
        cells[f"{count}_a_class"] = {name: fmean(own[name] for own in draws) for name in shared}
    kept = train.labels % 2 == 0
    kept[first_of_each(train.labels, scarcity.small)] = True
    score = learn(train[kept])
    small = score(test[test.labels % 2 == 1])["accuracy"]
    return cells | {"small_classes": score(test) | {"accuracy_on_small": small}}
