"""A new network, trained on the buffer."""

from lifelong.nets.network import Net
from lifelong.retraining.buffer import Buffer
from lifelong.retraining.retrainer import Retrainer
from lifelong.settings import derive_seed
from lifelong.training.fit import Steps


class Learner(Retrainer):
    def learn(self, buffer: Buffer) -> Steps:
        seed = derive_seed(self.seed, "scratch")
        self.net = Net.fresh(self.base.architecture, seed, buffer.examples.device)
        yield from self.retrain(buffer)
