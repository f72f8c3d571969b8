"""The baseline: scikit-learn's logistic regression on the last layer, on all images at once."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from lifelong.classifier.measures import calibration
from lifelong.files import write_json
from lifelong.frozen import cells
from lifelong.frozen.cache import Cache, Split
from lifelong.frozen.cells import Figures
from lifelong.frozen.params import Logistic, Params, result_file

MOST_STEPS = 1000


def main(params: Params, data: str) -> None:
    cache = Cache.load(data, params.backbone)
    with warnings.catch_warnings():
        # With one image a class in a fold, scikit-learn suspects a regression.
        warnings.filterwarnings("ignore", "The number of unique classes")
        found = cells.at_once(partial(_tuned, cache, params.logistic), cache, params)
    write_json(result_file("logistic", data), {"logistic": found})


def _tuned(cache: Cache, settings: Logistic, train: Split) -> Callable[[Split], Figures]:
    """By cross-validated accuracy on the training images, with each track in one fold."""
    groups = train.groups if cache.grouped_by == "track" else np.arange(len(train))
    folds = StratifiedGroupKFold(min(settings.folds, np.bincount(train.labels).min()))
    # Centring changes only the intercept, and saves steps.
    steps = [("scale", StandardScaler()), ("fit", LogisticRegression(max_iter=MOST_STEPS))]
    grid = {"scale__with_std": [False, True], "fit__C": settings.c}
    search, width = GridSearchCV(Pipeline(steps), grid, cv=folds), cache.blocks[0]
    best = search.fit(train.features[:, :width], train.labels, groups=groups).best_params_
    chosen = {"log10_c": np.log10(best["fit__C"]), "standardised": float(best["scale__with_std"])}

    def score(test: Split) -> Figures:
        probabilities = search.predict_proba(test.features[:, :width])
        right = search.classes_[probabilities.argmax(1)] == test.labels
        return cells.figures(right.mean(), calibration(probabilities.max(1), right)) | chosen

    return score
