"""Pretrained models, from the hub by name or from a folder. Nothing loads until it is needed."""

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
