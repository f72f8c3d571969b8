"""Faster ways to the same training."""
