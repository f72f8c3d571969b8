"""Joint training, the ceiling: it keeps every example and trains on all tasks so far."""

from dataclasses import replace

from lifelong.data.examples import concatenate
from lifelong.data.tasks import Task
from lifelong.methods.base import Method
from lifelong.training.fit import Steps


class Learner(Method):
    def begin(self, task: Task) -> Task:
        """Unmasked after the first task, so that it is a ceiling with the task unknown too."""
        self.kept.append(task.train)
        if self.kept[1:]:
            task = replace(task, train=replace(concatenate(self.kept), mask=None), old=())
        return super().begin(task)

    def learn(self, task: Task) -> Steps:
        yield self.fit(task, examples=task.train)
