"""Text as evidence, and the methods that read it. `reader` runs over all three."""

import sqlite3

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from planted import PLACES, QUICK

import kenner
from kenner.api.methods import TEXTUAL
from kenner.encoders import text as encoders
from kenner.encoders.entities import PinnedEncoder
from kenner.encoders.text import Encoder, shared_encoder
from kenner.graph.names import Names
from kenner.graph.tables import NAME_SCHEMA
from kenner.methods.definition_tucker import DefinitionSettings, Network
from kenner.methods.ensemble.sources.base import Batch
from kenner.methods.ensemble.sources.text import training
from kenner.methods.ensemble.sources.text.lexicon import OVERLAPS, Lexicon
from kenner.methods.ensemble.sources.text.source import Text

NEWCOMERS = pl.DataFrame(
    {"id": [f"new{n}" for n in range(10)], "description": [f"nurse by the {p}" for p in PLACES]}
)
THEIR_CITIES = [(f"new{n}", "works_in", f"city{n}") for n in range(10)]


@pytest.fixture(params=["text", *TEXTUAL])
def reader(request, fitted):
    return kenner.load(fitted(request.param))


@pytest.fixture
def model(fitted):
    return kenner.load(fitted("text"))


@pytest.fixture
def no_encoder(monkeypatch):
    def refuse(*_):
        raise AssertionError("the encoder was used")

    monkeypatch.setattr(Encoder, "windows", refuse)
    monkeypatch.setattr(encoders, "carded", refuse)


def names(*rows):
    rows = [(str(n), *row) for n, row in enumerate(rows)]
    return Names("entity", pl.DataFrame(rows, NAME_SCHEMA, orient="row"))


def test_entities_with_no_facts_are_answered_from_their_text(reader, tmp_path):
    reader.update(entities=NEWCOMERS)
    reader.save(tmp_path / "more.kenner")
    result = kenner.load(tmp_path / "more.kenner").evaluate(THEIR_CITIES, tails_only=True)
    assert (result.questions, result.mrr > 0.7) == (10, True)  # guessing among cities gives 0.29


def test_a_description_gives_what_an_added_entity_gets_and_changes_nothing(reader):
    size = len(reader.graph.entities)
    asked = reader.predict("new4", "works_in", description="nurse by the volcano", top=3)
    assert len(reader.graph.entities) == size
    reader.update(entities=NEWCOMERS[4])
    assert asked.equals(reader.predict("new4", "works_in", top=3))


def test_a_described_entity_is_new_even_under_a_known_name(model):
    answers = model.predict("p4", "works_in", description="pilot by the swamp", top=10_000)
    assert (answers["entity"][0], answers.height) == ("city8", len(model.graph.entities))


def test_a_new_entity_is_offered_as_an_answer_without_crowding_out_the_rest(model, hidden):
    before = model.evaluate(hidden, tails_only=True).mrr
    model.update(entities=NEWCOMERS)
    assert "new3" in model.predict(relation="works_in", tail="city3", top=8)["entity"]
    assert model.evaluate(hidden, tails_only=True).mrr > before - 0.02


def test_a_changed_description_is_read_again(model):
    model.update(entities=NEWCOMERS[0])
    model.update(entities=pl.DataFrame({"id": ["new0"], "description": ["baker by the canyon"]}))
    assert model.predict("new0", "works_in")["entity"][0] == "city7"


def test_reasons_quote_the_description_and_cite_stored_facts(model, kept):
    first = model.predict(
        relation="works_in", description="nurse by the island, near Town 6", why=True
    )
    texts = [reason for reason in first["reasons"][0] if reason["kind"] == "text"]
    assert 'names Town 6: "nurse by the island, near Town 6"' in texts[0]["text"]
    assert len(texts[1]["facts"]) == 2
    assert set(map(tuple, texts[1]["facts"])) <= set(kept)


def test_old_text_needs_no_encoder(reader, no_encoder):
    reader.update([("p1", "likes", "book3")])
    assert reader.predict("p1", "likes", why=reader.name == "default").height == 10


def test_a_plain_fit_reads_no_text_and_mentions_the_option(no_encoder, caplog):
    facts = [(f"new{n}", "knows", f"new{n + 1}") for n in range(50)]  # few are described
    plain = kenner.fit(facts, entities=NEWCOMERS)
    assert "Descriptions that are not read: 10. --text" in caplog.text
    with pytest.raises(kenner.KennerError, match="Fit one with --text"):
        plain.predict(relation="knows", description="a baker")


def test_a_fit_from_a_text_model_keeps_reading_text(model):
    again = kenner.fit([("p1", "likes", "book3")], entities=NEWCOMERS, start=model)
    assert again.evaluate(THEIR_CITIES, tails_only=True).mrr > 0.7


def test_a_tiny_graph_fits_with_text():
    tiny = kenner.fit([("Paris", "in", "France"), ("Rome", "in", "Italy")], text=True)
    assert tiny.predict(relation="in", description="Milan, in Italy")["entity"][0] == "Italy"


def test_the_command_line_takes_a_description(cli, fitted):
    ask = ("predict", fitted("text"), "--relation", "works_in", "--json", "--description")
    (line,) = cli(*ask, "a pilot by the desert").lines
    assert (line["tail"], line["answers"][0]["entity"]) == (None, "city1")
    assert cli(*ask, " ").status == 2


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"text": True, "method": "transe"}, "does not take --text"),
        ({"encoder": "."}, "cannot load the pretrained model"),
    ],
)
def test_what_cannot_be_read_is_refused(kept, how, message):
    with pytest.raises(kenner.KennerError, match=message):
        kenner.fit(kept, **how)


def test_a_dated_graph_refuses_text():
    with pytest.raises(kenner.KennerError, match="--no-time"):
        kenner.fit([("a", "r", "b", 2001), ("a", "r", "c", 2002)], text=True, time=4)


def test_a_folder_serves_as_encoder_but_never_with_pickled_or_changed_weights(tmp_path):
    usual = shared_encoder()
    usual.tokenizer.save_pretrained(tmp_path)
    usual.network.config.save_pretrained(tmp_path)
    torch.save(usual.network.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(kenner.KennerError, match="safetensors"):
        Encoder(str(tmp_path))
    usual.network.save_pretrained(tmp_path)
    assert PinnedEncoder.named(str(tmp_path)).fingerprint == usual.fingerprint
    with pytest.raises(kenner.KennerError, match="has changed"):
        _ = PinnedEncoder(str(tmp_path), "another").encoder


def test_the_end_of_a_long_text_is_read():
    start = "It was a long day. " * 50
    ends = ["Dogs bark at the postman.", "Interest rates rose again."]
    long, short = (
        shared_encoder().vectors([s + end * n for end in ends]) for s, n in ((start, 20), ("", 1))
    )
    likeness = long @ short.T
    assert (likeness.diagonal() > likeness[::-1].diagonal() + 0.1).all()


def test_cached_vectors_are_the_same_and_hold_no_text(tmp_path, monkeypatch):
    monkeypatch.setenv("KENNER_CACHE", str(tmp_path))
    encoder, texts = shared_encoder(), [f"secret {n}" for n in range(40)]
    fresh = encoder.vectors(texts)
    path = tmp_path / "vectors.sqlite"
    assert b"secret" not in path.read_bytes()
    assert sqlite3.connect(path).execute("SELECT count(*) FROM vectors").fetchone() == (40,)
    with monkeypatch.context() as patch:
        patch.setattr(encoder, "_encode", None)
        np.testing.assert_array_equal(encoder.vectors(texts[::-1]), fresh[::-1])
    path.write_bytes(b"damaged" * 100)
    np.testing.assert_array_equal(encoder.vectors(texts), fresh)


def test_overlaps_have_their_plain_meaning():
    table = names(
        ("white oak", "Trees with acorns"), ("oak", None), ("tree", None), ("橡树", "tree")
    )
    found = dict(zip(OVERLAPS, Lexicon.of(table).overlaps(np.arange(4)), strict=True))
    assert found["name_within"][0, 1] == found["name_around"][1, 0] == pytest.approx(1)
    assert found["candidate_named"][0, 2] == found["asked_named"][2, 3] == pytest.approx(1)
    assert 0 < found["spelling"][0, 1] < found["spelling"][3, 3] == pytest.approx(1)
    assert found["shared_words"][1, 2] == found["candidate_named"][2, 0] == 0


@given(st.lists(st.tuples(st.text(max_size=12), st.none() | st.text()), min_size=1, max_size=6))
def test_overlaps_of_any_text_are_shares(rows):
    lexicon, everyone = Lexicon.of(names(*rows)), np.arange(len(rows))
    for whole, some in zip(
        lexicon.overlaps(everyone), lexicon.overlaps(everyone, everyone), strict=True
    ):
        np.testing.assert_allclose(whole.toarray(), some.toarray(), atol=1e-6)
        assert 0 <= whole.min() <= whole.max() <= 1 + 1e-5


def test_the_head_is_trained_on_the_scores_that_it_answers_with(model, monkeypatch):
    monkeypatch.setattr(training, "_DROPOUT", 0)
    texts, graph = model.method.evidence.texts, model.graph
    head, relation, tail = graph.facts[5]
    edge, everyone = np.array([[head, 2 * relation, tail]]), np.arange(len(graph.entities))
    batch = Batch(edge[:, :2].astype(np.int32), np.zeros((1, len(everyone)), bool))
    wanted = np.log(Text(texts, graph).score(batch).weights[0])
    loss = training.batch_loss(
        type(texts.head)(*map(torch.tensor, texts.head)),
        torch.from_numpy(texts.vectors.rows(everyone)),
        texts.lexicon,
        edge,
        np.append(tail, everyone),
        np.zeros(len(everyone), np.float32),
    )
    assert loss.item() == pytest.approx(np.logaddexp.reduce(wanted) - wanted[tail], abs=0.05)


def test_definition_tucker_follows_its_equations():
    torch.manual_seed(0)
    network = Network(6, 4, DefinitionSettings(dimensions=5, relation_dimensions=3)).eval()
    network.window.data, network.bias.data = torch.randn(3), torch.randn(4) / 4
    states, length = torch.randn(1, 7, 6), 4
    x = network.lstm(states[:, :length])[0][0] + network.skip(states[0, :length])
    cosines = torch.cosine_similarity(network.relation[:, None], x[None], dim=-1)  # (k, l)
    convolved = torch.conv1d(cosines[:, None], network.window[None, None], padding=1)[:, 0]
    weights = (convolved + network.bias[:, None]).relu().amax(0).softmax(0)
    entity = network.norm(network.output(weights @ x)[None])[0]
    torch.testing.assert_close(network.entities(states, torch.arange(7)[None] < length)[0], entity)
    matrix = torch.einsum(
        "k,kij->ij", network.narrow(network.relation[2]), network.core.view(3, 5, 5)
    )
    torch.testing.assert_close(network.query(entity[None], torch.tensor([2]))[0], entity @ matrix)


def test_owe_scores_an_unseen_entity_by_its_mapped_mean_word_vector(kept):
    settings = QUICK["owe"] | {"text": "words", "epochs": 2}
    model, encoder = kenner.fit(kept, method="owe", settings=settings), shared_encoder()
    owe, graph = model.method, model.graph
    tokens = encoder.tokenizer("Ann: a nurse", add_special_tokens=False)["input_ids"]
    words = encoder.network.get_input_embeddings().weight[tokens].mean(0).detach().numpy()
    step, tail = 2 * graph.relations.find("works_in"), graph.entities.find("city1")
    parts = words @ owe.map[:-1] + owe.map[-1], owe.relation[step], owe.table[tail]
    h, r, t = (part[:48] + 1j * part[48:] for part in parts)
    answers = model.predict("Ann", "works_in", description="a nurse", among=["city1"])
    assert answers["score"].item() == pytest.approx((h * r * t.conj()).real.sum(), abs=1e-4)


def test_the_easier_protocols_rank_among_what_they_say(model_file, hidden, kept):
    model = kenner.load(model_file)
    test = [fact for fact in hidden if fact[1] in ("likes", "speaks")]

    def mean_rank(offered):
        ranks = []
        for head, relation, tail in test:
            answers = model.predict(head, relation, top=10_000)
            true = {t for h, r, t in test if (h, r) == (head, relation)}
            rivals = answers.filter(pl.col("entity").is_in(offered(relation) - true))["score"]
            own = answers.filter(entity=tail)["score"].item()
            ranks.append(1 + (rivals > own).sum() + (rivals == own).sum() / 2)
        return pytest.approx(np.mean(ranks))

    in_batch = model.evaluate(test, tails_only=True, in_batch=len(test))
    assert in_batch.mr == mean_rank(lambda _: {tail for *_, tail in test})
    filtered = model.evaluate(test, tails_only=True, target_filtering=True)
    assert filtered.mr == mean_rank(lambda relation: {t for _, r, t in kept if r == relation})
    assert model.evaluate(test, in_batch=4).questions == 2 * filtered.questions == 2 * len(test)
    assert (
        model.evaluate([("p1", "speaks", "book1")], target_filtering=True, tails_only=True).mrr == 0
    )
