"""The methods of answering from an index, and what `--set` may change."""

from dataclasses import dataclass
from typing import Annotated, Literal

from kenner.encoders import DEFAULT_READER, DEFAULT_RERANKER, DEFAULT_VISUAL_READER
from kenner.support.settings import Amount, Between, Share

METHODS = ("default", "mdr", "fusion", "iterative", "implicit-decomp", "bm25", "dense")
TOP = 5  # passages that come with an answer


@dataclass(frozen=True)
class Settings:
    reader: str = DEFAULT_READER
    reranker: str = DEFAULT_RERANKER
    visual_reader: str = DEFAULT_VISUAL_READER
    beam: Annotated[int, Between(1, 50)] = 4  # first hops that are followed up
    chains: Annotated[int, Between(1, 200)] = 6  # that the reranker reads
    hops: Annotated[int, Between(1, 4)] = 2  # of MDR
    cosine: Amount = 0.0  # what MDR adds to the reranker's logit for a cosine of 1
    tokens: Annotated[int, Between(32, 4096)] = 400  # of evidence, for the reader
    threshold: Share = 0.1  # an answer of less confidence is not given
    modality: Literal["all", "text", "table", "image"] = "all"  # of ImplicitDecomp
