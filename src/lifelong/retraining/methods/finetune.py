"""Fine-tuning of the base network on the buffer."""

from lifelong.retraining.retrainer import Retrainer


class Learner(Retrainer):
    """Only the buffer's old half works against forgetting."""
