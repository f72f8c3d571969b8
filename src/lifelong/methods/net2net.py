"""Net2Net (Chen et al., 2016): widen every layer for each task, and fine-tune."""

from lifelong.data.tasks import Task
from lifelong.methods.base import Method, Rate
from lifelong.nets.net2net import all_wider
from lifelong.settings import Count
from lifelong.training.fit import Steps


class Learner(Method):
    families, rebuilds = ("dense", "stack"), True

    class Settings(Rate):
        units: Count  # added to each layer

    def learn(self, task: Task) -> Steps:
        self.net, _ = all_wider(self.net, self.settings.units, self.seed_for(task, "wider"))
        yield self.fit(task)
