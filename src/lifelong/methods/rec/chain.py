"""Algorithm 1. All three steps are anchored at the previous task's compressed network."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

from torch import nn

from lifelong.checkpoint import Saved, Tensors, nest, part
from lifelong.data.examples import held_out
from lifelong.data.tasks import Task
from lifelong.importance.memory import Memory
from lifelong.methods.rec.compress import imitation
from lifelong.methods.rec.controller import Controller, Plan
from lifelong.methods.rec.expand import search
from lifelong.methods.rec.rehearsal import Mixture, rehearsing
from lifelong.methods.rec.settings import Chain
from lifelong.methods.rec.steps import Stepwise
from lifelong.nets.model import Model
from lifelong.nets.network import count_parameters
from lifelong.settings import derive_seed
from lifelong.training.distillation import old_outputs
from lifelong.training.evaluation import accuracy
from lifelong.training.fit import Steps
from lifelong.training.objective import Objective, Term
from lifelong.training.penalty import Penalty


class Learner(Stepwise):
    Settings = Chain
    settings: Chain

    def start(self) -> None:
        self.memory = Memory()
        self.mixture: Mixture | None = None
        self.controller = Controller(derive_seed(self.seed, "controller"))
        self.regularized = self.teacher = self.net
        self.plan: Plan | None = None

    def begin(self, task: Task) -> Task:
        self.plan = None  # a task may pass with no search
        return super().begin(task)

    def learn_first(self, task: Task) -> Steps:
        self._mixture_so_far(task)  # inputs that are too large for it are refused before training
        yield from super().learn_first(task)

    def regularize(self, task: Task) -> Steps:
        """Eq. 5."""
        self.regularized, how = self.net.copy(), self.settings.regularize
        loss, penalty = self.loss(task, "regularize"), self.penalty()
        yield self.fit(task, "regularize", how, net=self.regularized, loss=loss, penalty=penalty)

    def expand(self, task: Task) -> Steps:
        how, penalty = self.settings.expand, None
        if not how.free:  # Net2Wider can carry a diagonal, but not a basis
            diagonal = self.memory.grown(self.net).in_bases({})
            penalty = replace(self.penalty(), importance=diagonal, bases={})
        if task.validation is None and how.search != "none":
            held = held_out(task.groups, len(task.groups) // 10, self.seed_for(task, "judges"))
            examples = task.examples
            task = replace(task, train=examples[~held], validation=examples[held], old=())
        judges = [*self.kept, task.validation or task.train]

        def judge(child: Model) -> float:
            return sum(accuracy(child, examples) for examples in judges) / len(judges)

        fit = self.fit(task, "expand", how, net=self.regularized, penalty=penalty)
        self.plan, self.teacher = yield from search(fit, how, self.controller, judge)

    def compress(self, task: Task) -> Steps:
        """Eq. 11. It sees the new task only, so the student stays under the penalty of Eq. 5."""
        how, student = self.settings.compress, self.regularized.copy()
        term = imitation(self.teacher, task.examples, how)
        loss = Objective((term,)) if how.literal else self.loss(task, "compress", term)
        penalty = None if how.literal else self.penalty()
        yield self.fit(task, "compress", how, net=student, loss=loss, penalty=penalty)
        self.net = student

    def remember(self, task: Task) -> None:
        how, seed = self.settings.importance, self.seed_for(task, "fisher")
        self.memory = self.memory.updated(self.net, task.examples, how, seed)
        if mixture := self._mixture_so_far(task):
            self.mixture = mixture.updated(task.train, self.seed_for(task, "mixture"))
        if self.settings.expand.reward == "all" and task.validation:
            self.kept.append(task.validation)

    def penalty(self) -> Penalty:
        how = self.settings.regularize
        return self.memory.penalty(self.net, how.strength, how.l1, how.l21)

    def loss(self, task: Task, step: str, *terms: Term) -> Objective:
        """Cross-entropy and the terms; and the outputs of old tasks stay as they were."""
        how, others = self.settings.regularize, [h for h in task.old_heads if h != task.classes]
        if how.old_outputs and others:
            terms += (
                old_outputs(self.net, task.examples, others, how.old_outputs, how.temperature),
            )
        if not (how.rehearse and self.mixture and self.mixture.counts.any()):
            return Objective(terms)
        made_up = self.mixture.draw(task.examples, self.seed_for(task, step, "rehearse"))
        weight = how.rehearse * (task.number - 1)
        return Objective(terms, rehearsing(self.net, made_up, weight, how.temperature))

    def state(self) -> Tensors:
        mixture = nest("mixture", vars(self.mixture)) if self.mixture else {}
        controller = nest("controller", self.controller.state_dict())
        return nest("memory", self.memory.tensors()) | mixture | controller

    def restore(self, state: Tensors) -> None:
        self.memory = Memory.from_tensors(part("memory", state))
        if mixture := part("mixture", state):
            self.mixture = Mixture(**mixture)
        if controller := part("controller", state):
            self.controller.load_state_dict(controller)

    def left(self) -> tuple[Model, Saved]:
        if not self.plan:
            return self.regularized, ({}, {})
        controller = nest("state/controller", self.controller.state_dict())
        return self.teacher, (controller, {"plan": asdict(self.plan)})

    def take_up(self, steps: Sequence[tuple[Model, Saved]]) -> None:
        self.regularized = self.net.copy()
        self.regularized.load_state_dict(steps[0][0].state_dict())
        teacher, (tensors, description) = steps[-1]
        if plan := description.get("plan"):
            self.teacher, teacher.prefix = teacher, self.net.prefix
            self.plan = Plan(**{kind: tuple(names) for kind, names in plan.items()})
            self.controller.load_state_dict(part("state/controller", tensors))

    def describe(self, score: Callable[[nn.Module], float]) -> dict[str, Any]:
        if self.plan is None:
            return super().describe(score)
        how = self.settings.expand
        nets = {"regularized": self.regularized, "teacher": self.teacher, "student": self.net}
        teacher = self.teacher
        layers = teacher.spec.name if teacher.family == "other" else teacher.stack.architecture
        choice = {"actions": self.plan.actions(), "architecture": str(layers)}
        return {
            "peak_params": count_parameters(self.teacher),
            "children": 0 if how.search == "none" else how.updates * how.children,
            "choice": choice | {name: score(net) for name, net in nets.items()},
        }

    def _mixture_so_far(self, task: Task) -> Mixture | None:
        how = self.settings.rehearsal
        return (self.mixture or Mixture.empty(task.train, how)) if how.clusters else None
