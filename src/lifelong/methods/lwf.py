"""Learning without Forgetting (Li and Hoiem, 2017)."""

from lifelong.data.tasks import Task
from lifelong.methods.base import Method, Rate
from lifelong.settings import NonNegative, Positive
from lifelong.training.distillation import old_outputs
from lifelong.training.fit import Steps
from lifelong.training.objective import Objective


class Learner(Method):
    """The old tasks' outputs on the new task's images stay as the previous network gave them."""

    class Settings(Rate):
        weight: NonNegative
        temperature: Positive = 2

    def learn(self, task: Task) -> Steps:
        weight, temperature = self.settings.weight, self.settings.temperature
        term = old_outputs(self.net.copy(), task.examples, task.old_heads, weight, temperature)
        yield self.fit(task, loss=Objective((term,)))
