"""BoostNet: the base stays as it is, and a second network learns its errors."""

import math

from lifelong.methods.base import Rate
from lifelong.nets.boosting import Boosted, Boosting, boosting_loss
from lifelong.nets.network import Net
from lifelong.retraining.buffer import Buffer
from lifelong.retraining.retrainer import Retrainer
from lifelong.settings import Positive, derive_seed
from lifelong.training.fit import Steps


class Learner(Retrainer):
    class Settings(Rate):
        boosting: Boosting = "residual"
        width: Positive = 1  # of the booster's layers, as a share of the base's

    def learn(self, buffer: Buffer) -> Steps:
        shape, share = self.base.architecture, self.settings.width
        layers = tuple(layer.but(width=math.ceil(layer.width * share)) for layer in shape.layers)
        seed = derive_seed(self.seed, "booster")
        booster = Net.fresh(shape.but(layers=layers), seed, buffer.examples.device)
        booster.get_parameter("head.weight").detach().zero_()  # so it starts as the base
        self.net = Boosted(self.net, booster, self.settings.boosting)
        yield from self.retrain(buffer, loss=boosting_loss)
