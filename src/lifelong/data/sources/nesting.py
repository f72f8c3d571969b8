"""Telling class folders that have sub-folders from a parent of several sets of class folders."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from lifelong.data.names import spelling_key

_SPLIT = r"train(?:ing)?|test(?:ing)?|val(?:id|idation)?|dev|eval(?:uation)?|holdout"
_MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_PORTION = r"batch|part|fold|split|task|round|run|session|site|cam(?:era)?|day|week|month|set|v|q"
_HOLDER = r"images?|imgs?|photos?|pictures?|data(?:set)?|raw|originals?|old|new"
# Such names say when or what for the images were gathered, and not what they show.
_GROUP = re.compile(
    rf"(?<![a-z])(?:{_SPLIT})(?:set|data)?(?![a-z])|^(?:19|20)\d\d(?:\d{{4}})?(?!\d)"
    rf"|^(?:{_MONTH}|{_HOLDER})[\W_\d]*$|^(?:{_PORTION})(?:[\W_]*\d+|[\W_]+[a-z])$",
    re.IGNORECASE,
)


def holder_of_classes(
    folders: Mapping[str, Sequence[Sequence[str]]], known: Collection[str]
) -> tuple[str, list[str]] | None:
    """The sub-folder that is no class, if any, and the classes that it seems to hold.

    `folders` has, for each image of each sub-folder, the names of the folders in between.
    """
    learnt = {spelling_key(name) for name in known}
    siblings = {spelling_key(name) for name in folders}
    unknown = [name for name in folders if spelling_key(name) not in learnt]
    unknown.sort(key=lambda name: "train" not in name.lower())  # the one to advise comes first
    no_class = _SPLIT if len(folders) > 1 else "images|imgs|photos|pictures"
    if unknown and all(re.fullmatch(no_class, name.lower()) for name in folders):
        return unknown[0], sorted({trail[0] for trail in folders[unknown[0]] if trail})
    inner = {name: _inner_names(name, folders[name], learnt) for name in unknown}
    uses = Counter(key for names in inner.values() for key in names)
    mostly_groups = 2 * sum(bool(_GROUP.search(name)) for name in folders) >= len(folders)
    for name, names in inner.items():
        nested = 2 * sum(map(bool, folders[name])) > len(folders[name])
        shared = [key for key in names if uses[key] > 1]
        if nested and (
            names.keys() & (learnt | siblings)
            or len(shared) > 1
            or (len(names) > 1 and len(folders) == 1)
            or (names and mostly_groups and _GROUP.search(name))
        ):
            return name, sorted(names.values())
    return None


def _inner_names(outer: str, trails: Sequence[Sequence[str]], learnt: set[str]) -> dict[str, str]:
    """Those that could be classes, under their spelling keys."""
    keys = {name: spelling_key(name) for name in {name for trail in trails for name in trail}}
    return {
        key: name
        for name, key in sorted(keys.items())
        if key != spelling_key(outer) and (key in learnt or not _GROUP.search(name))
    }
