"""GraphWriter's parts against plain versions of them."""

from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from kenner.language.writing.brief import Brief
from kenner.language.writing.coverage import readings
from kenner.language.writing.graphwriter.batch import batch_of, padded
from kenner.language.writing.graphwriter.encoders import Attention, PhraseEncoder
from kenner.language.writing.graphwriter.network import Network
from kenner.language.writing.graphwriter.search import search
from kenner.language.writing.graphwriter.settings import Settings
from kenner.language.writing.graphwriter.vocabulary import (
    END,
    GLUE,
    START,
    Vocabulary,
    spelt_relations,
)
from kenner.language.writing.writer import METHODS

SETTINGS = Settings(width=8, feed_forward=8, blocks=2, heads=2)
VOCABULARY = Vocabulary(["ann", "oslo"], ["knows"], [" of", "."])
BRIEFS = [
    Brief.of([("Ann", "knows", "Bob")], "Of mice mice"),
    Brief.of([("Ann Lee", "knows", "Oslo"), ("Oslo", "new", "Cyd")], others=["Dee"]),
    Brief.of([]),
]


@pytest.fixture(params=METHODS[1:])
def network(request):
    torch.manual_seed(0)
    with torch.no_grad():
        yield Network(request.param, VOCABULARY.sizes, SETTINGS).eval()


def encoded(network, briefs):
    if network.method == "rewriter":
        briefs = [Brief.of([], brief.title) for brief in briefs]
    return network.encode(batch_of(list(map(VOCABULARY.input, briefs))))


def test_an_edge_becomes_two_vertices_and_the_global_one_joins_the_entities():
    batch = batch_of([VOCABULARY.input(BRIEFS[0])])
    root, ann, bob, forwards, backwards = range(5)
    wanted = {(root, ann), (root, bob), (ann, root), (bob, root), *((v, v) for v in range(5))}
    wanted |= {(ann, forwards), (forwards, bob), (bob, backwards), (backwards, ann)}
    assert set(map(tuple, batch.neighbours[0].nonzero().tolist())) == wanted
    assert batch.labels[0, 0] + 1 == batch.labels[0, 1]


def test_attention_is_the_papers_sum_over_neighbours():
    torch.manual_seed(0)
    attention, vertices = Attention(SETTINGS).eval(), torch.randn(1, 5, 8)
    neighbours = batch_of([VOCABULARY.input(BRIEFS[0])]).neighbours
    found = attention(vertices, *attention.memory(vertices), neighbours)[0]
    queries = attention.query(vertices[0])
    keys, values = attention.key_value(vertices[0]).chunk(2, -1)
    for vertex, head in product(range(5), (slice(0, 4), slice(4, 8))):
        near = neighbours[0, vertex]
        weights = (keys[near, head] @ queries[vertex, head] / 4**0.5).softmax(0)
        assert torch.allclose(found[vertex, head], weights @ values[near, head], atol=1e-6)


def test_the_phrase_encoder_is_a_packed_bilstm():
    torch.manual_seed(0)
    encoder, plain = PhraseEncoder(8), torch.nn.LSTM(8, 4, bidirectional=True, batch_first=True)
    reverse = {f"{name}_reverse": w for name, w in encoder.backwards.state_dict().items()}
    plain.load_state_dict(encoder.forwards.state_dict() | reverse)
    words, lengths = torch.randn(3, 4, 8), torch.tensor([4, 2, 1])
    real = torch.arange(4) < lengths[:, None]
    states, final = encoder(words, real)
    packed, (last, _) = plain(pack_padded_sequence(words, lengths, batch_first=True))
    assert torch.allclose(states[real], pad_packed_sequence(packed, True)[0][real], atol=1e-6)
    assert torch.allclose(final, torch.cat(list(last), -1), atol=1e-6)


def test_chances_sum_to_one_and_do_not_depend_on_the_batch(network):
    def first_chances(briefs):
        memory = encoded(network, briefs)
        state = network.advance(
            memory, network.first_state(memory), torch.full((len(briefs), 1), START)
        )
        return network.log_chances(memory, state)[:, 0].exp()

    together = first_chances(BRIEFS)
    assert torch.allclose(together.sum(1), torch.ones(3))
    for row, brief in enumerate(BRIEFS):
        [alone] = first_chances([brief])
        assert torch.allclose(together[row, : len(alone)], alone, atol=1e-6)


def test_a_wide_search_finds_what_trying_every_text_finds(network):
    found = search(network, encoded(network, BRIEFS), 200, 3)
    for brief, best in zip(BRIEFS, found.tolist(), strict=True):
        outputs = sorted(
            {GLUE, GLUE + 1, GLUE + 2, *encoded(network, [brief]).outputs[0].tolist()} - {0}
        )
        texts = [[*text, END] for size in (1, 2) for text in product(outputs, repeat=size)]
        targets = torch.from_numpy(padded(texts))
        totals = network.log_likelihood(encoded(network, [brief] * len(texts)), targets).sum(1)
        means = totals / (targets > 0).sum(1)
        assert means[texts.index(best[: best.index(END) + 1])] > means.max() - 1e-3


@given(st.lists(st.sampled_from(["Ann Lee", "Oslo", " ", "(", '"', "-", ", ", "é", "3.5"])))
def test_a_text_survives_being_numbered(pieces):
    text = " ".join(f"It {''.join(pieces)}".split())
    [reading] = readings([BRIEFS[1]], [text])
    vocabulary = Vocabulary.of([reading], 1)
    own = vocabulary.input(BRIEFS[1])
    assert vocabulary.text(vocabulary.target(reading, own), own) == text


def test_names_and_title_words_are_copied_and_a_repeated_sentence_is_dropped():
    own, first = VOCABULARY.input(BRIEFS[0]), VOCABULARY.sizes[2]
    [reading] = readings(BRIEFS[:1], ["BOB of mice."])
    target = VOCABULARY.target(reading, own)
    assert target == [first + 1, GLUE + 1, first + 3, GLUE + 2, END]
    assert VOCABULARY.text(target * 2, own) == "Bob of mice."


def test_the_name_of_an_unknown_or_hidden_relation_is_copied():
    brief = Brief.of([("Ann", "knows", "Bob"), ("Ann", "homeTown", "Oslo")])
    [reading] = readings([brief], ["Ann knows Bob. Oslo home town of Ann."])
    assert spelt_relations(reading) == {"knows", "homeTown"}
    assert VOCABULARY.copying_labels(brief).labels == ["", "home town"]
    own = VOCABULARY.copying_labels(brief, hidden={"knows"})
    assert own.edges[0][1] != own.edges[1][1]  # a verb and a noun
    assert VOCABULARY.text(VOCABULARY.target(reading, own), own) == reading.text
    torch.manual_seed(0)
    network = Network("graphwriter", VOCABULARY.sizes, SETTINGS).eval()
    memory = network.encode(batch_of([own, VOCABULARY.copying_labels(BRIEFS[0])]))
    chances = network.log_chances(memory, network.first_state(memory))[:, 0].exp()
    assert (
        torch.allclose(chances.sum(1), torch.ones(2)) and (chances[0, own.label_outputs] > 0).all()
    )


def test_a_reward_for_coverage_has_every_name_written():
    torch.manual_seed(0)
    network = Network("graphwriter", VOCABULARY.sizes, SETTINGS).eval()
    network.switch.bias.data[0] = -4  # it would rather not copy
    memory, names = encoded(network, BRIEFS[1:2]), set(VOCABULARY.input(BRIEFS[1]).outputs)
    assert not names <= set(search(network, memory, 4, 8)[0].tolist())
    assert names <= set(search(network, memory, 4, 8, coverage=20)[0].tolist())
