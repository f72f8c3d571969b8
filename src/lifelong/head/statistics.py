"""What stands in for the old images: mean features by class and look, and one covariance."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor

from lifelong.checkpoint import Tensors, nest, part
from lifelong.head.evidence import USUAL_PRIOR, Evidence
from lifelong.head.tables import Kept, Sample, Table


@dataclass(frozen=True)
class Members(Table):
    """The images in the statistics, so that none counts twice and each can be taken out."""

    digests: Tensor  # of an image's pixels
    looks: Tensor
    sealed: Tensor  # weights or importances depend on it, or its features have moved since

    @classmethod
    def empty(cls) -> "Members":
        return cls(torch.zeros(0).long(), torch.zeros(0).long(), torch.zeros(0).bool())


@dataclass(frozen=True)
class Looks(Table):
    """A class is one look, or several if its batches differed by more than chance."""

    owners: Tensor  # each look's class
    counts: Tensor  # of its images
    means: Tensor  # [look, feature]

    def joined(self, into: Tensor) -> "Looks":
        """Those with the same number in `into` as one. Counts may be negative, to subtract."""
        size, counts = int(into.max()) + 1 if len(into) else 0, self.counts
        totals = counts.new_zeros(size).index_add(0, into, counts)
        shares = counts / totals.clamp(min=1)[into]
        means = self.means.new_zeros(size, self.means.shape[1])
        owners = self.owners.new_zeros(size).index_copy(0, into, self.owners)
        return Looks(owners, totals, means.index_add_(0, into, self.means * shares[:, None]))


@dataclass(frozen=True)
class Ridges:
    """What the last search for the ridges found; see `ridges.py`."""

    used: Tensor  # log₂ of each block's ridge, in its mean variances
    best: Tensor  # the same, where the search ended
    noise: Tensor  # the squared distance of a new image from its class's true mean
    searched: Tensor  # the degrees of freedom and the classes that there were


@dataclass(frozen=True)
class Statistics:
    """The classes' means and the scatter are the same under any split into batches."""

    blocks: tuple[int, ...]  # the widths of the last layer and of each group of inner ones
    looks: Looks
    scatter: Tensor  # Σ d·dᵀ, with d a feature vector less its class's mean
    members: Members = field(default_factory=Members.empty)
    evidence: Evidence = field(default_factory=Evidence.empty)
    ridges: Ridges | None = None
    kept: Kept | None = None
    spare: int = 0  # the degrees of freedom that removed classes have left in the scatter
    prior: tuple[float, ...] = USUAL_PRIOR  # of the logits' scale, while there is little evidence
    narrow: bool = False  # the head reads the last layer alone, as the inner ones have moved

    @classmethod
    def empty(cls, blocks: tuple[int, ...]) -> "Statistics":
        none, width = torch.zeros(0).long(), sum(blocks)
        return cls(blocks, Looks(none, none, torch.zeros(0, width)), torch.zeros(width, width))

    @cached_property
    def classes(self) -> Looks:
        """Each class that has images as one look, in the order of their outputs."""
        return self.looks.joined(self.places)

    @cached_property
    def places(self) -> Tensor:
        """Of each look's class among `classes`."""
        return self.looks.owners.unique(return_inverse=True)[1]

    @property
    def counts(self) -> Tensor:
        return self.classes.counts

    @property
    def means(self) -> Tensor:
        return self.classes.means

    @property
    def images(self) -> int:
        return int(self.looks.counts.sum())

    @property
    def freedom(self) -> int:
        """The degrees of freedom of the scatter."""
        return self.images - len(self.classes) + self.spare

    @property
    def scale(self) -> float:
        """Of the logits."""
        return self.evidence.scale(self.prior)

    @property
    def keys(self) -> Tensor:
        """Each member's digest plus its label."""
        return self.members.digests + self.looks.owners[self.members.looks]

    def find(self, digests: Tensor, labels: Tensor) -> Tensor:
        """The place among the members of each image with its label, or -1."""
        keys, order = torch.cat([self.keys, torch.tensor([2**63 - 1])]).sort()
        places = torch.searchsorted(keys, digests + labels)
        return torch.where(keys[places] == digests + labels, order[places], -1)

    def holds(self, other: "Statistics") -> bool:
        return bool(torch.isin(other.keys, self.keys).all())

    def added(self, sample: Sample, groups: Tensor) -> "Statistics":
        """With a new look for each of `groups`, which lie within classes."""
        into, ones = groups.unique(return_inverse=True)[1], torch.ones_like(groups)
        images = Looks(sample.labels, ones, sample.features)
        members = self.members + Members(sample.digests, len(self.looks) + into, ones < 0)
        return self._changed(images, self.looks + images.joined(into), self.scatter, members)

    def without(self, features: Tensor, places: Tensor) -> "Statistics":
        """Less the members at these places, given their features."""
        own = self.members.looks[places]
        images = Looks(self.looks.owners[own], -torch.ones_like(own), features)
        looks = (self.looks + images).joined(torch.cat([torch.arange(len(self.looks)), own]))
        kept = torch.ones(len(self.members)).bool().index_fill(0, places, False)
        return self._changed(images, looks, self.scatter, self.members[kept]).only(looks.counts > 0)

    def merged(self, other: "Statistics") -> "Statistics":
        """Of the images of both, which must share none."""
        theirs = replace(other.members, looks=other.members.looks + len(self.looks))
        looks, scatter = self.looks + other.looks, self.scatter + other.scatter
        both = self._changed(other.classes, looks, scatter, self.members + theirs)
        kept = self.kept + other.kept if self.kept and other.kept else self.kept or other.kept
        return replace(
            both,
            evidence=self.evidence.merged(other.evidence),
            kept=kept,
            spare=self.spare + other.spare,
            narrow=self.narrow or other.narrow,
        )

    def since(self, base: "Statistics") -> "Statistics":
        """Of the images that came after those of `base`, all of which must be members."""
        places = self.find(base.members.digests, base.looks.owners[base.members.looks])
        # Looks are joined but never split, so each of the base's lies within one of these.
        into = base.looks.owners.index_copy(0, base.members.looks, self.members.looks[places])
        looks = self.looks + replace(base.looks, counts=-base.looks.counts)
        looks = looks.joined(torch.cat([torch.arange(len(self.looks)), into]))
        kept = torch.ones(len(self.members)).bool().index_fill(0, places, False)
        less = replace(base.classes, counts=-base.counts)
        rest = self._changed(less, looks, self.scatter - base.scatter, self.members[kept])
        return replace(rest, spare=self.spare - base.spare).only(looks.counts > 0)

    def without_class(self, label: int) -> "Statistics":
        """Its images' spread stays in the scatter, as only they could take it out."""
        rest = self.only(self.looks.owners != label)
        return replace(rest, spare=self.spare + self.freedom - rest.freedom)

    def relabelled(self, labels: Tensor) -> "Statistics":
        """With each class's new output. Classes that get the same one become one."""
        looks = replace(self.looks, owners=labels[self.looks.owners])
        classes = replace(self.classes, owners=labels[self.classes.owners])
        scatter = _with_spread(self.scatter, classes)
        return replace(
            self, looks=looks, scatter=scatter, evidence=self.evidence.relabelled(labels)
        )

    def only(self, kept: Tensor) -> "Statistics":
        """Of the looks at which `kept` is true. The scatter stays as it is."""
        members = self.members[kept[self.members.looks]]
        members = replace(members, looks=(kept.cumsum(0) - 1)[members.looks])
        keys = members.digests + self.looks.owners[kept][members.looks]
        evidence = self.evidence[torch.isin(self.evidence.digests + self.evidence.labels, keys)]
        own = self.kept and self.kept[torch.isin(self.kept.digests, members.digests)]
        return replace(self, looks=self.looks[kept], members=members, evidence=evidence, kept=own)

    def with_looks_joined(self, into: Tensor) -> "Statistics":
        into = into.unique(return_inverse=True)[1]
        members = replace(self.members, looks=into[self.members.looks])
        return replace(self, looks=self.looks.joined(into), members=members)

    def sealed(self) -> "Statistics":
        return replace(self, members=replace(self.members, sealed=self.members.looks >= 0))

    def last_layer(self) -> "Statistics":
        width = self.blocks[0]
        looks = replace(self.looks, means=self.looks.means[:, :width])
        scatter, ridges = self.scatter[:width, :width], None if self.blocks[1:] else self.ridges
        return Statistics((width,), looks, scatter, self.members, ridges=ridges, spare=self.spare)

    def tensors(self) -> Tensors:
        """The scatter is symmetric, so its lower triangle is all that is stored."""
        triangle = torch.cat([row[: place + 1] for place, row in enumerate(self.scatter)])
        return {
            **vars(self.looks),
            "blocks": torch.tensor(self.blocks),
            "scatter": triangle,
            **nest("members", vars(self.members)),
            **nest("evidence", vars(self.evidence)),
            **nest("ridges", vars(self.ridges) if self.ridges else {}),
            **nest("kept", {} if self.kept is None else vars(self.kept)),
            "spare": torch.tensor(self.spare),
            "prior": torch.tensor(self.prior, dtype=torch.float64),
            "narrow": torch.tensor(self.narrow),
        }

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> "Statistics":
        looks = Looks(tensors["owners"], tensors["counts"], tensors["means"])
        blocks, (_, width) = tuple(tensors["blocks"].tolist()), looks.means.shape
        members = Members(**part("members", tensors))
        evidence, ridges, kept = (part(name, tensors) for name in ("evidence", "ridges", "kept"))
        scatter = torch.zeros(width, width)
        rows = tensors["scatter"].split(list(range(1, width + 1)))
        for row, values in zip(scatter, rows, strict=True):
            row[: len(values)] = values
        scatter += scatter.tril(-1).T
        return cls(
            blocks,
            looks,
            scatter,
            members,
            Evidence(**evidence) if evidence else Evidence.empty(),
            Ridges(**ridges) if ridges else None,
            Kept(**kept) if kept else None,
            int(tensors.get("spare", 0)),
            tuple(tensors["prior"].tolist()),
            bool(tensors.get("narrow")),
        )

    def _changed(
        self, more: Looks, looks: Looks, scatter: Tensor, members: Members
    ) -> "Statistics":
        scatter = _with_spread(scatter, self.classes + more)
        return replace(self, looks=looks, scatter=scatter, members=members)


def _with_spread(scatter: Tensor, parts: Looks) -> Tensor:
    """Adds the scatter of the parts' means about their class's (Chan et al.).

    It subtracts no large sums, and so suits float32.
    """
    into = parts.owners.unique(return_inverse=True)[1]
    whole = parts.joined(into)
    # The parts of a class that has no images left have the same mean, so any centre would do.
    unsigned = replace(parts, counts=parts.counts.abs()).joined(into)
    centres = torch.where(whole.counts[:, None] == 0, unsigned.means, whole.means)
    shared = into.bincount()[into] > 1
    apart = parts.means[shared] - centres[into[shared]]
    return torch.addmm(scatter, apart.T * parts.counts[shared], apart)
