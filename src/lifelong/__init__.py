"""Teach a neural network new tasks without forgetting old ones and without growing."""
