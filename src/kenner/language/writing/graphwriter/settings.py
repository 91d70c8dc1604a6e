"""GraphWriter's settings. The defaults suit a processor; docs/descriptions.md has the paper's."""

from dataclasses import dataclass
from typing import Annotated, Literal

from kenner.support.errors import InputError
from kenner.support.settings import Between, Count, Rate, Share


@dataclass(frozen=True)
class Settings:
    width: Annotated[int, Between(2, 2048)] = 192
    feed_forward: Annotated[int, Between(1, 8192)] = 384
    blocks: Annotated[int, Between(1, 24)] = 6
    heads: Annotated[int, Between(1, 32)] = 4
    dropout: Share = 0.1
    hidden_names: Share = 0.2  # of the entities, read as unknown words in a training step
    # Of the texts, in which a relation that is named word for word is read as unknown, and copied.
    hidden_relations: Share = 0.0
    coverage: Annotated[float, Between(0, 100)] = 0.0  # nats, in the search, for each name written
    rare: Count = 5  # a word that is seen less often is unknown
    drafts: Annotated[int, Between(1, 10)] = 2  # that Rewriter writes
    beams: Annotated[int, Between(1, 32)] = 4
    steps: Count = 2000
    epochs: Count = 40  # training ends with `steps` or with these, whichever is sooner
    batch: Annotated[int, Between(1, 512)] = 48
    optimiser: Literal["adam", "sgd"] = "adam"
    rate: Rate = 2e-3

    def __post_init__(self) -> None:
        if self.width % 2 or self.width % self.heads:
            raise InputError("the setting width must be even, and a multiple of heads.")


# A fit's defaults. Without these, as in the paper, a writer leaves out about half of the facts.
THOROUGH = {"hidden_relations": 0.3, "coverage": 2.0}
