"""Data sets as arrays."""

from lifelong.data.sources.catalogue import load
from lifelong.data.sources.source import Source

__all__ = ["Source", "load"]
