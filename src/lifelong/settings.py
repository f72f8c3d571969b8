"""The base of all typed settings, and the settings of the training loop."""

import hashlib
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel):
    """Immutable, and strict about names, so that a mistyped key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _no_yes_for_a_number(cls, value: Any, info: Any) -> Any:
        if isinstance(value, bool) and cls.model_fields[info.field_name].annotation is not bool:
            raise ValueError("true and false are not values for this setting")
        return value

    def but(self, **changes: Any) -> Self:
        """A copy with the given changes; None changes nothing."""
        return self.model_copy(update={k: v for k, v in changes.items() if v is not None})


class Training(Settings):
    optimizer: Literal["sgd", "adam"] = "sgd"
    rate: Positive = 0.1
    epochs: Positive = 8
    batch: Count = 256
    momentum: Share = 0.9  # under Adam, the decay of the first moment
    clip: Positive | None = 1.0  # largest norm of a gradient
    schedule: Literal["linear", "constant"] = "linear"  # linear falls to zero
    conv_rate: NonNegative = 1.0  # the share of the rate that conv layers get


def derive_seed(*parts: int | str) -> int:
    """A seed for one purpose. Nothing draws from a global stream, so no run disturbs another."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:7])
