"""PACS: the same classes in four styles, as `<style>/<class>/` folders with no split."""

from pathlib import Path

from lifelong.data.settings import STYLES
from lifelong.data.sources.archives import find
from lifelong.data.sources.folders import list_classes
from lifelong.data.sources.listing import File, Listing

TEST_STEP = 5  # in each style and class, by file name and from the first


def listed(folder: Path, counts: tuple[int, int, int]) -> Listing | None:
    if not (found := find(folder, STYLES[0])):
        return None
    styles = {style: list_classes(found[0].with_name(style)) for style in STYLES}
    names = sorted({name for classes in styles.values() for name in classes})
    train: list[File] = []
    test: list[File] = []
    for style, classes in styles.items():
        for name, paths in classes.items():
            for place, path in enumerate(paths):
                (train if place % TEST_STEP else test).append(File(path, names.index(name), style))
    listing = Listing(train, test, names, "style")
    listing.check_whole(found[0].parent, counts)
    return listing
