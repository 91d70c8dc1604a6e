"""Pretrained models, from the hub by name or from a folder. Nothing loads until it is needed."""

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEFAULT_TAGGER = "dslim/distilbert-NER"
DEFAULT_ENTAILMENT = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
DEFAULT_READER = "google/flan-t5-base"
DEFAULT_IMAGE_MODEL = "google/siglip-base-patch16-224"
DEFAULT_VISUAL_READER = "Salesforce/blip-vqa-base"

# The commits that kenner's own weights and figures go with. Other models are read at `main`.
REVISIONS = {
    DEFAULT_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    DEFAULT_RERANKER: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    DEFAULT_TAGGER: "dfa2838a127384aabb82ed7719e16dab84c42a2a",
    DEFAULT_ENTAILMENT: "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    DEFAULT_READER: "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    DEFAULT_IMAGE_MODEL: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    DEFAULT_VISUAL_READER: "787b3d35d57e49572baabd22884b3d5a05acf072",
    "google-t5/t5-small": "df1b051c49625cf57a3d0d8d3863ed4d13564fe4",
}
