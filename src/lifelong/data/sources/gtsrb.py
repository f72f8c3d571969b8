"""GTSRB's traffic signs: class folders of tracks of frames, and test images with a table."""

import csv
from collections.abc import Sequence
from pathlib import Path

from lifelong.data.sources.archives import find, parsing
from lifelong.data.sources.folders import list_classes
from lifelong.data.sources.listing import File, Listing

FINAL_TRAINING_IMAGES = 39_209  # `Training`, which torchvision downloads, is an earlier release


def listed(folders: Sequence[Path], counts: tuple[int, int, int]) -> Listing | None:
    """The three parts may lie in different folders, as they come in different archives."""

    def first(pattern: str) -> Path | None:
        return next((path for folder in folders for path in find(folder, pattern)), None)

    final = first("Final_Training/Images")
    training, images = final or first("Training"), first("Final_Test/Images")
    if not (training and images and (table := first("GT-final_test.csv"))):
        return None
    classes = list_classes(training)
    train = [
        File(path, label, f"{name}/{path.name.partition('_')[0]}")
        for label, (name, paths) in enumerate(classes.items())
        for path in paths
    ]
    with parsing(table), table.open(encoding="utf-8-sig", newline="") as lines:
        labels = {int(name): label for label, name in enumerate(classes)}
        rows = csv.DictReader(lines, delimiter=";", skipinitialspace=True)
        test = [File(images / row["Filename"], labels[int(row["ClassId"])]) for row in rows]
    listing = Listing(train, sorted(test, key=lambda file: file.path), list(classes), "track")
    expected = counts[0], FINAL_TRAINING_IMAGES if final else counts[1], counts[2]
    listing.check_whole(training.parent, expected)
    return listing
