"""The study of heads on frozen backbones, in which an image goes through a backbone once."""
