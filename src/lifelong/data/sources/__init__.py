"""Data sets and image folders as arrays."""

from lifelong.data.sources.catalogue import load
from lifelong.data.sources.class_folders import load_folders
from lifelong.data.sources.source import Source

__all__ = ["Source", "load", "load_folders"]
