"""Pretrained models, from the hub by name or from a folder. Nothing loads until it is needed."""

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEFAULT_READER = "google/flan-t5-base"
DEFAULT_IMAGE_MODEL = "google/siglip-base-patch16-224"
DEFAULT_VISUAL_READER = "Salesforce/blip-vqa-base"
