"""Net2Net (Chen et al., 2016): widen every layer for each task, and fine-tune."""

from lifelong.data.tasks import Task
from lifelong.methods.base import Method, Rate
from lifelong.nets.net2net import wider
from lifelong.settings import Count
from lifelong.training.fit import Steps


class Learner(Method):
    class Settings(Rate):
        units: Count  # added to each layer

    def learn(self, task: Task) -> Steps:
        for layer in self.net.architecture.layers:
            width, seed = layer.width + self.settings.units, self.seed_for(task, layer.name)
            self.net, _ = wider(self.net, layer.name, width, seed)
        yield self.fit(task)
