"""The `data` section of a benchmark or scenario."""

from typing import Literal, Self

from pydantic import NonNegativeInt, model_validator

from lifelong.nets.architecture import Blueprint
from lifelong.settings import Count, NonNegative, Settings, Share

# task: each task has outputs of its own, and the task is known at test time.
# domain: all tasks share their outputs. class: new classes add outputs, and all compete.
Setting = Literal["task", "domain", "class"]
STYLES = ("art_painting", "cartoon", "photo", "sketch")  # of PACS


class Sampling(Settings):
    validation: Share = 0.1
    limit: Count | None = None  # examples of each class and split, for a shortened run
    test_limit: Count | None = None  # in its place, for the validation and test examples
    seed: int = 0


class Data(Sampling):
    source: Literal["sample", "mnist", "cifar10", "cifar100", "cub200", "gtsrb", "pacs", "folders"]
    tasks: (
        Literal["permutation", "rotation", "classes", "styles"] | list[str]
    )  # a list names folders
    folder: str | None = None  # one folder to make the tasks from, in place of a list
    task_count: Count | None = None  # None: one for each listed folder
    class_count: Count | None = None  # only so many of a public set's, the first by name
    first_classes: Count | None = None  # of the first task; the others share the rest
    class_order: Literal["fixed", "by_seed"] = "fixed"
    setting: Setting | None = None  # None: by which classes the tasks share
    test: Share = 0.2  # of a folder; the public sets have their own test examples
    size: Count | None = None  # side in pixels, for cub200, gtsrb, pacs and folders
    shift: NonNegativeInt = 0
    flip: bool = False
    features: Blueprint | None = None  # a frozen network, whose features stand in for the images

    @property
    def count(self) -> int:
        return self.task_count or len(self.tasks)

    @property
    def folders(self) -> list[str]:
        return self.tasks[: self.count] if isinstance(self.tasks, list) else [str(self.folder)]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        listed = isinstance(self.tasks, list)
        if (self.source == "folders") != listed + bool(self.folder):
            raise ValueError(
                "`source: folders` goes with either a list of folders in `tasks`, or one `folder`"
            )
        if not (self.task_count or (listed and self.tasks)):
            raise ValueError("give the number of tasks as `task_count`")
        if listed and self.count > len(self.tasks):
            raise ValueError(f"`task_count` is {self.count}, but only {self.tasks} are listed")
        if self.tasks != "classes" and (self.first_classes or self.class_order != "fixed"):
            raise ValueError("`first_classes` and `class_order` go with `tasks: classes`")
        if self.tasks == "styles" and (self.source != "pacs" or self.count > len(STYLES)):
            raise ValueError(f"`tasks: styles` goes with `source: pacs`, which has {len(STYLES)}")
        if self.class_count and self.source == "folders":
            raise ValueError("`class_count` is for the public sets")
        if self.features and (self.shift or self.flip or self.tasks in ("permutation", "rotation")):
            raise ValueError("`features` cannot be shifted, flipped, permuted or rotated")
        return self


class Change(Sampling):
    """A retraining scenario: two tasks, the second of which may train on the first's examples."""

    source: Literal["sample", "mnist", "cifar10"]
    change: Literal["split", "variation"]  # new classes, or new looks of the same images
    # The paper names neither, but its authors' code does both.
    shear: NonNegative = 0.2  # degrees, as Keras reads it
    vertical_shift: bool = True

    @property
    def count(self) -> int:
        return 2
