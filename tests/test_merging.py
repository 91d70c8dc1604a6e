"""Joining entities in a graph and in a model, and undoing that."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kenner
from kenner.api.merging import merges
from kenner.api.updating import Update, changed
from kenner.graph.conflicts import conflicts
from kenner.graph.merges import Pairs
from kenner.io import changes, model_file
from kenner.io.readers.pairs import read_pairs

PARTS = ("facts", "valid", "false", "retracted", "weighted", "weights", "undirected", "typed")
PARTS += ("events", "valid_events", "retracted_events")


def update(graph, *sources, overrule=False, min_probability=None, **what):
    policy = changes.Policy(overrule, min_probability=min_probability, allow_gap=True)
    return changed(graph, Update(sources, **what), kenner.ReadOptions(), policy)


def facts_of(graph):
    return set(graph.to_frame().rows())


def joined(graph):
    return set(merges(graph).select("entity", "other").rows())


def assert_same(graph, other):
    for part in PARTS:
        np.testing.assert_array_equal(getattr(graph, part), getattr(other, part), part)
    assert_frame_equal(graph.attributes, other.attributes)
    assert_frame_equal(graph.entities.table, other.entities.table)
    assert joined(graph) == joined(other)


def random_facts(rng, count, dated):
    head, tail = rng.integers(12, size=(2, count))
    rows = {
        "head": [f"e{n}" for n in head],
        "relation": [f"r{n}" for n in rng.integers(3, size=count)],
        "tail": [f"e{n}" for n in np.where(head == tail, (tail + 1) % 12, tail)],
        "weight": rng.integers(1, 99, count) / 4,
    }
    times = {"time": [f"2020-01-0{n}" for n in rng.integers(1, 5, count)]}
    return pl.DataFrame(rows | times if dated else rows)


@cache
def random_world(seed):
    """A graph with all that one can hold, its source, and pairs to join."""
    rng, dated = np.random.default_rng(seed), seed % 3 == 2
    source = random_facts(rng, 60, dated)
    entities = pl.DataFrame(
        [(f"e{n}", f"Name {n}", f"Text {n}.", f"t{n % 3}", n % 4) for n in range(12)],
        ["id", "label", "description", "types", "size"],
        orient="row",
    )
    time = "time" if dated else None
    graph = kenner.read(source, entities=entities, undirected=seed % 3 == 1, time=time)
    decided = {"retract": source[:3]} | ({} if dated else {"false": source[3:6]})
    pairs = [tuple(f"e{n}" for n in rng.choice(12, 2, replace=False)) for _ in range(4)]
    return (
        update(graph, **decided),
        (source, entities),
        pairs + [("r0", "r1")] * (seed % 4 > 0),
        random_facts(rng, 9, dated),
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_merge_keeps_everything_under_the_surviving_names(seed):
    graph, (source, entities), pairs, _ = random_world(seed)
    merged = update(graph, merge=pairs)
    into = {other: entity for entity, other in joined(merged)}
    assert all(into.get(first, first) == into.get(second, second) for first, second in pairs)

    def moved(rows):
        return {tuple(into.get(name, name) for name in row) for row in rows}

    if graph.time_kind:
        out = facts_of(graph.with_history(graph.retracted_events, graph.valid_events))
    else:
        out = graph.name(np.vstack([graph.false, graph.retracted])).rows()
        assert set(merged.name(merged.false).rows()) == {
            fact for fact in moved(graph.name(graph.false).rows()) if fact[0] != fact[2]
        }
    kept = {fact for fact in moved(facts_of(graph)) - moved(out) if fact[0] != fact[2]}
    assert facts_of(merged) == kept == facts_of(merged.compacted())
    set_aside = any(moved([fact]) - kept for fact in facts_of(graph))
    assert set_aside == conflicts(merged)["kind"].is_in(["link", "false", "retracted"]).any()

    before, after = graph.to_tables(), merged.to_tables()
    assert set(after.types.rows()) == moved(before.types.rows())
    assert set(after.attributes.rows()) == moved(before.attributes.rows())
    for *fact, weight in moved(before.weights.rows()):
        own = after.weights.filter(head=fact[0], relation=fact[1], tail=fact[2])["weight"]
        assert own.item() >= weight if tuple(fact) in {f[:3] for f in kept} else own.is_empty()
    for n in range(12):
        survivor = merged.entities.find(into.get(f"e{n}", f"e{n}"))
        assert merged.entities.find(f"e{n}") == merged.entities.find(f"Name {n}") == survivor
        assert f"Text {n}." in merged.entities.table["description"][survivor]
    assert_same(update(merged, source, entities=entities), merged)
    assert_same(update(merged, merge=pairs), merged)


@pytest.mark.parametrize("seed", range(3))
def test_undoing_gives_what_the_same_updates_give_without_the_merge(seed, tmp_path):
    graph, (source, _), pairs, more = random_world(seed)
    merged = update(graph, merge=pairs)
    later = {"retract": source[7:9]} | ({} if graph.time_kind else {"false": more[:2]})
    merged, graph = update(merged, more, **later), update(graph, more, **later)
    model_file.write(tmp_path / "m", model_file.ModelFile(merged, "default", {}, {}, {}, {}))
    assert_same(loaded := model_file.read_graph(tmp_path / "m"), merged)
    assert_same(update(graph, merge=pairs), merged)
    assert_same(update(loaded, unmerge=pairs if seed % 2 else "all"), graph)


@pytest.mark.parametrize("seed", range(10))
def test_no_chain_joins_a_pair_that_was_called_different(seed):
    rng = np.random.default_rng(seed)
    same, different = (np.array([rng.choice(9, 2, False) for _ in range(n)]) for n in (9, 3))
    groups = {n: {n} for n in range(9)}
    for first, second in same:
        union = groups[first] | groups[second]
        if not any({a, b} <= union for a, b in different):
            groups |= dict.fromkeys(union, union)
    into = Pairs().deciding(same, different)[0].survivors(9)
    assert {n: set(np.flatnonzero(into == into[n])) for n in range(9)} == groups


@pytest.fixture(scope="module")
def people():
    facts = [(f"p{n}", "born_in", f"c{n}") for n in range(8)] + [("p0", "knows", "p1")]
    table = {"id": ["p0", "p1", "p2", "p 3"], "label": ["Ann", "Ann", "Bo", "=x"]}
    return kenner.read(facts, entities=pl.DataFrame(table | {"age": ["30", "31", "30.0", None]}))


def test_conflicts_are_told_and_a_shared_label_is_no_longer_ambiguous(people):
    merged = update(people, merge=[("p0", "p1"), ("p0", "p2")])
    assert conflicts(merged)["text"].to_list() == [
        '"Ann knows Ann" is set aside, since it would link the merged entity to itself.',
        'Ann now has 2 values of age: "30", "31".',
        'Ann now has 3 values of born_in: "c0", "c1", "c2".',
    ]
    assert merged.entities.find("Ann") == people.entities.find("p0")
    assert ("p0", "born_in", "c5") in facts_of(update(merged, [("Ann", "born_in", "c5")]))


def test_a_decision_holds_under_every_name_until_it_is_overruled(people):
    fact, other = ("p0", "born_in", "c1"), ("p1", "born_in", "c1")
    for decision in ("retract", "false"):
        decided = update(people, merge=[("p0", "p1")], **{decision: [fact]})
        assert fact not in facts_of(update(decided, [other]))
        for stated in (fact, other):
            assert fact in facts_of(update(decided, [stated], overrule=True))


def test_one_member_can_leave_its_group(people):
    merged = update(people, merge=[("p0", "p1"), ("p0", "p2"), ("p1", "p2")])
    assert joined(update(merged, unmerge=[("p0", "p2")])) == {("p0", "p1")}


PAIRS = pl.DataFrame(
    {"entity": ["p0", "p4", "p6"], "other": ["p 3", "p5", "p7"], "probability": [0.9, 0.6, 0.2]}
)


ALIGNED = {"entity_source": "a.csv", "other_source": "b.csv"}


@pytest.mark.parametrize(
    ("ending", "sources"),
    [(own, {}) for own in ("xlsx", "jsonl", "sssom.tsv", "ttl")]
    + [(own, ALIGNED) for own in ("csv", "sssom.tsv", "ttl")],
)
def test_every_written_form_of_pairs_is_read_back(people, tmp_path, ending, sources):
    rows = PAIRS.with_columns(**{name: pl.lit(own) for name, own in sources.items()})
    kenner.write(rows, path := tmp_path / f"pairs.{ending}")
    assert joined(update(people, merge=path)) == {("p0", "p 3"), ("p4", "p5")}
    kenner.write(rows.with_columns(verdict=pl.Series(["rejected", None, "accepted"])), path)
    decided = update(people, merge=path)
    assert joined(decided) == {("p6", "p7")}
    assert joined(update(decided, merge=PAIRS)) == {("p4", "p5"), ("p6", "p7")}


@pytest.mark.parametrize(
    "text",
    [
        "p0,p1\n",
        "first,second\np0,p1\n",
        "old;new\np1;p0\n",
        "Our pairs\n\nENTITY\tOther\tProbability\n\np0\tp1\t0,9\np4\tp5\t4%\n",
        "entity,other,probability,group,fine?\np0,p1,0.9,1,\np4,p5,0.9,0,No\np6,p7,0.9,1,maybe\n",
        "entity,other,wrong\np0,p1,\np4,p5,yes\n",
        "p0\towl:sameAs\tp1\np4\tknows\tp5\n",
        "p0,p1,yes\np4,p5,no\np0,nobody,yes\n",
    ],
)
def test_pairs_as_people_write_them(people, tmp_path, text):
    (path := tmp_path / "pairs.csv").write_text(text)
    assert joined(update(people, merge=path)) == {("p0", "p1")}


def test_a_first_row_that_is_taken_for_a_header_is_named(people, tmp_path, caplog):
    (path := tmp_path / "pairs.csv").write_text("p6x,p7x\np0,p1\n")
    assert joined(update(people, merge=path)) == {("p0", "p1")}
    assert "'p6x, p7x' is read as a header" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p0,born_in,c0\np1,born_in,c1\n", "which two columns"),
        ("head,relation,tail\np0,born_in,c0\n", "calls no two names the same"),
        ("entity,other,verdict\np0,p1,x\n", "neither yes nor no"),
        ("entity,other,probability\np0,p1,high\n", "no probability"),
        ("entity,other\np0,\n", "is empty"),
        ("entity,other\nq0,q1\n", "no pair has two names"),
        ("entity,other,entity_source,other_source\np0,p1,a,b\np1,p2,a,b\n", "the same ids"),
    ],
)
def test_bad_pairs_are_refused(people, tmp_path, text, message):
    (path := tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(kenner.KennerError, match=message):
        update(people, merge=path)


def test_an_empty_list_of_pairs_changes_nothing(people, tmp_path):
    kenner.write(PAIRS.clear(), path := tmp_path / "pairs.csv")
    assert read_pairs(path).is_empty()
    assert_same(update(people, merge=path), people)


def test_a_merged_model_never_answers_with_the_old_names_and_is_undone_exactly(
    model, model_file, cli, tmp_path
):
    pairs, path = tmp_path / "pairs.csv", tmp_path / "merged.kenner"
    pairs.write_text("entity,other\ncity0,city1\np0,p1\nworks_in,based_in\n")
    (said,) = cli("update", model_file, "--merge", pairs, "-o", path, "--json").lines
    assert (said["merged"], said["entities"]) == (3, len(model.graph.entities) - 2)
    merged, everyone = kenner.load(path), len(model.graph.entities)
    tables = [
        merged.predict("p1", "based_in", top=everyone),
        merged.predict(None, "works_in", "Town 1", top=everyone),
        merged.suggest(top=40),
        merged.similar("city1", top=everyone),
        merged.export(),
        merged.rules(),
        merged.relations(),
        merged.query("SELECT ?c { <p5> <works_in> ?c }", top=everyone),
        merged.query("SELECT ?c { <p5> <works_in> ?c }", top=everyone, method="cqd-beam"),
    ]
    for table in tables:
        texts = table.select(pl.col(pl.String)).unpivot()["value"]
        assert len(texts) and not texts.str.contains(r"\b(city1|p1|based_in)\b").any()
    assert merged.stored("p1", "based_in") == merged.stored("Twin", "works_in") != []

    change = {"false": [("p7", "likes", "book3")]}
    merged.update([("p1", "likes", "book5")], **change)
    merged.save(path)
    model.update([("p1", "likes", "book5")], **change)
    undone = kenner.update(path, unmerge=pairs)
    assert undone.method.state().arrays.keys() == model.method.state().arrays.keys()
    assert_frame_equal(undone.rules(), model.rules())
    assert_frame_equal(undone.predict("p1", "likes"), model.predict("p1", "likes"))
