"""Train the network that every method starts from: the first task's, or a scenario's base."""

from lifelong.study import retraining, sequence
from lifelong.study.workspace import Workspace
from stages import run


def main(study: str, benchmark: str) -> None:
    space = Workspace(study, benchmark)
    train = retraining.base_networks if space.retraining else sequence.first_networks
    space.save(space.first, space.run(train, space.jobs()))
    if space.retraining:
        space.write_runs("base", space.run(retraining.base_runs, space.jobs(None, [space.first])))


run(main)
