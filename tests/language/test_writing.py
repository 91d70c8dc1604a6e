"""The contract that every writer keeps, and what is around the writers."""

import json
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tensor_types import TensorTypes
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import BartConfig, BartForConditionalGeneration, PreTrainedTokenizerFast

import kenner
from kenner.io import store
from kenner.language.describing import describe, describe_facts
from kenner.language.generator import DEFAULT_GENERATOR
from kenner.language.writing import Writer, evaluate_writer, fit_writer
from kenner.language.writing.brief import Brief
from kenner.language.writing.coverage import readings
from kenner.language.writing.examples import read_examples
from kenner.language.writing.seq2seq import Seq2Seq, Settings, _even_batches
from kenner.language.writing.writer import METHODS

PEOPLE, TOWNS = ["Ann", "Bob", "Cyd", "Dee"], ["Oslo", "Rome"]
WORDINGS = {"birthPlace": "hails from", "workplace": "toils in"}
EXAMPLES = [
    {
        "title": f"{person} {wording} {town}",
        "facts": [[person, relation, town]],
        "text": f"{person} {wording} {town}",
    }
    for person in PEOPLE
    for town in TOWNS
    for relation, wording in WORDINGS.items()
]
SMALL = {"width": 16, "feed_forward": 16, "blocks": 2, "heads": 2, "rate": 0.02, "dropout": 0}
TRAINING = {"steps": 80, "epochs": 1000, "batch": 16, "beams": 2}


@pytest.fixture(scope="module")
def small_bart(tmp_path_factory):
    words = sorted("The workplace of is was born in Title : . hails from toils".split())  # noqa: SIM905
    names = ["<s>", "<pad>", "</s>", "<unk>", *PEOPLE, *TOWNS, *words]
    cutter = Tokenizer(models.WordLevel({name: n for n, name in enumerate(names)}, "<unk>"))
    cutter.pre_tokenizer = pre_tokenizers.Whitespace()
    cutter.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 2)])
    special = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    sizes = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()}
    torch.manual_seed(0)
    config = BartConfig(vocab_size=len(names), d_model=32, init_std=0.2, dropout=0.0, **sizes)
    folder = tmp_path_factory.mktemp("bart")
    BartForConditionalGeneration(config).save_pretrained(folder)
    PreTrainedTokenizerFast(tokenizer_object=cutter, **special).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def how(small_bart):
    def options(method, **more):
        if method == "seq2seq":
            settings = TRAINING | {"rate": 0.01} | more
            return {"method": method, "encoder": small_bart, "settings": settings}
        return {"method": method, "settings": SMALL | TRAINING | more}

    return options


@pytest.fixture(scope="module")
def trained(how):
    return cache(lambda method: fit_writer(EXAMPLES, **how(method)))


@pytest.fixture(scope="module")
def untitled(how):
    examples = [example | {"title": None} for example in EXAMPLES]
    return cache(lambda method: fit_writer(examples, **how(method, hidden_names=0.5)))


@pytest.mark.parametrize("method", METHODS)
def test_a_writer_learns_its_examples_and_is_the_same_from_its_file(trained, method, tmp_path):
    trained(method).save(path := tmp_path / "own.writer")
    found = evaluate_writer(EXAMPLES, writer=path)
    assert found.texts["text"].to_list() == [example["text"] for example in EXAMPLES]
    assert (round(found.bleu), round(found.chrf), found.invented) == (100, 100, 0)
    assert found == evaluate_writer(EXAMPLES, writer=trained(method))


@pytest.mark.parametrize("method", METHODS)
def test_a_writer_lists_only_facts_whose_ends_it_names(trained, method):
    facts = [
        (person, "birthPlace", town)
        for person, town in zip(PEOPLE, ["Oslo", "Rome", "Å", "7"], strict=True)
    ]
    found = describe_facts(facts, title="Ann", writer=trained(method))
    assert found.text and len(found.facts) + found.left_out == len(facts)
    assert all(head in found.text and tail in found.text for head, _, tail in found.facts)


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_fixes_a_writer_and_examples_may_lack_parts(how, method):
    examples = [*EXAMPLES, {"title": "Ann", "text": "Ann"}, {"entities": ["Bob"], "text": "Bob"}]
    first, again, other = (
        fit_writer(examples, seed=seed, **how(method, steps=3, batch=4)) for seed in (1, 1, 2)
    )
    weights = [
        np.concatenate([p.detach() for p in w.model.network.parameters()], None)
        for w in (first, again, other)
    ]
    assert (weights[0] == weights[1]).all() and (weights[0] != weights[2]).any()
    assert evaluate_writer(examples[-2:-1], writer=first).covered is None


@pytest.mark.parametrize("method", METHODS)
def test_training_makes_no_float64_tensor_which_mps_lacks(how, method):
    with TensorTypes() as made:
        fit_writer(EXAMPLES, **how(method, steps=2, batch=4))
    assert torch.float32 in made.types and torch.float64 not in made.types


def test_only_the_graph_tells_relations_apart_and_new_names_are_copied(untitled, caplog):
    facts = [[("Zoë Ström", relation, "北京")] for relation in WORDINGS]
    graph, blind = untitled("graphwriter"), untitled("entitywriter")
    found = [describe_facts(own, writer=graph) for own in facts]
    assert [one.text for one in found] == [f"Zoë Ström {own} 北京" for own in WORDINGS.values()]
    assert [one.facts for one in found] == [[list(own[0])] for own in facts]
    assert len({describe_facts(own, writer=blind).text for own in facts}) == 1
    guess = describe_facts([("Ann", "sued", "Oslo")], writer=graph)
    assert (guess.facts, guess.left_out) == ([], 1) and "guesses: sued" in caplog.text


def test_the_papers_optimiser_learns(how):
    writer = fit_writer(EXAMPLES, **how("graphwriter", optimiser="sgd", rate=0.25))
    assert evaluate_writer(EXAMPLES, writer=writer).bleu > 90


def test_a_real_model_keeps_letters_that_its_tokenizer_lacks_and_is_trained_on_its_own_logits():
    model = Seq2Seq(DEFAULT_GENERATOR, Settings())
    source = model._source(Brief.of([("Argeş 北京", "capital", "Pitești")]))
    ids = torch.tensor(model._tokens([source], "text"))
    assert model._respelt(model._decoded(ids[0]), source) == source
    assert model._tokens(["a </s> b"], "text")[0].count(model.tokenizer.eos_token_id) == 1
    with torch.no_grad():
        fast = model._states(ids, torch.ones_like(ids), ids) @ model.network.lm_head.weight.T
        assert torch.allclose(fast, model.network(ids, labels=ids).logits, atol=1e-3)


@given(st.lists(st.tuples(st.integers(1, 99), st.integers(1, 99)), min_size=1), st.integers(1, 9))
def test_a_pass_of_batches_has_each_row_once(lengths, size):
    stream, rows = _even_batches(np.array(lengths), size, np.random.default_rng(0)), []
    while len(rows) < len(lengths):
        rows += next(stream).tolist()
    assert sorted(rows) == list(range(len(lengths)))


@given(st.lists(st.tuples(*[st.sampled_from("abcd")] * 3), min_size=1), st.integers(1, 5))
def test_parts_hold_each_fact_once_and_the_draft_is_the_untrained_text(facts, most):
    brief = Brief.of(facts)
    parts = brief.parts(most)
    assert sorted(fact for part in parts for fact in part.facts) == sorted(set(facts))
    assert max(len(part.facts) for part in parts) <= most
    assert sorted(brief.draft().split()) == sorted(describe_facts(facts).text.split())


LIFE = Brief.of(
    [
        ("Ann Lee (poet)", "birthPlace", "Abilene, Texas"),
        ("Ann Lee (poet)", "deathPlace", "Abilene, Texas"),
        ("Ann Lee (poet)", "birthDate", "1923-11-03"),
        ("Ann Lee (poet)", "sued", "Éric"),
    ]
)


@pytest.mark.parametrize(
    ("text", "covered", "invented"),
    [
        ("Ann Lee was born in Abilene on November 3rd, 1923.", ["birthDate", "birthPlace"], []),
        ("Ann Lee died in Abilene, Texas. She sued Eric.", ["deathPlace", "sued"], []),
        ("Ann Lee married Éric in New York in 1950.", [], ["New York", "1950"]),
        ("Annie was born in Abilene.", [], []),
        ("", [], []),
    ],
)
def test_what_a_text_covers_and_invents(text, covered, invented):
    [reading] = readings([LIFE], [text])
    taught = {"birth place", "death place", "birth date"}
    assert sorted(fact[1] for fact in reading.covered(taught)) == covered
    assert reading.invented() == invented


@pytest.mark.parametrize("relation", ["wohnt_in_HauptStadt", "1st_runway_SurfaceType", "CbG"])
def test_the_name_of_a_relation_is_never_counted_as_invented(relation):
    facts = [("Ann Lee", relation, "Bonn")]
    [reading] = readings([Brief.of(facts)], [describe_facts(facts).text])
    assert reading.invented() == []


def test_a_name_inside_another_covers_nothing_unless_it_is_set_off():
    briefs = [Brief.of([(name, "in", "Kent")]) for name in ("Kent Downs", "Dover, Kent")]
    found = readings(briefs, ["It is in the Kent Downs.", "It is in Dover, Kent."])
    assert [len(reading.covered({"in"})) for reading in found] == [0, 1]


def test_the_rules_are_scored_against_the_best_reference():
    facts = [["Ann", "birthPlace", "Oslo"]]
    exact = evaluate_writer([{"facts": facts, "texts": ["No.", "Ann was born in Oslo."]}])
    assert (round(exact.bleu), exact.mentioned, exact.covered) == (100, 1, 1) and exact.meteor > 99
    stemmed, other = (
        evaluate_writer([{"facts": facts, "text": f"Ann was {word} in Oslo."}])
        for word in ("borns", "seen")
    )
    assert stemmed.meteor == exact.meteor > other.meteor and stemmed.bleu < 50


def test_the_rules_cover_only_the_facts_that_their_text_states(monkeypatch):
    facts = [["Ann", "birthPlace", "Oslo"], ["Ann", "employer", "Acme"], ["Ann", "spouse", "Bob"]]
    examples = [{"facts": facts, "text": "Ann of Oslo works for Acme and married Bob."}]
    assert evaluate_writer(examples).covered == 1
    monkeypatch.setattr(Brief, "draft", lambda _: "Ann was born in Oslo. Acme exists.")
    found = evaluate_writer(examples)
    assert (found.covered, found.mentioned) == (1 / 3, 3 / 4)


def test_every_form_of_examples_reads_alike(tmp_path):
    facts = [["Ann_Lee", "birthPlace", "Oslo"], ["Oslo", "founded", "1040"]]
    rows = [{"facts": facts, "texts": ["One, é.", "Two."]}]
    flat = pl.DataFrame(
        [(text, *fact) for text in rows[0]["texts"] for fact in facts],
        ["Text", "Subject", "Predicate", "Object"],
        orient="row",
    )
    flat.write_csv(tmp_path / "flat.csv", separator=";", include_bom=True)
    pl.DataFrame(rows).write_parquet(tmp_path / "nested.parquet")
    cells = {key: [json.dumps(value)] for key, value in rows[0].items()}
    pl.DataFrame(cells).write_csv(tmp_path / "cells.csv")
    (tmp_path / "lines.jsonl").write_text(json.dumps(rows[0]) + "\r\n\r\n", "utf-8-sig")
    numbered = {
        "entities": ["Ann Lee", "Oslo", 1040],
        "relations": [[0, "birthPlace", 1], [1, "founded", 2]],
        "references": rows[0]["texts"],
    }
    [wanted] = read_examples(rows)
    assert wanted.brief.entities == ("Ann Lee", "Oslo", "1040")
    for source in (flat, pd.DataFrame(rows), [numbered], *map(str, tmp_path.iterdir())):
        assert read_examples(source) == [wanted], source


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"facts": [["a", "b", "c"]]}, "row 1: there is no text"),
        ({"text": "x"}, "nothing to write from"),
        ({"text": "x", "facts": [["a", "b"]]}, r"a fact is \[head"),
        ({"text": "x", "facts": "a b c"}, "must be a JSON list"),
        ({"text": "x", "facts": [["a", "b", ["c"]]]}, "is not a name"),
        ({"text": "x", "head": "a", "relation": "b"}, "has no tail"),
        ({"text": "x", "entities": ["a"], "relations": [[0, "b", 1]]}, "counted from 0"),
        ({"text": "x" * 5001, "title": "a"}, "5,000 characters"),
        ({"text": "x", "facts": [["a", "b", "c"]] * 101}, "100 facts"),
    ],
)
def test_a_bad_example_is_named(row, message):
    with pytest.raises(kenner.KennerError, match=message):
        read_examples([row])


def test_a_damaged_file_is_refused(trained, tmp_path):
    trained("gat").save(path := tmp_path / "own.writer")
    with store.WRITER.opened(path) as (contents, arrays):
        arrays = {name: array.copy() for name, array in arrays.items()}
    for changed, weights in [
        ({"method": "other"}, arrays),
        ({"longest": 10**9}, arrays),
        ({"vocabulary": [[], [], []]}, arrays),
        ({}, arrays | {"root": arrays["root"] * np.nan}),
    ]:
        store.WRITER.write(path, contents | changed, weights)
        with pytest.raises(kenner.KennerError, match="damaged"):
            Writer.load(path)


def test_a_model_is_described_in_parts_by_label(untitled):
    facts = [("p1", "birthPlace", "t1"), ("p1", "workplace", "t2")]
    labels = pl.DataFrame({"id": ["p1", "t1", "t2"], "label": ["Ann", *TOWNS]})
    found = describe(kenner.read(facts, entities=labels), "Ann", writer=untitled("graphwriter"))
    assert found.text == "Ann hails from Oslo Ann toils in Rome"
    assert list(map(tuple, found.facts)) == facts


def test_the_commands(cli, tmp_path, small_bart):
    examples, writer, facts = (tmp_path / name for name in ("own.json", "own.writer", "f.tsv"))
    examples.write_text(json.dumps(EXAMPLES))
    facts.write_text("head\trelation\ttail\nAnn\tworkplace\tRome\n")
    settings = [f"--set={name}={value}" for name, value in (SMALL | TRAINING).items()]
    fit = "fit-writer", examples, "--method", "graphwriter"
    assert cli(*fit, "-o", writer, *settings, "--json").lines[0]["examples"] == len(EXAMPLES)
    using = "--writer", writer, "--json"
    [found] = cli("describe", facts, "--title", "Ann toils in Rome", *using).lines
    assert (found["text"], found["facts"]) == ("Ann toils in Rome", [["Ann", "workplace", "Rome"]])
    assert cli("evaluate-writer", examples, *using, "-o", tmp_path / "t.csv").lines[0]["bleu"] > 99
    assert pl.read_csv(tmp_path / "t.csv").height == len(EXAMPLES)
    [raw] = cli("describe", facts, "--method", "seq2seq", "--encoder", small_bart, "--json").lines
    assert len(raw["facts"]) + raw["left_out"] == 1
    for arguments, message in [
        ((*fit, "-o", examples), "overwrite the input"),
        ((*fit, "-o", writer, "--set", "width=10"), "multiple of heads"),
        ((*fit, "-o", writer, "--set", "rare=99"), "rare=1"),
        ((*fit, "-o", writer, "--encoder", "x"), "no pretrained model"),
        (("describe", facts, "--method", "graphwriter"), "fit-writer"),
        (("describe", facts, "--method", "other"), "Choose from"),
        (("describe", facts, "--method", "gat", *using), "method is graphwriter"),
        (("describe", facts, "--writer", examples), "not a whole kenner writer"),
    ]:
        result = cli(*arguments)
        assert result.status == 2 and message in result.err, arguments
    assert json.loads(examples.read_text()) == EXAMPLES
