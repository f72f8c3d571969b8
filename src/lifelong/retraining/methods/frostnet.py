"""FrostNet: train the weights and a factor on each, then merge the two."""

from lifelong.methods.base import Rate
from lifelong.nets.frosting import Activation, frosted
from lifelong.retraining.buffer import Buffer
from lifelong.retraining.retrainer import Retrainer
from lifelong.training.fit import Steps


class Learner(Retrainer):
    class Settings(Rate):
        activation: Activation = "none"

    def learn(self, buffer: Buffer) -> Steps:
        with frosted(self.net, self.settings.activation):
            yield from self.retrain(buffer)
