"""Lifelong methods, one file each, found by name."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

from lifelong.errors import InputError

if TYPE_CHECKING:
    from lifelong.methods.base import Method


def find(name: str, package: str = __name__) -> "type[Method]":
    """The `Learner` of the file that bears the method's name."""
    files = [module.name for module in pkgutil.iter_modules(import_module(package).__path__)]
    learner = (
        getattr(import_module(f"{package}.{name}"), "Learner", None) if name in files else None
    )
    if learner is None:
        raise InputError(f"no method is called {name!r}: {package} has no such file with a Learner")
    return learner
