"""EWC with the l2,1 term alone: Eq. 4 (Table 4)."""

from lifelong.data.tasks import Task
from lifelong.methods.consolidation import Consolidating, Strength
from lifelong.settings import NonNegative
from lifelong.training.fit import Steps


class Learner(Consolidating):
    class Settings(Strength):
        l21: NonNegative

    def learn(self, task: Task) -> Steps:
        yield self.fit(task, penalty=self.penalty(l21=self.settings.l21))
