"""The few readings of each pair that are worth checking, chosen by evidence that costs little."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kenner.encoders.text import shared_encoder
from kenner.graph.patterns import MOSTLY
from kenner.io.weights import read_weights
from kenner.language import choice
from kenner.language.linking.catalogue import Catalogue
from kenner.language.relations.comentions import CoMention
from kenner.language.relations.pairs import Pair, usual_wordings
from kenner.language.relations.verbs import by_id, prototypes_for
from kenner.language.statements.kinds import Kinds
from kenner.language.statements.triggers import triggers
from kenner.language.statements.wording import Wording
from kenner.language.verbalising.phrases import relation_name

if TYPE_CHECKING:
    from kenner.language.relations.extractor import Extractor

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS = read_weights(WEIGHTS_FILE)
# A reading of the `pair` with that number. It is `turned` if its head is the second mention.
READINGS = pl.Schema(
    {
        "pair": pl.Int64,
        "relation": pl.String,
        "turned": pl.Boolean,
        "prior": pl.Float64,
        "trigger": pl.Float64,
        "coverage": pl.Float64,
        "word": pl.Int64,
        "is_one_way": pl.Boolean,  # the kinds of the two entities settle the direction
    }
)
_MOST, _FAINTEST = 3, 0.02  # readings of a pair, and the least prior
_MISFIT = 0.03  # the share under which an entity is of another kind than a role takes


class Shortlister:
    def __init__(
        self,
        catalogue: Catalogue,
        extractor: "Extractor",
        examples: Sequence[Pair] = (),
        relations: Mapping[str, str] | None = None,
        *,
        weigh: bool = True,
    ) -> None:
        """`relations` describes further ones. Without `weigh`, any entity may take any role."""
        self.graph, self.kinds = catalogue.graph, Kinds(catalogue.graph)
        self._extractor, self._weigh = extractor, weigh
        self._prototypes = prototypes_for(catalogue, extractor, examples, relations)
        self.weights = WEIGHTS["fitted" if extractor.report.steps else "untrained"]
        ids = self._prototypes.relations
        self._numbers = self.graph.relations.numbers(pl.Series(ids))  # -1 if the graph lacks it
        usual = {**extractor.wordings, **usual_wordings(by_id(examples, self.graph.relations))}
        known = self._numbers.clip(0).astype(np.int32)
        facts = np.column_stack([np.zeros_like(known), known, np.ones_like(known)])
        is_mirrored = (self.graph.patterns.twins(facts, MOSTLY) == facts[:, ::-1]).all(axis=1)
        self._is_symmetric = is_mirrored & (self._numbers >= 0)
        self.wordings = dict(zip(ids, self._wordings(usual), strict=True))

    def readings(self, found: Sequence[CoMention]) -> pl.DataFrame:
        """`READINGS`, with each pair's likeliest first."""
        tables, ids = [READINGS.to_frame()], pl.Series(self._prototypes.relations)
        for pairs, features, words in self.evidence(found):
            group = np.repeat(np.arange(len(pairs)), 2 * len(ids))
            flat = {name: values.ravel() for name, values in features.items()}
            priors = choice.chances(flat, self.weights["shortlist"], group).reshape(
                len(pairs), 2, -1
            )
            priors[:, 0] += priors[:, 1] * self._is_symmetric  # a mirror is the same statement
            priors[:, 1] *= ~self._is_symmetric
            best = np.argsort(-priors.reshape(len(pairs), -1), axis=1, kind="stable")[:, :_MOST]
            row = np.repeat(np.arange(len(pairs)), best.shape[1])
            turned, relation = np.divmod(best.ravel(), len(ids))
            own, mirror = (row, turned, relation), (row, 1 - turned, relation)
            columns = (
                pairs[row],
                ids.gather(relation),
                turned > 0,
                priors[own],
                features["trigger"][own],
                features["coverage"][own],
                words[row, relation],
                features["fit"][mirror] < features["fit"][own] + np.log(_MISFIT),
            )
            tables.append(pl.DataFrame(dict(zip(READINGS, columns, strict=True)), READINGS))
        return pl.concat(tables).filter(pl.col("prior") >= _FAINTEST)

    def evidence(
        self, found: Sequence[CoMention]
    ) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]]:
        """In batches: the numbers of the pairs that some relation fits, their features as
        (pairs, directions, relations), and their trigger words."""
        prototypes, encoder = self._prototypes, shared_encoder(self._extractor.encoder)
        for part in prototypes.batches(len(found)):
            fit = self._fit(found[part])
            possible = np.flatnonzero(fit.max(axis=(1, 2)) >= _MISFIT)
            if not len(possible):
                continue
            kept = [found[part.start + n] for n in possible]
            pairs, shape = [one.pair for one in kept], fit[possible].shape
            own = prototypes.features(pairs, self._extractor.network.vectors(pairs), both_ways=True)
            trigger, coverage, words = triggers(kept, list(self.wordings.values()), encoder)
            features = {
                "prototype": choice.scores(own, prototypes.weights).reshape(shape),
                **{name: own[name].reshape(shape) for name in ("common", "backwards", "apart")},
                "fit": np.log(fit[possible]),
                "trigger": np.broadcast_to(trigger[:, None], shape),
                "coverage": np.broadcast_to(coverage[:, None], shape),
            }
            yield part.start + possible, features, words

    def _wordings(self, usual: Mapping[str, str]) -> Iterator[Wording]:
        types = [self.kinds.tail_type(n) if n >= 0 else None for n in self._numbers]
        uses = Counter(types)
        for place, id in enumerate(self._prototypes.relations):
            number = int(self._numbers[place])
            yield Wording.of(
                relation_name(self.graph.relations, number) if number >= 0 else id,
                usual.get(id),
                types[place] if uses[types[place]] == 1 else None,
                is_symmetric=self._is_symmetric[place],
            )

    def _fit(self, found: Sequence[CoMention]) -> np.ndarray:
        """(pairs, directions, relations): how well the two entities suit their roles."""
        ends = np.array([(one.first, one.second) for one in found])
        small = [
            one.pair.mention(end).islower() and not one.pair.text.islower()
            for one in found
            for end in ("head", "tail")
        ]
        has_capital = self.graph.entities.shown.gather(ends.ravel()).str.contains(r"^\p{Lu}")
        shares = self.kinds.fit(ends.ravel(), has_capital.to_numpy() & small)
        shares = shares.reshape(len(found), 2, -1, 2)
        shares = shares[:, :, self._numbers]  # (pairs, mentions, relations, roles)
        fit = shares[..., 0] * shares[:, ::-1, :, 1]
        return np.where((self._numbers >= 0) & self._weigh, fit, 1)
