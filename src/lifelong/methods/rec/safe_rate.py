"""A rate that a pretrained network can bear. The one that suits ViT-tiny wrecks DINOv2."""

from collections.abc import Generator
from dataclasses import replace

from lifelong.nets.model import Model
from lifelong.training.evaluation import outputs
from lifelong.training.fit import Fit

# How far one step may move the features, in their own spread. At rates that suit them, ViT-tiny,
# ResNet-18 and DINOv2 all move by about a half.
LARGEST_MOVE = 0.8
CUT, MOST_CUTS, WITNESSES = 4, 6, 16


def at_safe_rate(net: Model, fit: Fit) -> Generator[Fit, None, Fit]:
    """The network's fit, with its rate cut for as long as a trial step goes too far."""
    witnesses = fit.examples.sample(WITNESSES, fit.seed)
    before = outputs(net, witnesses, net.features)
    allowed = LARGEST_MOVE * (before - before.mean(0)).norm()
    for _ in range(MOST_CUTS):
        trial, one_step = net.copy(), fit.training.but(epochs=1e-9, warmup=0)
        yield replace(fit, net=trial, training=one_step, stop=None)
        if (outputs(trial, witnesses, trial.features) - before).norm() <= allowed:
            break
        fit = replace(fit, training=fit.training.but(rate=fit.training.rate / CUT))
    return fit
