"""What every method is made of."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal

from torch import nn

from lifelong.checkpoint import Saved, Tensors, nest, part
from lifelong.data import lazy
from lifelong.data.examples import Examples
from lifelong.data.tasks import Task
from lifelong.errors import InputError
from lifelong.head.gathering import Gathered
from lifelong.head.solving import Solution, training_head
from lifelong.head.statistics import Statistics
from lifelong.head.update import FEWEST_WITNESSES, HeadUpdate, absorbed
from lifelong.nets import storage
from lifelong.nets.architecture import Family
from lifelong.nets.model import Model
from lifelong.nets.network import count_parameters
from lifelong.nets.prefix import freeze
from lifelong.nets.tapping import choose_taps
from lifelong.settings import Positive, Settings, Training, derive_seed
from lifelong.training import sampling
from lifelong.training.early_stopping import EarlyStopping
from lifelong.training.evaluation import outputs_in_chunks
from lifelong.training.fit import Fit, Steps

TOO_FEW = f"training needs 2 classes and {FEWEST_WITNESSES} new images"


class Budget(Settings):
    rate: Positive
    epochs: Positive | None = None  # None: the benchmark's
    head_rate: Positive | None = None  # the same


class Head(Settings):
    # statistics: the last layer follows from each class's mean features and one covariance
    head: Literal["trained", "statistics"] = "trained"


class Rate(Head, Budget):
    """The settings that most methods start from."""


class Method:
    """Is handed a model, and then one task at a time through `update`.

    A method's file is named after it and calls its class `Learner`.
    """

    Settings: ClassVar[type[Head]] = Rate
    families: ClassVar[tuple[Family, ...]] = ("dense", "stack", "other")  # that it can serve
    rebuilds: ClassVar[bool] = False  # does it replace or add layers for good?
    told_task: ClassVar[bool] = False  # does it need the task at test time in any setting?
    retrains: ClassVar[bool] = False  # is it made to train on old examples too?
    trains: ClassVar[bool] = True  # a backbone that knows something already?

    def __init__(self, net: Model, settings: Any, training: Training, seed: int) -> None:
        if reason := self.refuses(net.family, settings, training):
            raise InputError(f"the method {reason}")
        self.net, self.settings, self.training, self.seed = net, settings, training, seed
        self.kept: list[Examples] = []  # the only place for old examples, so that they are counted
        self.statistics: Statistics | None = None
        self.share = 1.0  # of the latest task's training that the class statistics followed
        self.untrained = ""  # why the latest task changed only the head, if so
        self.batch: Gathered | None = None  # what the latest task brought to the statistics
        self._frozen: list[str] = []
        self._head_update: HeadUpdate | None = None
        self._task: Task | None = None  # the one being learnt, with its images
        self._scores: list[Any] = []  # one for each epoch under early stopping
        self.start()

    @classmethod
    def refuses(cls, family: Family, settings: Head, training: Training) -> str | None:
        """Why the method cannot run on such a network, if it cannot."""
        if family not in cls.families:
            return f"needs a stack of {'conv and ' * ('stack' in cls.families)}linear layers only"
        if training.frozen and (cls.rebuilds or "other" not in cls.families):
            return "works on all of the network's layers, so none can be frozen"
        if cls.rebuilds and not cls.retrains and settings.head == "statistics":
            return "changes the number of features, so its head cannot come from statistics"
        return None

    # What a method may override.

    def start(self) -> None:
        """Set up the method's own state."""

    def learn_first(self, task: Task) -> Steps:
        """Yield the fits that learn the first task. By default all methods do it alike."""
        if len(task.classes) > 1:
            how = Budget(rate=self.training.rate)
            yield self.fit(task, how=how, seed=derive_seed(self.seed, "first"))

    def learn(self, task: Task) -> Steps:
        """Yield the fits that learn a task after the first."""
        yield self.fit(task)

    def remember(self, task: Task) -> None:
        """Keep what later tasks need. Called after every task, the first included."""

    def state(self) -> Tensors:
        """What is kept besides the model, `statistics` and `kept`."""
        return {}

    def restore(self, state: Tensors) -> None:
        """Take up what `state` gave."""

    @property
    def at_once(self) -> bool:
        """Is it to be given all of a benchmark's tasks as one?"""
        return False

    def notes(self) -> dict[str, int | str]:
        """For the report: what the method chose by itself in the latest task."""
        return {}

    def describe(self, score: Callable[[nn.Module], float]) -> dict[str, Any]:
        """For the report: the latest task's largest network, and the search if there was one."""
        return {"peak_params": count_parameters(self.net), "children": 0, "choice": None}

    # What a method may call.

    def fit(
        self, task: Task, phase: str = "learn", how: Budget | None = None, **changes: Any
    ) -> Fit:
        """Training of the network on the task, at the rate of `how` or else of the settings."""
        how, spec = how or self.settings, self.net.spec
        training = self.training.but(rate=how.rate, epochs=how.epochs, head_rate=how.head_rate)
        order = None
        if training.balanced and "examples" not in changes:
            order = partial(sampling.balanced, task.groups)
        elif task.old and "examples" not in changes:
            order = partial(
                sampling.halves, len(task.examples) - len(task.train), len(task.examples)
            )
        fit = Fit(
            self.net,
            task.examples,
            training,
            self.seed_for(task, phase),
            order=order,
            # A task's few images would estimate them badly, and no penalty holds them.
            fixed_statistics=spec.kind != "stack" and (spec.pretrained or task.number > 1),
            capture=spec.kind == "stack",
            # A user's module may not take bfloat16, which gains a CPU too little to risk that.
            mixed=spec.kind != "module" or self.net.device.type == "cuda",
        )
        fit = replace(fit, **changes)
        if not (training.patience and task.validation):
            return fit
        stop = EarlyStopping(fit.net, task.validation, training.patience, fit.training.epochs)
        self._scores = stop.scores
        return replace(fit, stop=stop)

    def seed_for(self, task: Task, *purpose: int | str) -> int:
        return derive_seed(self.seed, task.number, *purpose)

    # What drives a method.

    def update(self, task: Task) -> Steps:
        """Learn a task, the first included."""
        task = self.begin(task)
        if self.may_train(task):
            yield from self.learn(task) if task.number > 1 else self.learn_first(task)
        self.finish(task)

    def begin(self, task: Task) -> Task:
        """Ready the model. Returns the task as its trained part sees it."""
        self._task, self.share, self.untrained, net = task, 1.0, "", self.net
        net.add_task(task.names, task.classes if task.setting == "task" or self.told_task else None)
        if self.settings.head == "statistics" and not self.statistics:
            choose_taps(net)
        if self.settings.head == "statistics" and (task.number > 1 or net.spec.pretrained):
            update = HeadUpdate(net, self.statistics, task)
            self._head_update = update
            if not self.trains:
                return task
            update.note_weights(net, self.retrains)
            self._set_training_head(update.unmoved.statistics, self.retrains)
        return self._behind_prefix(task)

    def may_train(self, task: Task) -> bool:
        """Not if the class statistics would be unable to follow the features."""
        update = self._head_update
        return task.number == 1 or not update or update.can_follow or update.has_past

    def finish(self, task: Task) -> None:
        if self.settings.head == "trained":
            self.remember(task)
        else:
            self._finish_with_statistics(task)
        self._task = None
        self._thaw()

    def take_over(self, task: Task) -> None:
        """Make up the state for a model that was learnt without this method, before `task`.

        With no old examples, the new ones show what the model's outputs depend on.
        """
        if not self.trains:
            return
        stand_ins = replace(task, train=task.old[0], old=task.old[1:]) if task.old else task
        if self.statistics or self.net.is_wide:
            statistics = self.statistics or absorbed(None, self.net, task).statistics
            self._set_training_head(statistics)
        self.net.head.requires_grad_(self.settings.head == "trained")
        self.remember(self._behind_prefix(replace(stand_ins, number=task.number - 1)))
        self._thaw()

    @property
    def epochs_run(self) -> int | None:
        """By the latest fit that stopped early."""
        return len(self._scores) or None

    def saved(self, whole: bool = True) -> Saved:
        """The model and its statistics, and if `whole` all else that `resume` needs."""
        tensors, description = storage.pack(self.net)
        tensors |= nest("statistics", self.statistics.tensors() if self.statistics else {})
        if whole:
            tensors |= nest("state", self.state())
            for place, kept in enumerate(self.kept):
                own = {"images": lazy.load(kept.images), "labels": kept.labels, "mask": kept.mask}
                tensors |= nest(f"kept/{place}", {n: t for n, t in own.items() if t is not None})
            description["kept"] = [{"shift": kept.shift, "flip": kept.flip} for kept in self.kept]
        return {name: t.detach().to("cpu", copy=True) for name, t in tensors.items()}, description

    def resume(self, saved: Saved) -> None:
        """Go on from what `saved` gave, having been handed the model in it."""
        (tensors, description), device = saved, self.net.device
        if statistics := part("statistics", tensors):
            self.statistics = Statistics.from_tensors(statistics)
        tensors = {n: t.to(device) for n, t in tensors.items() if n.startswith(("state", "kept"))}
        self.restore(part("state", tensors))
        each = enumerate(description.get("kept", ()))
        self.kept = [Examples(**part(f"kept/{place}", tensors), **how) for place, how in each]  # type: ignore[arg-type]

    def _finish_with_statistics(self, task: Task) -> None:
        assert self._task
        if not self.may_train(task):
            self.untrained = TOO_FEW
        update, self._head_update = self._head_update, None
        has_moved = update.has_moved(self.net) if update else self.training.epochs > 0
        if update and not has_moved:
            solution = update.unmoved
        elif not update or update.has_past:
            solution = absorbed(None, self.net, self._task)
        else:
            solution = self._followed(update)
        self.statistics = solution.statistics
        self.batch = update.batch if update else solution.batch
        if self.trains:
            self._set_training_head(self.statistics)
        self.remember(task)
        if has_moved or any(own.dim() for own in self.state().values()):  # importances
            self.statistics = self.statistics.sealed()
        self.net.set_layers(solution.head, solution.familiarity)

    def _followed(self, update: HeadUpdate) -> Solution:
        solution, self.share = update.followed(self.net)
        return solution

    def _set_training_head(self, statistics: Statistics, trains: bool = False) -> None:
        """A head that does not train gets no importance either."""
        count = len(self.net.classes)
        weight, bias = training_head(statistics, max(count, int(statistics.looks.owners.max()) + 1))
        self.net.set_head(weight[:count], bias[:count])
        self.net.head.requires_grad_(trains)

    def _behind_prefix(self, task: Task) -> Task:
        """Freeze the first blocks, and put their outputs in the place of the images."""
        self._frozen = freeze(self.net, self.training.frozen)
        if (prefix := self.net.prefix) is None or task.train.augmented:
            return task

        def computed(examples: Examples) -> Examples:
            chunks = outputs_in_chunks(self.net, examples, partial(prefix.compute, self.net))
            return replace(examples, images=lazy.collected(chunks, len(examples)))

        validation, old = task.validation and computed(task.validation), map(computed, task.old)
        return replace(task, train=computed(task.train), validation=validation, old=tuple(old))

    def _thaw(self) -> None:
        self.net.head.requires_grad_(True)
        for name in self._frozen:
            self.net.get_parameter(name).requires_grad_(True)
        self.net.prefix, self._frozen = None, []
