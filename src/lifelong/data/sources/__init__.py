"""Data sets as arrays."""

from typing import TYPE_CHECKING, Any

from lifelong.data.sources.source import Source

if TYPE_CHECKING:
    from lifelong.data.sources.catalogue import load

__all__ = ["Source", "load"]


def __getattr__(name: str) -> Any:
    """Import on first use, since reading a user's images needs no data set's reader."""
    if name != "load":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from lifelong.data.sources.catalogue import load

    return load
