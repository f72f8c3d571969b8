"""A new network for each task, trained on the examples at hand."""

from lifelong.data.tasks import Task
from lifelong.methods.base import Method
from lifelong.nets.model import fresh_model
from lifelong.training.fit import Steps


class Learner(Method):
    families, retrains = ("dense", "stack"), True

    def learn(self, task: Task) -> Steps:
        net, seed = self.net, self.seed_for(task, "scratch")
        fresh = fresh_model(net.spec, net.stack.architecture, net.classes, seed)
        net.load_state_dict(fresh.state_dict())
        yield self.fit(task)
