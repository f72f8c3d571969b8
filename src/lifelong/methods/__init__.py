"""Methods, one file each, found by name. A variant that differs in settings only is a preset."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING, Any

from lifelong.errors import InputError

if TYPE_CHECKING:
    from lifelong.methods.base import Method

# The method's file, and the settings that make the variant.
PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "base": ("unchanged", {}),
    "finetune": ("sn", {}),
    "rewc": ("ewc", {"basis": "channels"}),
    "ewc-l1": ("mwc", {"l21": 0}),
    "ewc-l21": ("mwc", {"l1": 0}),
    "mwc-long": ("mwc", {"epoch_factor": 3}),
    "rec-all": ("rec", {"expand.reward": "all"}),
    "rec-plus": (
        "rec",
        {
            "importance.basis": "kronecker",
            "expand": {"free": True, "search": "none"},
            "compress.loss": "kl",
        },
    ),
}
SHARED = ("base", "consolidation", "replay")  # files that hold no method


def built_in() -> dict[str, str]:
    """The module of each method and preset."""
    files = [module.name for module in pkgutil.iter_modules(__path__) if module.name not in SHARED]
    named = dict(zip(files, files, strict=True)) | {n: file for n, (file, _) in PRESETS.items()}
    return {name: f"{__name__}.{file}" for name, file in named.items()}


def find(
    name: str, module: str | None = None, pretrained: bool = False
) -> "tuple[type[Method], dict[str, Any]]":
    """A method's `Learner` and its preset settings; `module` is that of a user's own.

    On a `pretrained` backbone that is no stack, rec-plus merges in place of distilling.
    """
    module = built_in().get(name, module)
    if module is None or not hasattr(found := import_module(module), "Learner"):
        raise InputError(f"no method is called {name!r}: there is no such file with a Learner")
    if name == "rec-plus" and pretrained:
        return found.Merger, {}
    return found.Learner, PRESETS[name][1] if name in PRESETS else {}
