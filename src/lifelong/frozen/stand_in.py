"""The library's own classifier, on cached features in the place of images."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from lifelong.classifier.api import Classifier
from lifelong.classifier.learnt import Learnt
from lifelong.classifier.measures import auroc
from lifelong.frozen.cache import Cache, Split
from lifelong.frozen.cells import Figures, figures
from lifelong.nets.architecture import Spec
from lifelong.nets.model import Model


class StandIn(Model):
    """Its inputs are the wide features, of which it reads the given blocks."""

    def __init__(self, inputs: int, blocks: Sequence[int]) -> None:
        self._blocks = tuple(blocks)
        spec = Spec(kind="module", name="cached features", shape=(inputs,), pretrained=True)
        super().__init__(spec, nn.Identity())

    @property
    def blocks(self) -> tuple[int, ...]:
        return self._blocks

    def features(self, inputs: Tensor) -> Tensor:
        return inputs[:, : self._blocks[0]]

    def wide_features(self, inputs: Tensor) -> Tensor:
        return inputs[:, : sum(self._blocks)]


class Head:
    def __init__(self, cache: Cache, blocks: Sequence[int]) -> None:
        self.classifier = Classifier(Learnt(StandIn(sum(cache.blocks), blocks)), "cpu")

    def learn(self, *batches: Split) -> "Head":
        for batch in batches:
            self.classifier.learn((batch.features, batch.labels))
        return self

    def scores(self, test: Split) -> Figures:
        scores = self.classifier.evaluate((test.features, test.labels))
        assert scores.calibration
        kept = scores.familiarity.known_kept if scores.familiarity else None
        own = {} if kept is None else {"known_kept": 100 * kept}
        return figures(scores.accuracy, scores.calibration) | own

    def strangers(self, test: Split) -> Figures:
        """How well the classes that it has yet to learn are told from the others."""
        known = np.isin(test.labels.astype(str), self.classifier.classes)
        predictions = self.classifier.predict(test.features)
        each = {
            name: np.array([getattr(own, name) for own in predictions])
            for name in ("familiarity", "confidence")
        }
        return {f"{name}_auroc": auroc(own[known], own[~known]) for name, own in each.items()}


def heads(cache: Cache) -> dict[str, list[int]]:
    """The blocks that each reads."""
    return {"wide": cache.blocks, "last_layer": cache.blocks[:1]}
