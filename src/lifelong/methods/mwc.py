"""Multi-task Weight Consolidation, Eq. 5: EWC with the l2,1 and l1 terms."""

from lifelong.data.tasks import Task
from lifelong.methods.consolidation import Consolidating, Strength
from lifelong.settings import NonNegative
from lifelong.training.fit import Steps


class Learner(Consolidating):
    class Settings(Strength):
        l1: NonNegative
        l21: NonNegative

    def learn(self, task: Task) -> Steps:
        yield self.fit(task, penalty=self.penalty(self.settings.l1, self.settings.l21))
