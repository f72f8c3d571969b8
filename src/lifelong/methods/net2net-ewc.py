"""Net2Net with EWC: the importances are carried onto the wider network."""

from lifelong.data.tasks import Task
from lifelong.importance.memory import Memory
from lifelong.methods.consolidation import Consolidating, Strength
from lifelong.nets.net2net import wider
from lifelong.settings import Count
from lifelong.training.fit import Steps


class Learner(Consolidating):
    class Settings(Strength):
        units: Count  # added to each layer

    def learn(self, task: Task) -> Steps:
        for layer in self.net.architecture.layers:
            width, seed = layer.width + self.settings.units, self.seed_for(task, layer.name)
            self.net, widening = wider(self.net, layer.name, width, seed)
            self.memory = Memory(widening.importances(self.memory.diagonal))
        yield from super().learn(task)
