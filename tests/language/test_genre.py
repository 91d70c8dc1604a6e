import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer, BartConfig, BartForConditionalGeneration, T5Config
from transformers import T5ForConditionalGeneration as T5

import kenner
from kenner.language.generator import DEFAULT_GENERATOR
from kenner.language.linking import Linker, beams, fit_linker, link
from kenner.language.linking.catalogue import Catalogue
from kenner.language.linking.genre import summed, written_names
from kenner.language.linking.trie import ROOT, SCHEMA, Trie

END = 1
NAMES = st.lists(st.lists(st.integers(2, 6), max_size=4), min_size=1, max_size=30)
PLACES = pl.DataFrame(
    {
        "id": ["de", "paris", "texas", "beijing", "tokyo"],
        "label": ["Germany", "Paris", "Paris, Texas", "北京", "東京"],
        "label_de": ["Deutschland", None, None, None, None],
    }
)


def trie_of(names, entities=None):
    tokens = np.array([token for name in names for token in (*name, END)])
    entities = np.arange(len(names)) if entities is None else np.array(entities)
    return Trie.build(tokens, np.array([len(name) + 1 for name in names]), entities)


def spelt(trie, node=ROOT, prefix=()):
    if trie.is_leaf(np.array(node)):
        return [(prefix, entity) for entity in trie.bearers(np.array([node]))[1]]
    children = trie.children(np.array([node]))[1]
    return [name for c in children for name in spelt(trie, c, (*prefix, trie.token[c]))]


@given(NAMES)
def test_a_trie_holds_its_names_and_no_others(names):
    trie = trie_of(names)
    SCHEMA.load(*SCHEMA.dump(trie), entities=len(names), tokens=7).checked()
    assert sorted(spelt(trie)) == sorted(((*name, END), n) for n, name in enumerate(names))


def tiny(kind, vocabulary):
    torch.manual_seed(0)
    if kind == "t5":
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
        return T5(
            T5Config(vocab_size=vocabulary, decoder_start_token_id=0, dropout_rate=0, **sizes)
        ).eval()
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    sizes = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()}
    config = BartConfig(vocab_size=vocabulary, d_model=16, init_std=0.5, **sizes)
    return BartForConditionalGeneration(config).eval()


@pytest.mark.parametrize("kind", ["t5", "bart"])
def test_a_wide_search_scores_every_name_as_teacher_forcing_does(kind):
    rng, network = np.random.default_rng(0), tiny(kind, 8)
    names = list({tuple(rng.integers(3, 8, rng.integers(1, 5))) for _ in range(25)})
    ids = torch.tensor([[3, 4, 5, 6], [7, 5, 0, 0]])
    trie = trie_of(names)
    found = beams.search(network, ids, (ids > 0).long(), trie, 100, hopeless=np.inf)
    assert len(found.leaf) == 2 * len(names)
    for source, name, score, length in zip(
        found.source, trie.bearers(found.leaf)[1], *found[2:], strict=True
    ):
        target = torch.tensor([[*names[name], END]])
        start = torch.tensor([[network.config.decoder_start_token_id, *names[name]]])
        logits = network(ids[source][ids[source] > 0][None], decoder_input_ids=start).logits
        assert length == target.shape[1]
        assert score == pytest.approx(
            logits.log_softmax(-1).gather(2, target[..., None]).sum().item(), abs=1e-3
        )
    assert set(beams.search(network, ids, (ids > 0).long(), trie, 1).source) == {0, 1}


def test_an_entity_sums_its_names_and_namesakes_share_one():
    trie = trie_of([[2], [3], [3], [4], [5], [5]], [0, 0, 0, 1, 2, 3])
    entities, chances = summed(trie, np.unique(trie.leaf), np.array([0.25, 0.25, 0.3, 0.2]))
    assert entities.tolist() == [0, 1, 2, 3]
    assert chances == pytest.approx([0.5, 0.3, 0.1, 0.1])
    assert "Deutschland >> de" in written_names(Catalogue.of(PLACES))["name"]


def test_a_real_model_links_with_a_saved_trie(tmp_path, caplog):
    genre, path = Linker.untrained("genre"), tmp_path / "names.trie"
    text, spans = (
        "Germany is far from Paris, Texas and 東京 and Xq",
        [(0, 7), (20, 32), (37, 39), (44, 46)],
    )
    links = link(PLACES, text, spans=spans, linker=genre, trie=path)
    assert links["entity"][:2].to_list() == ["de", "texas"]
    assert links["entity"].is_in(PLACES["id"].implode()).all()
    assert "cannot write" in caplog.text
    written = path.stat().st_mtime_ns
    assert link(PLACES, text, spans=spans, linker=genre, trie=path).equals(links)
    assert path.stat().st_mtime_ns == written
    assert link(["Rome"], "To Rome", linker=genre, trie=path)["entity"].to_list() == ["Rome"]
    assert "made again" in caplog.text
    (other := tmp_path / "notes").write_text("mine")
    with pytest.raises(kenner.KennerError, match="not a whole kenner trie"):
        link(PLACES, text, linker=genre, trie=other)
    assert other.read_text() == "mine"


def test_candidates_and_the_fuller_name_lead_a_surname_to_its_bearer():
    names = ["Ann Lund", "Olaf Lund", "Lund", "Italy", "Italian Grand Prix", "Xq Zv"]
    text, spans = "Olaf Lund is Italian. Lund left for Qq.", [(0, 9), (13, 20), (22, 26), (36, 38)]
    settings = {"candidates": True, "prompt": "{name}"}
    links = link(names, text, spans=spans, method="genre", settings=settings)["entity"].to_list()
    assert links[0] == links[2] == "Olaf Lund" and links[1].startswith("Ital")
    assert links[3] in names  # with no candidate, it searches them all


def test_fine_tuning_teaches_what_the_spelling_cannot(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_GENERATOR)
    for part in (tokenizer, tiny("t5", len(tokenizer))):
        part.save_pretrained(folder := tmp_path / "small")
    answers = {"bread": "paris", "cattle": "texas", "beer": "de"}
    rows = [{"text": w, "start": 0, "end": len(w), "entity": e} for w, e in answers.items()]
    settings = {"steps": 120, "rate": 0.03, "prompt": "{mention} {odd}"}
    linker = fit_linker(PLACES, rows, method="genre", encoder=str(folder), settings=settings)
    linker.save(path := tmp_path / "own.linker")
    links = link(PLACES, rows, linker=path)
    assert links["entity"].to_list() == list(answers.values())
    assert links.equals(link(PLACES, rows, linker=linker))
