"""Experience Replay (Chaudhry et al., 2019; Riemer et al., 2019)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.data.examples import Batch
from lifelong.methods.replay import Buffered, Replaying, Reservoir, in_one_pass


class Learner(Replaying):
    """Each batch is joined by as many kept examples, and all count alike."""

    Settings = Buffered

    def loss(self, reservoir: Reservoir, net: nn.Module, batch: Batch) -> Tensor:
        batches = [batch, reservoir.draw(len(batch.labels))[0]] if reservoir.rows else [batch]
        logits = map(Batch.masked, batches, in_one_pass(net, batches))
        reservoir.offer(batch.index.tolist())
        return F.cross_entropy(torch.cat(list(logits)), torch.cat([b.labels for b in batches]))
