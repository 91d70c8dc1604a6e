"""Entities and relations that are in a graph twice."""

import random

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import kenner
from kenner.curation.matching import groups, meaning
from kenner.curation.matching.blocking import nearest_rows, sharing_a_key
from kenner.curation.matching.names import normalised
from kenner.curation.matching.variations import Variation, compared, name_forms, ordered

GIVEN = ["Margaret", "Theodore", "Ingrid", "Rafael", "Yusuf", "Helena", "Dmitri", "Chiara"]
FAMILY = ["Okonkwo", "Lindqvist", "Fairbanks", "Moreau", "Tanaka", "Petrovic", "Alvarez", "Whitby"]
TWINS = {
    "Margaret Okonkwo": "Okonkwo, Margaret",
    "Theodore Lindqvist": "Theodore Lindqvsit",
    "Ingrid Fairbanks": "ingrid fairbanks",
    "Rafael Moreau": "Rafael Morreau",
}


@pytest.fixture(scope="module")
def clean():
    """Eight clubs, each with its own town, language and hobbies."""
    rng, facts = random.Random(0), []
    names = [f"{given} {family}" for given in GIVEN for family in FAMILY]
    for number, name in enumerate(names):
        club = (number + number // 8) % 8 + number // 8 % 2 * 8
        facts += [(name, "born_in", f"town {club}"), (name, "speaks", f"language {club}")]
        facts += [(name, "likes", f"hobby {10 * club + i}") for i in rng.sample(range(8), 6)]
    return facts


@pytest.fixture(scope="module")
def doubled(clean):
    """A third of each twin's facts are under its other name."""
    return [(TWINS.get(h, h) if i % 3 == 0 else h, r, t) for i, (h, r, t) in enumerate(clean)]


def pairs_of(found):
    return set(found["entity", "other"].iter_rows())


@pytest.mark.parametrize(
    ("first", "second", "variation"),
    [
        ("The Ghost", "ghost", "FORMAT"),
        ("São Paulo", "SaoPaulo", "FORMAT"),
        ("lung cancer", "cancer of the lung", "REORDERED"),
        ("city", "cities", "PLURAL"),
        ("house", "houses", "PLURAL"),
        ("Acme", "Acme Inc.", "TITLE"),
        ("Tmd Nugent", "Ted Nugent", "MISSPELT"),
        ("A. Smith", "Alan Smith", "INITIALS"),
        ("Joseph Louis G", "Joseph Louis Gay-Lussac", "INITIALS"),
        ("Intl Bank", "International Bank", "CONTRACTED"),
        ("US Army", "United States Army", "ACRONYM"),
        ("London", "City of London", "ENDING"),
        ("Parks", "Pawnbrokers", "UNRELATED"),
        ("Louis XIV", "Louis XV", "CONTRAST"),
        ("1.5 litres", "15 litres", "CONTRAST"),
        ("vitamin A", "vitamin B", "CONTRAST"),
        ("syndrome type 4A", "syndrome type 4B", "CONTRAST"),
        ("elevated IgA", "elevated IgE", "CONTRAST"),
        ("C", "C++", "CONTRAST"),
        ("CD4+ cell", "CD4- cell", "CONTRAST"),
        ("Bm2 cell", "Bm2' cell", "CONTRAST"),
        ("typical cell", "atypical cell", "CONTRAST"),
        ("small cell cancer", "non-small cell cancer", "CONTRAST"),
        ("hypotension", "hypertension", "CONTRAST"),
        ("Mr. Fezziwig", "Mrs. Fezziwig", "CONTRAST"),
        ("blind men", "blind men's dogs", "CONTRAST"),
        ("kidney", "cortex of kidney", "CONTRAST"),
        ("HDMI to VGA adapter", "VGA to HDMI adapter", "CONTRAST"),
        ("Rice 500 g", "Rice 500 kg", "CONTRAST"),
        ("Cotton shirt XL", "Cotton shirt XXL", "CONTRAST"),
        ("UKNonprofitType", "USNonprofitType", "CONTRAST"),
    ],
)
def test_variations(first, second, variation):
    labels = pl.Series([first, second])
    forms = name_forms(labels, normalised(labels))
    found = compared(forms, ordered(forms, np.array([[0, 1]])))["variation"].item()
    assert Variation(found).name == variation


def test_blocking_agrees_with_comparing_all():
    rng = np.random.default_rng(0)
    keys, rows = rng.integers(30, size=80), np.arange(80)
    found = {tuple(pair) for batch in sharing_a_key(rows, keys, 20) for pair in batch.tolist()}
    assert found == {(a, b) for a in rows for b in rows if a < b and keys[a] == keys[b]}
    held = sparse.random_array((40, 20), density=0.3, format="csr", dtype=np.float32, rng=rng)
    best = nearest_rows(held, held, 1, budget=10**6)
    assert (best[:, 1] == (held @ held.T).toarray().argmax(axis=1)[best[:, 0]]).all()


def test_split_entities_are_found_and_the_fuller_one_is_kept(clean, doubled):
    assert kenner.duplicates(clean).is_empty()
    found = kenner.duplicates(doubled, why=True)
    assert pairs_of(found) == set(TWINS.items())
    assert found["group"].to_list() == [1, 2, 3, 4]
    assert found["probability"].is_sorted(descending=True)
    assert all(reasons[0]["kind"] == "name" for reasons in found["reasons"])
    assert kenner.duplicates(doubled[::-1], why=True).equals(found)


def test_namesakes_are_kept_apart_with_the_reason(clean):
    labels = pl.DataFrame({"id": ["Helena Whitby"], "label": ["Margaret Okonkwo"]})
    found = kenner.duplicates(clean, entities=labels, min_probability=0, why=True)
    assert found.filter(pl.col("probability") > 0.2).is_empty()


def test_two_that_a_fact_links_are_two(doubled):
    found = kenner.duplicates([*doubled, ("Rafael Moreau", "parent_of", "Rafael Morreau")])
    assert pairs_of(found) == set(TWINS.items()) - {("Rafael Moreau", "Rafael Morreau")}


def test_a_spelling_that_an_address_repeats_is_no_slip():
    def found(address):
        names = [
            "Eric Larsen",
            "Erica Larsen",
            *(f"{a} {b}" for a, b in zip(GIVEN, FAMILY, strict=True)),
        ]
        table = pl.DataFrame({"id": [f"c{i}" for i in range(10)], "label": names}).with_columns(
            email=pl.Series(["eric@x.org", address, *(f"{name}@x.org" for name in GIVEN)]),
            phone=pl.Series([f"555-01{max(i, 1)}7" for i in range(10)]),
            street=pl.Series([f"{name} Road" for name in ["Mill", "Mill", *FAMILY]]),
        )
        return kenner.duplicates([("a", "r", "b")], entities=table).height

    assert (found("eric@x.org"), found("erica@x.org")) == (1, 0)


def test_extracted_names_that_nothing_else_joins_are_not_merged_unseen():
    texts = {
        "A WINTER SONG": "A Winter Song is a novella about a miser.",
        "WINTER SONG": "Sung at the keyhole by some boy.",
        "THE PORTER": "The porter carries toys and presents.",
        "PORTER": "A porter who carries toys and presents.",
        **{f"THE {name}": f"{name} is a rich merchant of the city." for name in FAMILY},
        **{name: f"{name} is a rich merchant of the city." for name in FAMILY},
    }
    facts = [(name, "related_to", f"{name[-3:]} {i}") for name in [*texts][2:] for i in range(3)]
    facts += [("A WINTER SONG", "related_to", "NOVEL"), ("WINTER SONG", "related_to", "KEYHOLE")]
    entities = pl.DataFrame({"id": [*texts], "description": [*texts.values()]})
    sure = kenner.duplicates(facts, entities=entities, min_probability=0.9)
    assert set(map(frozenset, pairs_of(sure))) == {
        frozenset([name, f"THE {name}"]) for name in FAMILY
    }


def test_a_short_name_does_not_chain_two_full_ones():
    pairs = pl.DataFrame(
        {"short": [0, 0, 1], "long": [1, 2, 2], "probability": [0.95, 0.95, 0.0], "apart": False}
    ).with_columns(variation=pl.lit(int(Variation.ENDING)))
    assert groups.consistent(pairs, groups.triangles(pairs))["probability"].max() < 0.5


@pytest.mark.parametrize("seed", range(5))
def test_no_group_holds_two_that_are_apart(seed):
    rng = np.random.default_rng(seed)
    ends = np.unique(np.sort(rng.integers(25, size=(70, 2)), axis=1), axis=0)
    ends = ends[ends[:, 0] != ends[:, 1]]
    apart = rng.random(len(ends)) < 0.3
    pairs = pl.DataFrame(ends, ["short", "long"]).with_columns(
        apart=apart, probability=rng.random(len(ends)) * ~apart
    )
    likely = groups.grouped(pairs, 25).drop_nulls("group")["short", "long"].to_numpy()
    assert len(likely)
    assert np.not_equal(*groups.components(likely, 25)[ends[apart]].T).all()


def test_decisions_teach_and_are_not_listed_again(doubled):
    def chance(**options):
        found = kenner.duplicates(doubled, min_probability=0, **options)
        return found, found.filter(entity="Rafael Moreau", other="Rafael Morreau")["probability"][0]

    row = {"entity": ["Theodore Lindqvist"], "other": ["Theodore Lindqvsit"]}
    found, after = chance(decisions=pl.DataFrame(row | {"verdict": ["rejected"]}))
    assert after < chance()[1]
    assert ("Theodore Lindqvist", "Theodore Lindqvsit") not in pairs_of(found)
    with pytest.raises(kenner.KennerError, match="no verdicts"):
        chance(decisions=pl.DataFrame(row))


def test_what_the_graph_states_counts(doubled):
    stated = [
        ("Rafael Moreau", "owl:differentFrom", "Rafael Morreau"),
        ("town 1", "owl:sameAs", "town 2"),
    ]
    found = {frozenset(pair) for pair in pairs_of(kenner.duplicates(doubled + stated))}
    assert {"town 1", "town 2"} in found
    assert {"Rafael Moreau", "Rafael Morreau"} not in found


def test_doubled_relations(clean):
    names = ["born_in", "born_in", "bornIn", "was born in"]
    facts = [
        (h, names[i // 8 % 4] if r == "born_in" else r, t) for i, (h, r, t) in enumerate(clean)
    ]
    facts += [
        ("a", "sold", "b"),
        ("a", "was sold", "c"),
        ("a", "has part", "b"),
        ("a", "part of", "c"),
    ]
    found = kenner.duplicates(facts, relations=True, why=True).filter(kind="relation")
    assert pairs_of(found) == {("born_in", "bornIn"), ("born_in", "was born in")}


def test_an_encoder_moves_the_probabilities(doubled, monkeypatch):
    class Encoder:
        def vectors(self, texts):
            return np.array([[text.lower().count(c) for c in "aeioumrtnlk"] for text in texts], "f")

    monkeypatch.setattr("kenner.encoders.text.shared_encoder", lambda name: Encoder())
    monkeypatch.setattr(meaning, "_WEIGHTS", np.full(3, -20.0))
    assert kenner.duplicates(doubled, encoder="any").is_empty()


@pytest.mark.parametrize("facts", [[("a", "r", "a")], [("1", "r", "2")], [("?", "r", "x y")]])
def test_tiny_graphs(facts):
    assert kenner.duplicates(facts, relations=True, why=True).is_empty()


def test_a_table_of_entities_needs_no_facts():
    table = pl.DataFrame({"id": ["a", "b", "c"], "label": ["Acme Tools", "ACME TOOLS", "Globex"]})
    assert kenner.duplicates(table, relations=True, why=True)["entity", "other"].rows() == [
        ("b", "a")
    ]


def test_the_command_and_a_model(doubled, model, tmp_path, cli):
    path = tmp_path / "facts.csv"
    pl.DataFrame(doubled, ["head", "relation", "tail"], orient="row").write_csv(path)
    lines = cli("duplicates", path, "--json", "--top", 2).lines
    assert len(lines) == 2
    assert {"entity", "other", "probability", "entity_label", "other_label"} < lines[0].keys()
    assert model.duplicates().is_empty()  # its nameless people agree only in common values


def test_merged_pairs_are_gone_and_teach(doubled, model):
    model.update(doubled)
    before = model.duplicates()
    model.update(merge=before.head(2))
    assert pairs_of(model.duplicates()) == pairs_of(before.tail(-2)) != set()
