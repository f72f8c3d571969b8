"""FrostNet: train the weights and a factor on each, then merge the two."""

from lifelong.data.tasks import Task
from lifelong.methods.base import Method, Rate
from lifelong.nets.frosting import Activation, frosted
from lifelong.training.fit import Steps


class Learner(Method):
    retrains = True

    class Settings(Rate):
        activation: Activation = "none"

    def learn(self, task: Task) -> Steps:
        with frosted(self.net, self.settings.activation):
            yield self.fit(task)
