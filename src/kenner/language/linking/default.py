"""The default linker: names, context and coherence, weighed by a linear softmax."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from kenner.encoders import DEFAULT_ENCODER
from kenner.encoders.text import shared_encoder
from kenner.io.schema import Record, Via
from kenner.io.weights import read_weights
from kenner.language import choice
from kenner.language.documents import Document
from kenner.language.linking.catalogue import Catalogue
from kenner.language.linking.features import Evidence, Features
from kenner.language.linking.lexicon import Lexicon
from kenner.language.linking.spans import FULLER, NONE, REASONED_WEIGHTS, Choose, placed
from kenner.language.mentions import keys_of
from kenner.support.errors import InputError
from kenner.support.files import PathLike
from kenner.support.progress import Deadline

WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # fitted on Wikipedia's links
# The rest are set by reasoning: those links have no graph, and mark an entity only once a page.
WEIGHTS = read_weights(WEIGHTS_FILE) | REASONED_WEIGHTS["choosing"]
USES_SCHEMA = pl.Schema({"key": pl.String, "id": pl.String, "name": pl.String, "uses": pl.Int64})
_HIDDEN_SHARE = 0.05  # of the examples lose their answer, to teach "none"
_PULL = 1.0
# Examples often mark an entity only once a document, which would teach that it never comes again.
_KEPT = ("among_the_others", "antecedent")


@dataclass(frozen=True)
class DefaultLinker:
    encoder: str = DEFAULT_ENCODER
    weights: choice.Weights = field(default_factory=lambda: WEIGHTS)
    # In how many of the examples' documents each spelling meant each entity.
    uses: pl.DataFrame = field(default_factory=USES_SCHEMA.to_frame)

    def choosing(self, lexicon: Lexicon, trie: PathLike | None) -> Choose:
        if trie is not None:
            raise InputError("--trie is for --method genre.")
        return partial(self._link, lexicon)

    def _link(
        self, lexicon: Lexicon, documents: Sequence[Document], spans: pl.DataFrame
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each span's entity, or NONE, and its probability."""
        entity, probability = np.full(spans.height, NONE), np.ones(spans.height)
        if (evidence := self.evidence(lexicon, documents, spans)) is None:
            return entity, probability
        local = evidence.local | self._usage(evidence)
        chances = choice.chances(
            _with_coherence(evidence, local, self.weights), self.weights, evidence.span
        )
        probability = (1 - np.bincount(evidence.span, chances, spans.height)).clip(0)
        best = choice.best_of_groups(evidence.span, chances)
        best = best[probability[evidence.span[best]] < 0.5]
        entity[evidence.span[best]] = evidence.entity[best]
        probability[evidence.span[best]] = chances[best]
        return entity, probability

    def fit(
        self,
        lexicon: Lexicon,
        documents: Sequence[Document],
        examples: pl.DataFrame,
        deadline: Deadline,
        seed: int,
    ) -> "DefaultLinker":
        ids = lexicon.catalogue.graph.entities.at(examples["answer"].to_numpy())
        used = examples.select(
            "text", key=keys_of(pl.col("mention")), id=ids, name="mention"
        ).drop_nulls()
        uses = used.group_by("key", "id").agg(
            pl.first("name"), uses=pl.n_unique("text").cast(pl.Int64)
        )
        # A document gets the candidates that it would get if it were not among the examples.
        shared = replace(self, uses=uses.filter(pl.col("uses") > 1))
        evidence = shared.evidence(lexicon, documents, examples)
        linker = replace(self, uses=uses.sort("key", "id"))
        if evidence is None:
            return linker
        local = evidence.local | linker._usage(evidence, own=used)
        return replace(linker, weights=fitted_weights(evidence, local, self.weights, seed))

    def learned_names(self, catalogue: Catalogue) -> pl.DataFrame:
        """(entity, name, key) of the examples' spellings, for the entities that are still there."""
        entity = pl.Series(catalogue.graph.entities.numbers(self.uses["id"]))
        return self.uses.select("name", "key", entity=entity).filter(entity >= 0)

    def evidence(
        self, lexicon: Lexicon, documents: Sequence[Document], spans: pl.DataFrame
    ) -> Evidence | None:
        """None if no span has a candidate. Spans that were found come with their `entities`."""
        spans, encoder = placed(spans), shared_encoder(self.encoder)
        fuller: Sequence[str] = FULLER
        if "entities" in spans.columns:
            named = spans.select("mention", entity="entities").explode("entity").drop_nulls()
            options, fuller = lexicon.likeliest(named), FULLER[:1]
        else:
            keyed = spans.select(pl.col("mention").unique().sort())
            keyed = keyed.with_columns(key=keys_of(pl.col("mention"))).filter(pl.col("key") != "")
            if (mentions := keyed["mention"]).is_empty():
                return None
            learned = keyed.join(self.learned_names(lexicon.catalogue), on="key")
            options = pl.concat(
                [lexicon.candidates(mentions, encoder), learned.select("mention", "entity")]
            )
        own = spans.join(options, on="mention").select("span", "entity")
        inherited = [
            spans.join(own, left_on=name, right_on="span").select(own.columns) for name in fuller
        ]
        pairs = pl.concat([own, *inherited]).unique().sort("span", "entity")
        return Evidence(lexicon, encoder, documents, spans, pairs) if pairs.height else None

    def _usage(self, evidence: Evidence, own: pl.DataFrame | None = None) -> Features:
        """What the examples meant by each spelling; in fitting, without the document's `own`."""
        asked = evidence.spans.select("text", key=keys_of(pl.col("mention")))[evidence.span]
        asked = asked.with_columns(id=evidence.lexicon.catalogue.graph.entities.at(evidence.entity))

        def count(*by: str) -> np.ndarray:
            totals = self.uses.group_by(by).agg(pl.sum("uses"))
            rows = asked.join(totals, on=by, how="left", maintain_order="left")
            counts = rows["uses"].fill_null(0).to_numpy()
            if own is None:
                return counts
            mine = own.unique(["text", "key", "id"]).group_by("text", *by).len()
            rows = asked.join(mine, on=["text", *by], how="left", maintain_order="left")
            return counts - rows["len"].fill_null(0).to_numpy()

        return {
            "meant_before": count("key", "id") / (count("key") + 1),
            "seen_before": np.log1p(count("id")),
        }


_USES = Via(
    [(str, str, str, int)],
    lambda rows: pl.DataFrame(rows, USES_SCHEMA, orient="row"),
    pl.DataFrame.rows,
)
SCHEMA = Record(
    DefaultLinker, {"encoder": str, "weights": choice.weights_schema(WEIGHTS), "uses": _USES}
)


def fitted_weights(
    evidence: Evidence, local: Features, prior: choice.Weights, seed: int
) -> choice.Weights:
    """From the `answer` of each of the evidence's spans."""
    answers, span = evidence.spans["answer"].to_numpy(), evidence.span
    right = evidence.entity == answers[span]
    hidden = np.random.default_rng(seed).random(len(answers)) < _HIDDEN_SHARE
    # Where the answer is no candidate, the mention still names something: it is left out.
    fair = (np.bincount(span, right, len(answers)) > 0) | (answers == NONE)
    kept, weights = fair[span] & ~(right & hidden[span]), prior
    for _ in range(2):  # coherence depends on the weights
        features = _with_coherence(evidence, local, weights)
        features = {name: values[kept] for name, values in features.items() if name not in _KEPT}
        weights = choice.fitted(features, span[kept], right[kept], prior, _PULL)
    return weights


def _with_coherence(evidence: Evidence, local: Features, weights: choice.Weights) -> Features:
    return local | evidence.coherence(choice.chances(local, weights, evidence.span))
