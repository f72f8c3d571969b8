"""EWC with the l1 term of Eq. 5 alone (Table 4)."""

from lifelong.data.tasks import Task
from lifelong.methods.consolidation import Consolidating, Strength
from lifelong.settings import NonNegative
from lifelong.training.fit import Steps


class Learner(Consolidating):
    class Settings(Strength):
        l1: NonNegative

    def learn(self, task: Task) -> Steps:
        yield self.fit(task, penalty=self.penalty(l1=self.settings.l1))
