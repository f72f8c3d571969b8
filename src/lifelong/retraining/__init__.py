"""The study of "Frosting Weights": retraining on a buffer of old examples and new ones."""
