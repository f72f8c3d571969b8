"""Multi-task Weight Consolidation, Eq. 5."""

from lifelong.data.tasks import Task
from lifelong.methods.consolidation import Consolidating, Strength
from lifelong.settings import NonNegative, Positive
from lifelong.training.fit import Steps


class Learner(Consolidating):
    """EWC with the l2,1 and l1 terms."""

    class Settings(Strength):
        l1: NonNegative
        l21: NonNegative
        epoch_factor: Positive = 1  # 3 gives it the epochs of REC's three steps, as a control

    def learn(self, task: Task) -> Steps:
        how = self.settings
        longer = how.but(epochs=how.epoch_factor * (how.epochs or self.training.epochs))
        yield self.fit(task, how=longer, penalty=self.penalty(how.l1, how.l21))
