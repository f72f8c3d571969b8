"""What the tests of the classifier and of its commands share."""

import csv
import io

import onnxruntime
import torch
from classifier.pictures import draw
from torch import nn

from lifelong.cli import main

FIRST, SECOND, THIRD = {"m": 0, "n": 1}, {"a": 2, "z": 3}, {"k": 4}
ALL = FIRST | SECOND | THIRD


def own_module():
    torch.manual_seed(0)
    layers = [nn.Flatten(), nn.Linear(768, 96), nn.BatchNorm1d(96), nn.ReLU(), nn.Dropout(0.1)]
    return nn.Sequential(*layers, nn.Linear(96, 2), nn.LogSoftmax(1))


def accuracy(classifier, places, **how):
    side = classifier.model.spec.shape[-1]
    return classifier.evaluate(draw(places, seed=9, side=side, **how)).accuracy


def file_of(classifier, folder):
    classifier.save(folder / "model")
    return (folder / "model").read_bytes()


def command(capsys, *arguments, fails=False):
    """Its output, or its one line of error."""
    try:
        status = main(list(map(str, arguments)))
    except SystemExit as stop:
        status = stop.code
    output, error = capsys.readouterr()
    assert (bool(status), error.count("\n")) == (fails, int(fails)), error
    return error if fails else output


def predicted(capsys, *arguments):
    """The labels and the confidences that `lifelong predict` prints."""
    rows = list(csv.DictReader(io.StringIO(command(capsys, "predict", *arguments))))
    return [row["label"] for row in rows], [float(row["confidence"]) for row in rows]


def onnx_outputs(path, inputs):
    session = onnxruntime.InferenceSession(path)
    return torch.tensor(session.run(None, {"images": inputs.numpy()})[0])
