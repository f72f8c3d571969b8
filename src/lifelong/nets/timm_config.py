"""What a config.json, or a checkpoint of timm's training script, says of a model."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from lifelong.errors import InputError
from lifelong.files import read_json
from lifelong.nets.architecture import Side
from lifelong.settings import Count, Positive, parse

# Arguments that change no prediction, or that the weights settle.
IGNORED = re.compile(r"num_classes|\w*drop\w*_rate|weight_init|fix_init|zero_init_last")


class Inputs(BaseModel):
    """The part of timm's `pretrained_cfg` that is read. The rest may name paths and URLs."""

    input_size: tuple[Count, Side, Side] | Side | None = None
    mean: tuple[float, ...] | None = None
    std: tuple[Positive, ...] | None = None
    crop_pct: Positive | None = None
    crop_mode: str | None = None
    interpolation: str | None = None


class Config(BaseModel):
    source: Path
    architecture: str
    pretrained_cfg: Inputs
    model_args: dict[str, Any] | None = None
    global_pool: str | None = None
    img_size: Side | tuple[Side, Side] | None = None

    def inputs(self) -> dict[str, Any]:
        """What it says of them."""
        given = {key: own for key, own in self.pretrained_cfg.model_dump().items() if own}
        if isinstance(side := given.get("input_size"), int):
            given["input_size"] = (3, side, side)
        return given

    def overrides(self, known: dict[str, Any]) -> dict[str, Any]:
        """Of timm's own configuration of the model."""
        given = self.inputs()
        arguments = {k: v for k, v in (self.model_args or {}).items() if not IGNORED.fullmatch(k)}
        channels, *sides = given.get("input_size", known["input_size"])
        if arguments.get("dynamic_img_size") or arguments.get("strict_img_size") is False:
            # Its position embeddings are of one size, whatever that of the inputs.
            arguments["img_size"] = self.img_size or known["input_size"][1:]
        elif self.img_size and known["fixed_input_size"]:
            sides = [self.img_size] * 2 if isinstance(self.img_size, int) else list(self.img_size)
            arguments.pop("img_size", None)
        given["input_size"] = (arguments.pop("in_chans", None) or channels, *sides)
        return given | {"model_args": arguments, "global_pool": self.global_pool}


def beside(weights: Path) -> Config | None:
    """None if there is no config.json, or if it is another program's."""
    if not (path := weights.with_name("config.json")).is_file():
        return None
    try:
        values = read_json(path)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not valid JSON, and may describe {weights.name}") from None
    if not isinstance(values, dict) or not isinstance(values.get("architecture"), str):
        return None
    return _parsed(path, {"pretrained_cfg": values} | values)  # it used to be one flat object


def within(path: Path, entries: dict[Any, Any]) -> Config | None:
    """timm's script and PyTorch's ImageNet example store `arch`; timm's its options as well."""
    if not isinstance(name := entries.get("arch"), str):
        return None
    options = getattr(entries.get("args"), "__dict__", {})
    inputs = options | {"input_size": options.get("input_size") or options.get("img_size")}
    values = {"model_args": options.get("model_kwargs"), "global_pool": options.get("gp")}
    return _parsed(path, values | {"architecture": name, "pretrained_cfg": inputs})


def _parsed(path: Path, values: dict[str, Any]) -> Config:
    arguments = values.get("model_args")
    size = arguments.get("img_size") if isinstance(arguments, dict) else None
    try:
        return parse(Config, values | {"source": path, "img_size": size})
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
