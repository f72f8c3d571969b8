"""Joint training, the ceiling: it keeps every example and trains on all tasks so far."""

from dataclasses import replace

from lifelong.data.examples import concatenate
from lifelong.data.tasks import Task
from lifelong.methods.base import Method
from lifelong.training.fit import Steps


class Learner(Method):
    def learn(self, task: Task) -> Steps:
        yield self.fit(task, examples=self.all_examples(task).train)

    def all_examples(self, task: Task) -> Task:
        """Unmasked, so that it is a ceiling with the task unknown too."""
        everything = replace(concatenate([*self.kept, task.train]), mask=None)
        return replace(task, train=everything, old=())

    def remember(self, task: Task) -> None:
        self.kept.append(task.train)
