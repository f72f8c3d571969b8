from dataclasses import replace

import pytest
import torch
import toys
from sklearn.metrics import roc_auc_score
from torch import nn

from lifelong.data.examples import Examples
from lifelong.training.evaluation import accuracy, auroc


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("classes", [[0, 1, 2, 3], [1, 3]])
def test_auroc_equals_scikit_learns(classes, tied):
    labels = torch.tensor(classes)[torch.randint(len(classes), (90,), generator=toys.generator())]
    logits = toys.randn(90, 4) + torch.eye(4)[labels]
    logits = logits.sign() if tied else logits
    scores = logits.double().softmax(1)
    expected = sum(roc_auc_score(labels == c, scores[:, c]) for c in classes) / len(classes)
    assert auroc(logits, labels) == pytest.approx(expected, abs=1e-12)


def test_one_class_has_no_auroc():
    assert auroc(toys.randn(5, 3), torch.ones(5).long()) is None


def test_knowing_the_task_excludes_other_tasks_outputs():
    logits = torch.tensor([[2.0, 1, 9, 0], [0, 0, 2, 1], [0, 0, 2, 1], [9, 0, 0, 1]])
    examples, task = Examples(logits, torch.tensor([0, 2, 3, 3])), torch.tensor([0, 0, 1, 1])
    assert accuracy(nn.Identity(), examples) == 0.25
    assert accuracy(nn.Identity(), replace(examples, mask=task[:, None] != task)) == 0.75
