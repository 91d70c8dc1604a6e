"""GENRE (De Cao et al., 2021): a sequence-to-sequence model writes the name, held to a trie.

As in mGENRE (2022), a name in a stated language is written "name >> language", and the
probabilities of an entity's names are summed.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl
import torch
from scipy.special import softmax
from torch.nn.functional import cross_entropy

from kenner.encoders.text import batches_by_length
from kenner.io import schema, store
from kenner.language.documents import Document, around
from kenner.language.generator import STORED_KEYS, Generator
from kenner.language.linking import beams
from kenner.language.linking.catalogue import Catalogue
from kenner.language.linking.lexicon import Lexicon
from kenner.language.linking.spans import NONE, Choose, with_full_names
from kenner.language.linking.trie import ROOT, Trie
from kenner.language.linking.trie import SCHEMA as TRIE
from kenner.language.mentions import keys_of
from kenner.learn import tuning
from kenner.learn.neural import half_precision, seeded
from kenner.support.errors import InputError
from kenner.support.files import PathLike, check_writable
from kenner.support.parallel import slices
from kenner.support.progress import Deadline, notify, task, track
from kenner.support.settings import Between, Count, Rate, Share

FITTED_PROMPT = "{name}: {left}[ {mention} ]{right}"
_NAMES_AT_ONCE = 20_000
_LONGEST_NAME = 300  # characters
_BEAM_TOKENS = 6000  # input tokens times beams, in a batch
_PARTS = ("left", "mention", "right", "name")
_IGNORED = -100


@dataclass(frozen=True)
class Settings:
    prompt: str = "{mention}"  # a model that has not learned to link is only distracted by more
    reach: Annotated[int, Between(0, 1000)] = 80  # characters of context on each side
    candidates: bool = False  # whether a mention may be only what the default linker would consider
    beams: Annotated[int, Between(1, 100)] = 10
    length_penalty: Annotated[float, Between(0, 2)] = 1.0
    steps: Count = 1000
    batch: Annotated[int, Between(1, 512)] = 16
    rate: Rate = 5e-4
    smoothing: Share = 0.1

    def __post_init__(self) -> None:
        if "{mention}" not in self.prompt and "{name}" not in self.prompt:
            raise InputError(
                "the setting prompt must hold {mention} or {name}, and may hold {left} and {right}."
            )


class Genre(Generator):
    judges_whole_names = False  # it cannot say that a name is not in the catalogue

    def __init__(
        self, name: str, settings: Settings, tuned: Mapping[str, np.ndarray] | None = None
    ) -> None:
        super().__init__(name, tuned)
        self.settings = settings
        if getattr(self.network.config, "decoder_start_token_id", None) is None:
            self.network.config.decoder_start_token_id = self.tokenizer.eos_token_id  # as mBART's

    def choosing(self, lexicon: Lexicon, trie: PathLike | None) -> Choose:
        return partial(self._link, lexicon, self.trie(lexicon.catalogue, trie))

    def learned_names(self, catalogue: Catalogue) -> pl.DataFrame:
        return pl.DataFrame()

    def _link(
        self, lexicon: Lexicon, trie: Trie, documents: Sequence[Document], spans: pl.DataFrame
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each span's entity, and its share among the names that the search found."""
        spans, catalogue = with_full_names(spans), lexicon.catalogue
        inputs = self._inputs(documents, spans)
        entity, probability = np.full(spans.height, NONE), np.ones(spans.height)
        with task("Writing names", spans.height) as advance, half_precision():
            for names, rows, roots in self._tries(lexicon, trie, spans):
                lengths = [len(inputs[row]) for row in rows]
                for batch in batches_by_length(lengths, _BEAM_TOKENS // self.settings.beams):
                    given = self._padded([inputs[row] for row in rows[batch]])
                    found = beams.search(
                        self.network, *given, names, self.settings.beams, roots=roots[batch]
                    )
                    scores = found.log_probability / found.length**self.settings.length_penalty
                    for place, row in enumerate(rows[batch].tolist()):
                        own = found.source == place
                        entities, shares = summed(names, found.leaf[own], softmax(scores[own]))
                        best = entities[shares == shares.max()]
                        entity[row] = _spelt_alike(catalogue, best, spans["mention"][row])
                        probability[row] = shares.max()
                    advance(len(batch))
        return entity, probability

    def _tries(
        self, lexicon: Lexicon, whole: Trie, spans: pl.DataFrame
    ) -> Iterator[tuple[Trie, np.ndarray, np.ndarray]]:
        """Each trie with the spans that search it, and the node at which each of those starts."""
        rest = np.arange(spans.height)
        if self.settings.candidates:
            asked = spans.select("span", mention=pl.concat_list("mention", "name")).explode(
                "mention"
            )
            mentions = asked["mention"].unique().sort()
            offered = asked.join(lexicon.candidates(mentions, None), on="mention")
            offered = offered.select("span", "entity").unique()
            names = offered.join(written_names(lexicon.catalogue), on="entity").sort("span", "name")
            if names.height:
                # One trie serves all, if each name begins with the number of its span.
                pairs = zip(names["span"], self._targets(names["name"]), strict=True)
                tokens = [[span, *target] for span, target in pairs]
                lengths = np.array(list(map(len, tokens)))
                own = Trie.build(np.concatenate(tokens), lengths, names["entity"].to_numpy())
                roots = own.children(np.array([ROOT]))[1]
                yield own, own.token[roots], roots
                rest = np.setdiff1d(rest, own.token[roots])
        if len(rest):
            yield whole, rest, np.full(len(rest), ROOT)

    def trie(self, catalogue: Catalogue, path: PathLike | None = None) -> Trie:
        """With `path` it is read from that file, and built only if the names have changed."""
        names = written_names(catalogue)
        if path is None:
            return self._built(names)
        digest = hashlib.sha256(json.dumps(sorted(self.tokenizer.get_vocab().items())).encode())
        for part in names.iter_slices(_NAMES_AT_ONCE):
            digest.update(part.write_csv().encode())
        if Path(path).exists():
            with store.TRIE.opened(path) as (made_for, arrays):
                if made_for == digest.hexdigest():
                    sizes = {"entities": len(catalogue), "tokens": len(self.tokenizer)}
                    return TRIE.load(None, arrays, **sizes).checked()
            notify(f"{path} was made for other names or another tokenizer, and is made again.")
        check_writable(path)
        trie = self._built(names)
        store.TRIE.write(path, digest.hexdigest(), TRIE.dump(trie).arrays)
        return trie

    def fit(
        self,
        lexicon: Lexicon,
        documents: Sequence[Document],
        examples: pl.DataFrame,
        deadline: Deadline,
        seed: int,
    ) -> "Genre":
        """Teacher forcing with label smoothing, and no negative examples."""
        examples = with_full_names(examples).filter(pl.col("answer") != NONE)
        settings = self.settings
        inputs = self._inputs(documents, examples)
        names = written_names(lexicon.catalogue).filter(
            pl.col("entity").is_in(examples["answer"].implode())
        )
        choices: dict[int, list[list[int]]] = {}
        for entity, tokens in zip(names["entity"], self._targets(names["name"]), strict=True):
            choices.setdefault(entity, []).append(tokens)
        answers = examples["answer"].to_list()

        def loss() -> torch.Tensor:
            batch = next(stream)
            targets = [(own := choices[answers[row]])[rng.integers(len(own))] for row in batch]
            ids, mask = self._padded([inputs[row] for row in batch])
            start = self.network.config.decoder_start_token_id
            written, real = self._padded([[start, *target[:-1]] for target in targets])
            labels = self._padded(targets)[0].masked_fill(real == 0, _IGNORED)
            with half_precision(ids.device):
                logits = self.network(ids, mask, decoder_input_ids=written, use_cache=False).logits
            return cross_entropy(
                logits.float().flatten(0, 1), labels.flatten(), label_smoothing=settings.smoothing
            )

        with seeded(seed) as rng:
            stream = tuning.endless_batches(list(map(len, inputs)), settings.batch, rng)
            self.network.train()
            self._tune(loss, settings.rate, settings.steps, deadline, clip=0.1)
        return self

    def _built(self, names: pl.DataFrame) -> Trie:
        tokens, lengths, parts = [], [], slices(names.height, _NAMES_AT_ONCE)
        for part in track(parts, "Building the trie", len(parts)):
            targets = self._targets(names["name"][part])
            tokens.append(np.fromiter(chain.from_iterable(targets), np.int32))
            lengths.append(np.fromiter(map(len, targets), np.int32))
        flat, sizes = np.concatenate(tokens), np.concatenate(lengths)
        unknown = np.add.reduceat(flat == self.tokenizer.unk_token_id, np.cumsum(sizes) - sizes)
        if count := np.count_nonzero(unknown):
            notify(
                f"Names with letters that {self.name} cannot write, and may therefore confuse: "
                f"{count:,}. A multilingual --encoder can write more."
            )
        return Trie.build(flat, sizes, names["entity"].to_numpy())

    def _targets(self, names: pl.Series) -> list[list[int]]:
        """As the decoder writes them, each with one end token: one name may begin another."""
        end = self.tokenizer.eos_token_id
        tokenised = self.tokenizer(text_target=names.to_list(), return_attention_mask=False)
        return [[*(token for token in row if token != end), end] for row in tokenised["input_ids"]]

    def _inputs(self, documents: Sequence[Document], spans: pl.DataFrame) -> list[list[int]]:
        template = self.settings.prompt.replace("{", "{{").replace("}", "}}")
        for place, part in enumerate(_PARTS):
            template = template.replace(f"{{{{{part}}}}}", f"{{{place}}}")
        prompts = []
        for n, start, end, mention, name in spans["text", "start", "end", "mention", "name"].rows():
            left, right = around(documents[n].text, start, end, self.settings.reach)
            prompts.append(" ".join(template.format(left, mention, right, name).split()))
        return self.tokenizer(prompts, verbose=False)["input_ids"]


SCHEMA = schema.Record(Genre, {**STORED_KEYS, "settings": schema.Settings(Settings)})


def written_names(catalogue: Catalogue) -> pl.DataFrame:
    """(entity, name): what the decoder may write."""
    parts = pl.col("name").str.head(_LONGEST_NAME), pl.col("language")
    return catalogue.names.select(
        "entity", name=pl.concat_str(parts, separator=" >> ", ignore_nulls=True)
    )


def summed(trie: Trie, leaves: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(entities, chances): each sums those of its names. Namesakes share their name's equally."""
    name, bearer = trie.bearers(leaves)
    entities, which = np.unique(bearer, return_inverse=True)
    return entities, np.bincount(which, (chances / np.bincount(name))[name])


def _spelt_alike(catalogue: Catalogue, tied: np.ndarray, mention: str) -> int:
    """Names that the tokenizer cannot tell apart still differ in their letters."""
    if len(tied) == 1:
        return int(tied[0])
    alike = keys_of(pl.col("name")) == keys_of(pl.lit(mention))
    return int(tied[catalogue.names[tied].select(alike).to_series().arg_max()])
