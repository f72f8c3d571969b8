"""Memory Aware Synapses (Aljundi et al., 2018)."""

from lifelong.importance.diagonal import mas
from lifelong.methods.consolidation import Strength
from lifelong.nets.network import weights_of
from lifelong.retraining.buffer import Buffer
from lifelong.retraining.retrainer import Retrainer
from lifelong.training.fit import Steps
from lifelong.training.penalty import Penalty


class Learner(Retrainer):
    Settings = Strength

    def learn(self, buffer: Buffer) -> Steps:
        importance = mas(self.net, buffer.old.sample(self.settings.examples, self.seed))
        penalty = Penalty(weights_of(self.net), importance, self.settings.strength)
        yield from self.retrain(buffer, penalty=penalty)
