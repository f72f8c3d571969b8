"""The commands that write a model."""

from argparse import Namespace
from pathlib import Path

from lifelong.classifier import inputs
from lifelong.classifier.api import Classifier
from lifelong.classifier.inputs import Labelled
from lifelong.classifier.scores import Check, CheckFailed
from lifelong.classifier.tables import check_text
from lifelong.commands import opening
from lifelong.commands.guard import guard_output
from lifelong.commands.printing import note, note_skipped, print_json, say
from lifelong.errors import InputError
from lifelong.nets.backbones import dropped_head
from lifelong.text import some_of


def learn(given: Namespace) -> None:
    classifier = _going_on(given) if given.model else None
    known = list(classifier.classes) if classifier else []
    paths = [given.data, *given.old, *filter(None, [given.check])]
    new, *old = _listed(given, paths, known)  # before any download or training
    check = old.pop() if given.check else None
    classifier = classifier or _new(given)
    names = ("method", "epochs", "rate", "seed", "max_drop")
    options = {name: getattr(given, name) for name in names}
    try:
        classifier.learn(new, old=old, check=check, settings=dict(given.set), **options)
    except CheckFailed as failure:
        _print_refusal(given, failure.check)
        raise
    _save(classifier, given)
    _print_update(given, classifier, len(known))


def adopt(given: Namespace) -> None:
    names = ("architecture", "resize", "interpolation", "mean", "std")
    options = {name: getattr(given, name) for name in names}
    classifier = Classifier.adopt(given.weights, given.classes, shape=given.size, **options)
    _save_and_say(classifier, given)


def edit(given: Namespace) -> None:
    classifier = opening.classifier(given.model, given.backbone)
    for action, names in given.edits:
        getattr(classifier, action)(*names)
    _save_and_say(classifier, given)


def unlearn(given: Namespace) -> None:
    classifier = opening.classifier(given.model, given.backbone)
    classifier.unlearn(*_listed(given, [given.data], classifier.classes))
    _save_and_say(classifier, given)


def merge(given: Namespace) -> None:
    paths = filter(None, (given.model, given.other, given.base))
    classifier, *others = (opening.classifier(path, given.backbone) for path in paths)
    _save_and_say(classifier.merge(*others), given)


def export(given: Namespace) -> None:
    classifier = opening.classifier(given.model, given.backbone, given.seed)
    classifier.export(given.output, given.task, int8=given.int8, familiarity=given.familiarity)
    say(f"wrote {given.output}")


def _new(given: Namespace) -> Classifier:
    options = {name: getattr(given, name) for name in ("architecture", "layers", "seed")}
    classifier = Classifier.new(given.backbone, shape=given.size, **options)
    if outputs := dropped_head(classifier.model):
        note(
            f"{given.backbone} has a trained head of {outputs:,} classes, which is left out;"
            " `lifelong adopt` keeps it"
        )
    return classifier


def _going_on(given: Namespace) -> Classifier:
    classifier = opening.classifier(given.model, given.backbone)
    spec = classifier.model.spec
    for option, value in {"architecture": spec.name, "size": spec.shape}.items():
        if getattr(given, option) not in (None, value):
            raise InputError(
                f"{given.model} is built on {spec.name} at {'x'.join(map(str, spec.shape))} pixels,"
                f" which cannot change; leave out --{option}"
            )
    if given.layers:
        layers = classifier.info()["backbone"]["layers"]
        if set(given.layers) != {name.removeprefix("module.") for name in layers}:
            raise InputError(
                f"the layers that {given.model} reads cannot change; leave out --layers"
            )
    return classifier


def _listed(given: Namespace, paths: list[Path], known: list[str]) -> list[Labelled]:
    """Only now is it known which images are inputs."""
    parts = [inputs.listed(path, known, given.skip_unreadable) for path in paths]
    guard_output(given, (path for part in parts for path in (*part.items.paths, *part.skipped)))
    note_skipped({name: why for part in parts for name, why in part.skipped.items()})
    return parts


def _save(classifier: Classifier, given: Namespace) -> None:
    guard_output(given)  # again, as a file may have appeared during long work
    classifier.save(given.output)


def _save_and_say(classifier: Classifier, given: Namespace) -> None:
    _save(classifier, given)
    say(f"wrote {given.output} with {len(classifier.classes)} classes")


def _print_refusal(given: Namespace, check: Check) -> None:
    if given.json:
        print_json({"written": False, "check": check.as_json()})
    else:
        print(check_text(check), flush=True)


def _print_update(given: Namespace, classifier: Classifier, known: int) -> None:
    update = classifier.last_update
    assert update
    new, check = update.new_classes, update.check
    if given.json:
        print_json({"written": True, **vars(update), "check": check and check.as_json()})
        return
    names = f": {some_of(new)}" if new else ""
    say(f"wrote {given.output} with {known} known classes and {len(new)} new{names}")
    if update.repeats:
        say(f"{update.repeats:,} images were learned before, and do not count again")
    if update.untrained:
        say(f"only the head changed: {update.untrained}")
    elif 0 < update.share < 1:
        say(f"kept {update.share:.0%} of the training, as the old classes could follow no more")
    if update.wins is not None:
        say(f"the trained classes come first; the others win {update.wins:.0%} of their images")
    if check:
        print(check_text(check))
