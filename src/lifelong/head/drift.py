"""How training moved the features, as far as the new task's examples show."""


from torch import Tensor

from lifelong.head.statistics import Statistics


class Drift:
    def __init__(self, before: Tensor, after: Tensor, labels: Tensor) -> None:
        self.before, self.after = before, after

    def carried(self, old: Statistics) -> Statistics:
        return old

    def is_safe(self, old: Statistics, unmoved: Statistics, moved: Statistics) -> bool:
        return True
