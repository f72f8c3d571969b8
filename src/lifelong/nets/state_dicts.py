"""Finding a network's weights among those of a checkpoint, whatever wrapped it in training."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from torch import Tensor, nn

from lifelong.errors import InputError
from lifelong.nets.weights_files import Checkpoint, Weights

WRAPPERS = re.compile(r"(?<![^.])(module|_orig_mod)\.")  # DataParallel's and torch.compile's
USUAL_PLACES = ("", "state_dict.", "model_state_dict.", "model.")
# What a training loop keeps beside a network, and what takes no part in a prediction.
TRAINING_ONLY = re.compile(
    r"[^.]*(loss|criterion|metric|(?<![a-z])(acc|accuracy|aux|auxlogits)(?![a-z]))"
    r"|(.*\.)?(n_averaged|initted|step|epoch|class_weights?|pos_weight)$",
    re.IGNORECASE,
)
Value = TypeVar("Value")


@dataclass(frozen=True)
class Found:
    path: Path
    own: Weights  # under the network's names
    inside: Weights  # others under the same prefix, without it, such as a head's
    outside: Weights  # those of what held the network, such as a LightningModule
    unused: Weights  # those that seem to serve training only


def unwrapped(named: Mapping[str, Value]) -> dict[str, Value]:
    plain = {WRAPPERS.sub("", key): value for key, value in named.items()}
    return plain if len(plain) == len(named) else dict(named)


def find(checkpoint: Checkpoint, net: nn.Module, name: str) -> Found:
    """The set of weights with all of the network's names. As in timm, a moving average wins."""
    names = unwrapped({key: key for key in net.state_dict()})
    needed = [key for key in names if not key.endswith("num_batches_tracked")]
    dicts = {place: unwrapped(weights) for place, weights in checkpoint.state_dicts.items()}
    lacking = {
        (place, prefix): [key for key in needed if prefix + key not in weights]
        for place, weights in dicts.items()
        for prefix in _prefixes(weights, needed)
    }
    if not (complete := [where for where, keys in lacking.items() if not keys]):
        raise misfit(checkpoint.path, name, f"it lacks {min(lacking.values(), key=len)[0]}")
    place, prefix = best = max(complete, key=_preference)
    for other in complete:
        same = (dicts[place][prefix + k].equal(dicts[other[0]][other[1] + k]) for k in needed)
        if other != best and _preference(other) == _preference(best) and not all(same):
            raise InputError(
                f"{checkpoint.path}: holds {name} twice, as {''.join(best)}* and"
                f" {''.join(other)}*; save the one that you use by itself"
            )
    copies = tuple(own for at, own in complete if at == place and not prefix.startswith(own))
    computed = {key for key, _ in net.named_buffers()}  # older versions stored some of them
    found = Found(checkpoint.path, {}, {}, {}, {})
    for key, tensor in dicts[place].items():
        short, within = key.removeprefix(prefix), key.startswith(prefix)
        if within and short in names:
            found.own[names[short]] = tensor
        elif TRAINING_ONLY.match(short):
            found.unused[short] = tensor
        elif not (key.startswith(copies) or short in computed):
            (found.inside if within else found.outside)[short] = tensor
    return found


def _prefixes(weights: Weights, needed: list[str]) -> list[str]:
    ending = (key for key in weights if needed and key.endswith(f".{needed[0]}"))
    return ["", *(key.removesuffix(needed[0]) for key in ending)]


def _preference(where: tuple[str, str]) -> tuple[int, bool]:
    return re.split(r"[._]", "".join(where).lower()).count("ema"), where[0] in USUAL_PLACES


def difference(weights: Mapping[str, Tensor], net: nn.Module) -> str | None:
    """The first way in which they do not fit the network, which may be on the meta device."""
    for key, wanted in net.state_dict().items():
        if (given := weights.get(key)) is None:
            if not key.endswith("num_batches_tracked"):
                return f"it lacks {key}"
        elif given.shape != wanted.shape:
            return f"{key} is {tuple(given.shape)}, not {tuple(wanted.shape)}"
        elif wanted.is_floating_point() and not given.is_floating_point():
            return f"{key} is {given.dtype}"
    return None


def check(path: Path, weights: Weights, net: nn.Module, name: str) -> None:
    if reason := difference(weights, net):
        raise misfit(path, name, reason)
    for key, tensor in weights.items():
        if not tensor.float().isfinite().all():
            raise InputError(f"{path}: {key} has values that are NaN or infinite")


def misfit(path: Path, name: str, reason: str) -> InputError:
    return InputError(
        f"{path}: its weights do not fit {name}: {reason}; check --architecture, which for"
        " `adopt` may also be your own MODULE:FUNCTION"
    )
