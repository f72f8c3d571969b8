"""The network in service, which learns the first task and no other: the papers' "base"."""

from lifelong.data.tasks import Task
from lifelong.methods.base import Head, Method
from lifelong.training.fit import Steps


class Learner(Method):
    Settings = Head

    def update(self, task: Task) -> Steps:
        if task.number == 1:
            yield from super().update(task)
