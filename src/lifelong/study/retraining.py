"""Taking methods through a retraining scenario. Only this side ever sees test examples."""

from collections.abc import Sequence

from torch import nn

from lifelong.nets.network import Net, count_parameters
from lifelong.retraining.buffer import Buffer
from lifelong.retraining.early_stopping import stopping_early
from lifelong.retraining.retrainer import Retrainer
from lifelong.retraining.scenario import Scenario
from lifelong.settings import derive_seed
from lifelong.study.jobs import Job, Record, Saved, pack
from lifelong.training.device import describe_machine, find_device
from lifelong.training.evaluation import accuracy
from lifelong.training.fit import Fit, Steps
from lifelong.training.loop import train_together


def base_networks(data: Saved, jobs: Sequence[Job]) -> list[Saved]:
    """The network in service, trained on the old examples alone."""
    scenario = Scenario(*data, find_device())
    old, validation = scenario.examples("old", "train"), scenario.examples("old", "validation")
    saved: dict[int, Saved] = {}

    def steps(place: int, job: Job) -> Steps:
        seed, training = derive_seed(job.seed, "base"), job.setup.training
        architecture = job.setup.network.architecture(scenario.shape, scenario.outputs, True)
        net = Net.fresh(architecture, seed, scenario.device)
        fit = Fit(net, old, training, seed)
        epochs = yield from stopping_early(fit, validation, training.patience)
        tensors, description = pack(net)
        saved[place] = tensors, description | {"epochs": epochs}

    train_together(steps(place, job) for place, job in enumerate(jobs))
    return [saved[place] for place in range(len(jobs))]


def base_runs(data: Saved, jobs: Sequence[Job]) -> list[Record]:
    scenario = Scenario(*data, find_device())
    return [_record(scenario, job, job.network(), job.start[1]["epochs"]) for job in jobs]


def retraining_runs(data: Saved, jobs: Sequence[Job]) -> list[Record]:
    scenario = Scenario(*data, find_device())
    done = zip(jobs, _retrain(scenario, jobs)[0], strict=True)
    return [_record(scenario, job, method.net, method.epochs) for job, method in done]


def validation_scores(data: Saved, jobs: Sequence[Job]) -> list[float]:
    methods, buffer = _retrain(Scenario(*data, find_device()), jobs)
    return [accuracy(method.net, buffer.validation) for method in methods]


def _retrain(scenario: Scenario, jobs: Sequence[Job]) -> tuple[list[Retrainer], Buffer]:
    validation = scenario.examples("old", "validation"), scenario.examples("new", "validation")
    buffer = Buffer(
        scenario.examples("old", "train"), scenario.examples("new", "train"), validation
    )
    methods = [job.method() for job in jobs]
    train_together(method.learn(buffer) for method in methods)
    return methods, buffer


def _record(scenario: Scenario, job: Job, net: nn.Module, epochs: int) -> Record:
    return {
        "seed": job.seed,
        "old": round(accuracy(net, scenario.examples("old", "test")), 5),
        "new": round(accuracy(net, scenario.examples("new", "test")), 5),
        "params_first": count_parameters(job.network()),
        "params_last": count_parameters(net),
        "epochs": epochs,
        "machine": describe_machine(),
    }
