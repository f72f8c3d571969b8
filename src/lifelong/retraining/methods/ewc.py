"""Fine-tuning under EWC's penalty, with the base network's Fisher on the old examples."""

from lifelong.importance.diagonal import fisher
from lifelong.methods.consolidation import Strength
from lifelong.nets.network import weights_of
from lifelong.retraining.buffer import Buffer
from lifelong.retraining.retrainer import Retrainer
from lifelong.training.fit import Steps
from lifelong.training.penalty import Penalty


class Learner(Retrainer):
    Settings = Strength

    def learn(self, buffer: Buffer) -> Steps:
        old = buffer.old.sample(self.settings.examples, self.seed)
        importance = fisher(self.net, old, self.seed)
        penalty = Penalty(weights_of(self.net), importance, self.settings.strength)
        yield from self.retrain(buffer, penalty=penalty)
