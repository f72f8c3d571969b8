"""Memory Aware Synapses (Aljundi et al., 2018)."""

from lifelong.data.tasks import Task
from lifelong.importance.diagonal import mas
from lifelong.importance.memory import Memory, added
from lifelong.methods.consolidation import Consolidating


class Learner(Consolidating):
    """EWC's penalty, with importances from the size of the outputs."""

    def remember(self, task: Task) -> None:
        examples = task.examples.sample(self.settings.examples, self.seed_for(task, "importance"))
        self.memory = Memory(added(self.memory.grown(self.net).diagonal, mas(self.net, examples)))
