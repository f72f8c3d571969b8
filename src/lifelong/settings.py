"""The base of all typed settings, and the settings of the training loop."""

import hashlib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from lifelong.errors import InputError

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, lt=1)]
Typed = TypeVar("Typed", bound=BaseModel)


class Settings(BaseModel):
    """Immutable, and strict about names, so that a mistyped key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _no_yes_for_a_number(cls, value: Any, info: Any) -> Any:
        kind = cls.model_fields[info.field_name].annotation
        if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
            raise ValueError("true and false are not values for this setting")
        return value

    def but(self, **changes: Any) -> Self:
        """A copy with the given changes; None changes nothing."""
        return self.model_copy(update={k: v for k, v in changes.items() if v is not None})


class Training(Settings):
    optimizer: Literal["sgd", "adam", "adamw"] = "sgd"
    rate: Positive = 0.1
    epochs: Positive = 8
    batch: Count = 256
    momentum: Share = 0.9  # under Adam, the decay of the first moment
    weight_decay: NonNegative = 0.01  # AdamW's; biases and norms are spared
    clip: Positive | None = 1.0  # largest norm of a gradient
    schedule: Literal["linear", "constant"] = "linear"  # linear falls to zero
    warmup: Share = 0  # of the steps, over which the rate rises from zero
    conv_rate: NonNegative = 1.0  # the share of the rate that conv layers get
    head_rate: Positive = 1.0  # a factor on the rate of the head, which starts from nothing
    layer_decay: Positive = 1.0  # a block's rate, as a share of the next one's
    frozen: NonNegative = 0  # the first blocks that never train: their number, or below 1 a share
    balanced: bool = False  # draw each class of each source equally often
    patience: Count | None = None  # epochs without progress on validation examples


def parse(kind: type[Typed], values: Any, *where: str) -> Typed:
    """The typed values, or an error with the dotted name of each bad one."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            name, value = ".".join(map(str, (*where, *fault["loc"]))), fault["input"]
            reason = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
            given = "" if isinstance(value, dict) else f" (got {value!r})"
            faults.append(f"{name}: {reason.removeprefix('Value error, ')}{given}")
        raise InputError("; ".join(faults)) from error


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Nested values with the changes, whose keys may be dotted."""
    values = dict(base)
    for dotted, change in changes.items():
        key, _, rest = str(dotted).partition(".")
        change, old = {rest: change} if rest else change, values.get(key)
        if isinstance(change, Mapping):
            change = merged(old if isinstance(old, Mapping) else {}, change)
        values[key] = change
    return values


def derive_seed(*parts: int | str) -> int:
    """A seed for one purpose. Nothing draws from a global stream, so no run disturbs another."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:7])
