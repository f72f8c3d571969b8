import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from lifelong.classifier.measures import auroc, calibration


@pytest.mark.parametrize("decimals", [1, 8])
def test_calibration_is_scikit_learn_s(decimals):
    random = np.random.default_rng(0)
    confidences = random.uniform(0.25, 1, 500).round(decimals)
    right = random.random(500) < 0.6
    found = calibration(confidences, right)
    accuracies, means = calibration_curve(right, confidences, n_bins=10)
    assert [own.accuracy for own in found.bins] == pytest.approx(accuracies)
    assert [own.confidence for own in found.bins] == pytest.approx(means)
    counts = [own.images for own in found.bins]
    assert np.dot(counts, means) == pytest.approx(confidences.sum())
    assert found.expected_error == pytest.approx(np.dot(counts, abs(accuracies - means)) / 500)
    assert found.overconfidence == pytest.approx(confidences.mean() - right.mean())


@pytest.mark.parametrize("decimals", [0, 8])
def test_auroc_is_scikit_learn_s(decimals):
    random = np.random.default_rng(0)
    positive = random.random(300) < 0.3
    scores = random.normal(positive).round(decimals)
    assert auroc(scores[positive], scores[~positive]) == pytest.approx(
        roc_auc_score(positive, scores)
    )
