"""Joint training, the ceiling: it keeps every example and trains on all tasks so far."""

from lifelong.data.examples import concatenate
from lifelong.data.tasks import Task
from lifelong.methods.base import Method
from lifelong.training.fit import Steps


class Learner(Method):
    def learn(self, task: Task) -> Steps:
        yield self.fit(task, examples=concatenate([*self.kept, task.train]))

    def remember(self, task: Task) -> None:
        self.kept.append(task.train)
