"""Net2Net with EWC: the importances are carried onto the wider network."""

from lifelong.data.tasks import Task
from lifelong.importance.memory import Memory
from lifelong.methods.consolidation import Consolidating, Strength
from lifelong.nets.net2net import all_wider
from lifelong.settings import Count
from lifelong.training.fit import Steps


class Learner(Consolidating):
    families, rebuilds = ("dense", "stack"), True

    class Settings(Strength):
        units: Count  # added to each layer

    def learn(self, task: Task) -> Steps:
        self.memory = self.memory.grown(self.net)
        self.net, widenings = all_wider(self.net, self.settings.units, self.seed_for(task, "wider"))
        for widening in widenings:
            self.memory = Memory(widening.importances(self.memory.diagonal))
        yield from super().learn(task)
