"""The default linker: a linear softmax shortlists the candidates, and a second one chooses."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from kenner.encoders import DEFAULT_ENCODER
from kenner.encoders.text import shared_encoder, unit_vectors
from kenner.io.schema import Maybe, Record, Via
from kenner.io.weights import read_weights
from kenner.language import choice
from kenner.language.documents import Document
from kenner.language.linking.catalogue import Catalogue
from kenner.language.linking.features import Evidence, Features
from kenner.language.linking.lexicon import Lexicon, Read, bare
from kenner.language.linking.reranking import Shortlist
from kenner.language.linking.spans import FULLER, NONE, REASONED_WEIGHTS, Choose, placed
from kenner.language.linking.whole_names import with_tags
from kenner.language.mentions import keys_of
from kenner.support.errors import InputError
from kenner.support.files import PathLike
from kenner.support.progress import Deadline

WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # fitted on Wikipedia's links
# The rest are set by reasoning: those links have no graph, and mark an entity only once a page.
WEIGHTS = read_weights(WEIGHTS_FILE) | REASONED_WEIGHTS["choosing"]
# What the second stage adds to those, and its weights for what only it looks at.
CORRECTIONS_FILE = Path(__file__).with_name("corrections.json")
CORRECTIONS = read_weights(CORRECTIONS_FILE)
USES_SCHEMA = pl.Schema({"key": pl.String, "id": pl.String, "name": pl.String, "uses": pl.Int64})
_HIDDEN_SHARE = 0.05  # of the examples lose their answer, to teach "none"
_PULL = 1.0
# In the second stage: on its own weights, on those of the first, and on those that are to stay.
_PULL_OF_OWN, _PULL_OF_FIRST, _HELD = 10.0, 30.0, 1e4
_MOST_RERANKED = 2000  # examples, when fitting
_ALL_ALIKE = 0.25  # the mean cosine of these texts:
_UNRELATED = """a red apple|tax law in Peru|she plays the violin|Osaka|the storm hit at night|
    protein folding|
    John Smith|a goal in the last minute|interest rates|an old stone bridge|software update|
    the Roman Empire|how to bake bread|a species of moth|general election|Toyota|heart disease|a
    novel about war|railway station|the planet Saturn|my brother's wedding|prime numbers"""
# Examples often mark an entity only once a document, which would teach that it never comes again.
_KEPT = ("among_the_others", "antecedent")


@dataclass(frozen=True)
class DefaultLinker:
    encoder: str = DEFAULT_ENCODER
    weights: choice.Weights = field(default_factory=lambda: WEIGHTS)
    # Release 0.4.0 saved neither of these. Its linkers still choose by the first stage alone.
    corrections: choice.Weights | None = field(default_factory=lambda: CORRECTIONS)
    fingerprint: str | None = None  # of the encoder
    # In how many of the examples' documents each spelling meant each entity.
    uses: pl.DataFrame = field(default_factory=USES_SCHEMA.to_frame)

    @classmethod
    def reading_with(cls, encoder: str) -> "DefaultLinker":
        return cls(encoder, fingerprint=shared_encoder(encoder).fingerprint)

    @property
    def judges_whole_names(self) -> bool:
        return self.corrections is not None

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
        local = evidence.local | self.usage(evidence)
        if self.corrections is None:
            weights, span, options = self.weights, evidence.span, evidence.entity
            features, absent = _with_coherence(evidence, local, weights), np.inf + span
        else:
            shortlist = self.shortlist(evidence, documents, local)
            weights = corrected(self.weights, self.corrections)
            span, options, features = shortlist.span, shortlist.entity, shortlist.features(weights)
            # Where the catalogue has most names, "none" of a given span is mostly a missed one.
            absent = np.where(features["found"], np.inf, 1 - features["known_share"])
        chances = choice.chances(features, weights, span)
        probability = (1 - np.bincount(span, chances, spans.height)).clip(0)
        best = choice.best_of_groups(span, chances)
        none = probability[span[best]]
        best = best[(none < 0.5) | (absent[best] < chances[best] / none.clip(0.5))]
        entity[span[best]], probability[span[best]] = options[best], chances[best]
        return entity, probability

    def shortlist(
        self, evidence: Evidence, documents: Sequence[Document], local: Features
    ) -> Shortlist:
        first = _with_coherence(evidence, local, self.weights)
        scores = choice.scores(first, self.weights)
        return Shortlist(evidence, documents, first, scores, self.encoder == DEFAULT_ENCODER)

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
        local = evidence.local | linker.usage(evidence, own=used)
        linker = replace(linker, weights=fitted_weights(evidence, local, self.weights, seed))
        # The second stage is slow, so it learns from the first documents only.
        few = examples.filter(pl.col("text") <= examples["text"].head(_MOST_RERANKED).max())
        if few.height < examples.height:
            evidence = shared.evidence(lexicon, documents, few)
        if evidence is None:
            return linker
        local = evidence.local | linker.usage(evidence, own=used)
        shortlists = [linker.shortlist(evidence, documents, local)]
        corrections = fitted_corrections(shortlists, linker.weights, CORRECTIONS)
        return replace(linker, corrections=corrections)

    def learned_names(self, catalogue: Catalogue) -> pl.DataFrame:
        """(entity, name, key) of the examples' spellings, for the entities that are still there."""
        entity = pl.Series(
            catalogue.current(catalogue.graph.entities.numbers(self.uses["id"])), dtype=pl.Int32
        )
        return self.uses.select("name", "key", entity=entity).filter(entity >= 0)

    def evidence(
        self, lexicon: Lexicon, documents: Sequence[Document], spans: pl.DataFrame
    ) -> Evidence | None:
        """None if no span has a candidate. Spans that were found come with their `entities`,
        which are null for a name that the catalogue does not spell.
        """
        is_found = "entities" in spans.columns
        spans = placed(spans if is_found else with_tags(spans, [own.text for own in documents]))
        unspelt = spans.filter(pl.col("entities").is_null()) if is_found else spans
        keyed = unspelt.select(pl.col("mention").unique().sort())
        keyed = keyed.with_columns(key=keys_of(pl.col("mention"))).filter(pl.col("key") != "")
        learned = keyed.join(self.learned_names(lexicon.catalogue), on="key")
        options, read = [learned.select("mention", "entity")], self._reading()
        if keyed.height:
            options.append(lexicon.candidates(keyed["mention"], None if is_found else read))
        own = [unspelt.join(pl.concat(options), on="mention").select("span", "entity")]
        if is_found:
            named = spans.select("mention", entity="entities").explode("entity").drop_nulls()
            named = pl.concat([lexicon.likeliest(named), lexicon.named_in_full(named["mention"])])
            own = [_not_parts(lexicon, spans, own[0]), spans.join(named, on="mention")]
        direct = pl.concat(part.select("span", "entity") for part in own)
        inherited = [
            spans.join(direct, left_on=name, right_on="span").select(direct.columns)
            for name in (*FULLER[: 1 if is_found else 2], "fuller")
        ]
        pairs = pl.concat([direct, *inherited]).unique().sort("span", "entity")
        return Evidence(lexicon, read, documents, spans, pairs) if pairs.height else None

    def _reading(self) -> Read:
        """The weights go with the default encoder, to which unrelated texts are at right angles.

        To some others, such as E5, all texts are alike, so what they have in common is taken out.
        """
        encoder = shared_encoder(self.encoder).as_saved(
            self.fingerprint, "this linker", "fit it again"
        )
        if self.encoder == DEFAULT_ENCODER or self.fingerprint is None:
            return encoder.vectors
        common = encoder.vectors([" ".join(text.split()) for text in _UNRELATED.split("|")]).mean(0)
        if common @ common < _ALL_ALIKE:
            return encoder.vectors
        return lambda texts: unit_vectors(encoder.vectors(texts) - common)

    def usage(self, evidence: Evidence, own: pl.DataFrame | None = None) -> Features:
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
    DefaultLinker,
    {
        "encoder": str,
        "weights": choice.weights_schema(WEIGHTS),
        "uses": _USES,
        "corrections": Maybe(choice.weights_schema(CORRECTIONS)),
        "fingerprint": Maybe(str),
    },
)


def corrected(weights: choice.Weights, corrections: choice.Weights) -> choice.Weights:
    return {
        name: weights.get(name, 0) + corrections.get(name, 0) for name in {**weights, **corrections}
    }


def fitted_corrections(
    shortlists: Sequence[Shortlist], weights: choice.Weights, prior: choice.Weights
) -> choice.Weights:
    """From the `answer` of each of their spans. An answer that is not listed counts as none."""
    fitted = start = corrected(weights, prior)
    for _ in range(2):  # a short form's features depend on the weights
        features, span, right = examples_of(shortlists, fitted)
        pulls = [_PULL_OF_OWN, *map(_pull_on, features)]
        fitted = choice.fitted(features, span, right, start, np.array(pulls))
    return {name: fitted[name] - weights.get(name, 0) for name in prior}


def examples_of(
    shortlists: Sequence[Shortlist], weights: choice.Weights
) -> tuple[Features, np.ndarray, np.ndarray]:
    """Each candidate's features, its span's number among all, and whether it is the answer."""
    firsts = np.cumsum([0, *(own.spans.height for own in shortlists)])
    span = np.concatenate([own.span + at for own, at in zip(shortlists, firsts, strict=False)])
    right = [own.entity == own.spans["answer"].to_numpy()[own.span] for own in shortlists]
    parts = [own.features(weights) for own in shortlists]
    features = {name: np.concatenate([own[name] for own in parts]) for name in parts[0]}
    return features, span, np.concatenate(right)


def _pull_on(name: str) -> float:
    """News has too few namesakes to show what the graph's links are worth, so those stay."""
    if name in REASONED_WEIGHTS["choosing"] and name != "antecedent":
        return _HELD
    return _PULL_OF_FIRST if name in WEIGHTS else _PULL_OF_OWN


def _not_parts(lexicon: Lexicon, spans: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """Without the entities whose names are only a part of the mention, as Mexico of New Mexico."""
    asked = spans.select("span", asked=bare(keys_of(pl.col("mention"))))
    named = pairs.join(asked, on="span").join(lexicon.names, on="entity")
    whole, part = (pl.format(" {} ", name) for name in ("asked", "base"))
    is_whole = (whole == part).any().over("span", "entity")
    parts = named.filter(whole.str.contains(part, literal=True), ~is_whole)
    return pairs.join(parts, on=["span", "entity"], how="anti")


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
