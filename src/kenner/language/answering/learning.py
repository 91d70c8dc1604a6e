"""Learning from examples whatever they can teach: retriever, rankers, reader and question types."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import torch

from kenner.encoders import reader as readers
from kenner.encoders.hub import pretrained
from kenner.encoders.text import Encoder
from kenner.language import tuning as training
from kenner.language.answering import contrastive
from kenner.language.answering.asker import Asker
from kenner.language.answering.probe import Chain, Probe
from kenner.language.answering.question_types import PROGRAMS, Classifier
from kenner.language.answering.ranking import Options, shortlist
from kenner.language.answering.reading import prompt_for
from kenner.language.answering.scoring import holds, names_of
from kenner.language.answering.searching import OPTIONS, either
from kenner.language.answering.settings import Settings
from kenner.language.answering.tuned import Tuning
from kenner.language.asking.examples import Example
from kenner.language.library.contents import Library
from kenner.language.library.units import PASSAGE, ROW, Unit, tidy
from kenner.language.linking.choice import Weights, fitted, scores
from kenner.support.errors import InputError
from kenner.support.neural import half_precision, seeded
from kenner.support.progress import Deadline, notify, track
from kenner.support.settings import Between, Rate

MOST_EXAMPLES = 20_000
Passes = Annotated[int, Between(0, 1000)]
_PULL = 1.0  # of the rankers' weights, towards those that they start from
_ROUNDS = 3
_RERANKED = 150  # examples; they are dear, and the second ranker has only three weights
_READER_LAYERS = 2  # the decoder's last, so that no gradient is needed for the long input
_READER_BATCH = 4
_READER_RATE = 3e-4

Case = tuple[Options, np.ndarray]  # and which of them are right


@dataclass(frozen=True)
class Learning(Settings):
    shared_passes: Passes = 0  # MDR's first stage, after which every passage is encoded anew
    query_passes: Passes = 2  # and its second
    rate: Rate = 5e-5  # of both
    rankers: bool = True
    reader_passes: Passes = 0
    type_passes: Passes = 4


def learn(
    library: Library, examples: Sequence[Example], settings: Learning, deadline: Deadline, seed: int
) -> Tuning:
    if len(examples) > MOST_EXAMPLES:
        raise InputError(f"the examples are over the limit of {MOST_EXAMPLES:,}. Give fewer.")
    learned = Tuning(library.fingerprint, len(examples))
    steps = (_types, _retriever, _rankers, _reader)
    for number, step in enumerate(steps):
        asker = Asker(library, "default", settings, learned)
        left = len(steps) - number - (step is not _reader and not settings.reader_passes)
        learned = step(asker, learned, examples, settings, deadline.share(1 / max(left, 1)), seed)
    if not learned.parts:
        raise InputError(
            "the examples teach nothing: their answers were not found, and none has a `type`, or "
            "`evidence` that names a title or file of the index."
        )
    return learned


def gold_chain(library: Library, example: Example, titled: Mapping[str, list[int]]) -> Chain:
    """A passage for each name of the evidence, with the one that has the answer last."""
    if not all(tidy(name) in titled for name in example.evidence):
        return ()

    def has_answer(unit: int) -> bool:
        return holds(library[unit].wording, example.answers)

    lexical = library.lexicon.scores(library.lexicon.terms(example.question))
    chosen = {
        max(titled[tidy(name)], key=lambda n: (has_answer(n), lexical[n]))
        for name in example.evidence
    }
    return tuple(sorted(chosen, key=lambda unit: (has_answer(unit), -lexical[unit], unit)))


def case_of(probe: Probe, options: Options, example: Example) -> Case:
    """A chain is right if it is two parts of the evidence, or all of it with the answer."""
    units = {n: probe.library[n] for chain in options.chains for n in chain}
    evidence = set(map(tidy, example.evidence))
    named = {n: names_of(unit) & evidence for n, unit in units.items()}
    has_answer = {n: holds(unit.wording, example.answers) for n, unit in units.items()}

    def is_right(chain: Chain) -> bool:
        found = set().union(*(named[n] for n in chain))
        if len(evidence) > 1:
            return len(found) > 1
        return found == evidence and any(has_answer[n] for n in chain)

    return options, np.array(list(map(is_right, options.chains)), bool)


def fitted_ranker(cases: Sequence[Case], prior: Weights, pull: float) -> Weights:
    """Of several right chains, the one that the weights favour counts, round after round."""
    if not any(right.any() for _, right in cases):
        return prior
    names, sizes = list(cases[0][0].features), [len(right) for _, right in cases]
    features = {n: np.concatenate([options.features[n] for options, _ in cases]) for n in names}
    right, group = (
        np.concatenate([own for _, own in cases]),
        np.repeat(np.arange(len(cases)), sizes),
    )
    weights = prior
    for _ in range(_ROUNDS):
        order = np.lexsort((-scores(features, weights), ~right, group))
        meant = np.zeros(len(right), bool)
        meant[order[np.cumsum([0, *sizes[:-1]])]] = True
        weights = fitted(features, group, meant & right, prior, pull)
    return weights


def fitted_rankers(
    kind: str,
    asked: Iterable[tuple[Probe, Example]],
    prior: Mapping[str, Weights],
    pull: float = _PULL,
) -> dict[str, Weights]:
    """Both rankers of "passages" or of "blocks"."""
    cases, probes = [], []
    for probe, example in asked:
        if (options := OPTIONS[kind](probe)).chains:
            cases.append(case_of(probe, options, example))
            probes.append((replace(probe), example))  # without its matches, which are large
    first = fitted_ranker(cases, prior[kind], pull)
    some = list(zip(probes, cases, strict=True))[:_RERANKED]
    rows = track(some, "Reranking", len(some))
    few = [case_of(p, shortlist(p, options, first), e) for (p, e), (options, _) in rows]
    return {kind: first, f"{kind} reranked": fitted_ranker(few, prior[f"{kind} reranked"], pull)}


def _types(
    asker: Asker,
    learned: Tuning,
    examples: Sequence[Example],
    settings: Learning,
    deadline: Deadline,
    seed: int,
) -> Tuning:
    given = [(e.question, e.type.replace(" ", "")) for e in examples if e.type]
    typed = [(question, kind) for question, kind in given if kind in PROGRAMS]
    if len(typed) < len(given):
        notify(f"Examples whose `type` is none that kenner knows: {len(given) - len(typed):,}.")
    types = tuple(sorted({kind for _, kind in typed}))
    if len(types) < 2 or not settings.type_passes:
        return learned
    classifier = Classifier(Encoder(asker.library.encoder), types)
    classifier.learn(typed, settings.type_passes, deadline, seed)
    return _with(replace(learned, types=types), "types", classifier.arrays())


def _retriever(
    asker: Asker,
    learned: Tuning,
    examples: Sequence[Example],
    settings: Learning,
    deadline: Deadline,
    seed: int,
) -> Tuning:
    library, titled = asker.library, dict[str, list[int]]()
    for number, row in enumerate(library.units[: len(library.numbers[PASSAGE])].iter_rows()):
        for name in names_of(Unit(*row)):
            titled.setdefault(name, []).append(number)
    hops = [
        hop
        for example in examples
        for hop in contrastive.hops_of(
            library, example.question, gold_chain(library, example, titled)
        )
    ]
    stages = {"passages": settings.shared_passes, "queries": settings.query_passes}
    stages = {name: passes for name, passes in stages.items() if passes and hops}
    encoder = Encoder(library.encoder) if stages else asker.models.encoder
    for number, (name, passes) in enumerate(stages.items()):
        contrastive.train(
            encoder,
            Asker(library, "default", settings, learned).library,
            hops,
            shared=name == "passages",
            steps=passes * -(-len(hops) // contrastive.BATCH),
            rate=settings.rate,
            deadline=deadline.share(1 / (len(stages) - number)),
            seed=seed,
        )
        arrays = training.tuned_arrays(encoder.network)
        learned = _with(learned, name, {key: array.copy() for key, array in arrays.items()})
    return learned


def _rankers(
    asker: Asker,
    learned: Tuning,
    examples: Sequence[Example],
    settings: Learning,
    deadline: Deadline,
    seed: int,
) -> Tuning:
    # With the encoder untuned: a tuned one knows these examples, and would be trusted too much.
    plain, weights = Asker(asker.library, "default", settings, Tuning()), dict(learned.weights)
    shuffled = (examples[n] for n in np.random.default_rng(seed).permutation(len(examples)))
    answered = [example for example in shuffled if example.answers and settings.rankers]
    for kind, unit in (("passages", PASSAGE), ("blocks", ROW)):
        if plain.library.numbers[unit]:
            timely = track(deadline.share(0.2).limit(answered), "Searching", len(answered))
            weights |= fitted_rankers(kind, ((plain.probe(e.question), e) for e in timely), weights)
    return replace(learned, weights=weights)


def _reader(
    asker: Asker,
    learned: Tuning,
    examples: Sequence[Example],
    settings: Learning,
    deadline: Deadline,
    seed: int,
) -> Tuning:
    if not settings.reader_passes:
        return learned
    pairs = []
    for example in track(deadline.share(0.4).limit(examples), "Searching", len(examples)):
        prompt, units = prompt_for(probe := asker.probe(example.question), either(probe))
        answer = ", ".join(example.answers) or readers.REFUSAL
        texts = " ".join([*asker.library.wordings(units), "yes no", readers.REFUSAL])
        if holds(texts, [answer]):
            pairs.append((prompt, asker.models.reader.tokens(answer)))
    if not pairs:
        return learned
    arrays = _tuned_reader(settings.reader, pairs, settings.reader_passes, deadline, seed)
    return _with(replace(learned, reader=settings.reader), "reader", arrays)


def _tuned_reader(
    name: str, pairs: list[tuple[list[int], list[int]]], passes: int, deadline: Deadline, seed: int
) -> dict[str, np.ndarray]:
    tokenizer, network = pretrained(name, readers.KIND)
    layers = next(m for m in network.get_decoder().modules() if isinstance(m, torch.nn.ModuleList))
    network.requires_grad_(False)
    layers[-_READER_LAYERS:].requires_grad_(True)
    weights = {key: own for key, own in network.named_parameters() if own.requires_grad}

    def loss() -> torch.Tensor:
        prompts, answers = zip(*(pairs[row] for row in next(stream)), strict=True)
        given = tokenizer.pad({"input_ids": list(prompts)}, return_tensors="pt")
        ended = [torch.tensor([*answer, tokenizer.eos_token_id]) for answer in answers]
        labels = torch.nn.utils.rnn.pad_sequence(ended, batch_first=True, padding_value=-100)
        with half_precision():
            return network(**given, labels=labels).loss

    with seeded(seed) as rng, training.plain_attention(network):
        stream = training.endless_batches([len(prompt) for prompt, _ in pairs], _READER_BATCH, rng)
        groups: list[dict[str, Any]] = [{"params": list(weights.values()), "lr": _READER_RATE}]
        training.tune(groups, loss, passes * -(-len(pairs) // _READER_BATCH), deadline, clip=1.0)
    return {key: own.detach().numpy() for key, own in weights.items()}


def _with(learned: Tuning, name: str, arrays: Mapping[str, np.ndarray]) -> Tuning:
    return replace(learned, networks={**learned.networks, name: arrays})
