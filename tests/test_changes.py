"""What an update does to a graph, whatever the method."""

import datetime
import unicodedata

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kenner
from kenner.api.predicting import find_query
from kenner.api.updating import Update, changed
from kenner.curation import agreement
from kenner.curation.decisions import Decisions, Entry
from kenner.graph.graph import Graph
from kenner.graph.tables import FACT_SCHEMA, WEIGHT_SCHEMA, Tables
from kenner.io import changes, model_file

AB, BC, CA = ("a", "r", "b"), ("b", "r", "c"), ("c", "r", "a")
BA = AB[::-1]


def update(graph, *sources, entities=None, retract=None, false=None, **policy):
    how = kenner.ReadOptions(), changes.Policy(**policy)
    return changed(graph, Update(sources, entities, retract=retract, false=false), *how)


def rows(*facts):
    return pl.DataFrame(facts, FACT_SCHEMA, orient="row")


def named(graph, part="facts"):
    return set(graph.name(getattr(graph, part)).rows())


def saved(graph, folder):
    model_file.write(folder / "m.kenner", model_file.ModelFile(graph, "none", {}, {}, {}, {}))
    return model_file.read_graph(folder / "m.kenner")


def csv(folder, *lines):
    (path := folder / "rows.csv").write_text("\n".join(lines))
    return path


def calls(time="{day}", days=20):
    first = datetime.date(2024, 3, 1)
    return [
        (f"ferry{n}", "calls_at", "pier", time.format(day=first + datetime.timedelta(day), n=n))
        for day in range(days)
        for n in range(2)
    ]


@pytest.fixture(scope="module")
def daily():
    return kenner.read(calls())


FACTS = st.lists(st.tuples(*map(st.sampled_from, ("abc", "rs", "abc"))), max_size=4)


@settings(max_examples=10)
@given(st.lists(st.tuples(FACTS, FACTS, FACTS, FACTS, st.booleans()), min_size=1, max_size=3))
def test_no_fact_is_in_two_sets_and_undirected_ones_are_there_both_ways(steps):
    graph = Graph()
    for facts, valid, false, retracted, is_undirected in steps:
        weights = rows(*facts).with_columns(weight=1.0)
        tables = Tables(rows(*facts), rows(*valid), rows(*false), weights, ["r"] * is_undirected)
        graph = graph.extended(tables)
        graph = graph.retracting(graph.number(rows(*retracted)))
        sets = [named(graph, part) for part in ("facts", "valid", "false", "retracted")]
        assert sum(map(len, sets)) == len(set().union(*sets))
        assert set(false) <= sets[2]
        assert named(graph, "weighted") <= sets[0] | sets[1]
        for own in sets * len(graph.undirected):
            assert all(fact[::-1] in own for fact in own if fact[1] == "r")


def test_weights_direction_and_denials_are_saved_and_merged(tmp_path):
    weights = pl.DataFrame([(*AB, 1.0), (*BC, 2.0), (*BA, 3.0)], WEIGHT_SCHEMA, orient="row")
    tables = Tables(rows(AB, BC, BA, CA), false=rows(CA), weights=weights, undirected=["r"])
    tables.mapping, tables.origins = {"z": {}, "a": {}}, [{"key": "id"}]
    graph = Graph.from_tables(tables)
    assert "also denied" in graph.notices[0]
    graph = kenner.read([("x", "s", "y")]).merged(saved(graph, tmp_path))
    weight_of = dict(zip(graph.name(graph.weighted).rows(), graph.weights, strict=True))
    assert weight_of == {AB: 3, BA: 3, BC: 2, BC[::-1]: 2}
    assert named(graph, "false") == {CA, CA[::-1]}
    assert (list(graph.mapping), graph.origins) == (["z", "a"], ({"key": "id"},))
    later = update(graph, [("d", "r", "a")], retract=[BA])
    assert named(later) == {BC, BC[::-1], ("d", "r", "a"), ("a", "r", "d"), ("x", "s", "y")}


@pytest.mark.parametrize("verb", ["retract", "false"])
def test_a_decision_stands_until_it_is_overruled(verb, tmp_path, caplog):
    source = [AB, BC]
    graph = saved(update(kenner.read(source), **{verb: [AB]}), tmp_path)
    assert named(update(graph, source)) == {BC}
    assert "(a, r, b)" in caplog.text
    assert "--overrule" in caplog.text
    assert named(changes.merge(graph, kenner.read(source))) == {BC}
    again = update(graph, source, overrule=True)
    assert (named(again), len(again.false), len(again.retracted)) == ({AB, BC}, 0, 0)


def test_a_retracted_event_stays_out_but_its_fact_may_happen_again(daily, tmp_path):
    first, new = calls()[0], calls(days=21)[-2]
    graph = saved(update(daily, retract=[first]), tmp_path)
    events = update(graph, [first, new]).to_frame().rows()
    assert (first in events, new in events) == (False, True)
    assert first in update(graph, [first], overrule=True).to_frame().rows()


@pytest.mark.parametrize(
    ("header", "cell", "complaint"),
    [
        ("head,relation,tail,date", "2024-02-31", "'2024-02-31' is not a date"),
        ("Subject,Predicate,Object,Datum", "31.02.2024", "'31.02.2024' is not a date"),
        ("head,relation,tail,date", "20240231", "'20240231' is not a date"),
        ("head,relation,tail,when", "yesterday", "'yesterday' is not a date"),
        ("head,relation,tail,date", "", "is empty"),
        ("", "2024-03-1O", "'2024-03-1O' is not a date"),
    ],
)
def test_a_mistyped_date_is_refused_by_its_cell(daily, tmp_path, header, cell, complaint):
    path = csv(tmp_path, *filter(None, [header, f"ferry0,calls_at,pier,{cell}"]))
    for call in (
        lambda: update(daily, retract=path),
        lambda: changes.read_rows(daily, path, kenner.ReadOptions()),
    ):
        with pytest.raises(kenner.KennerError, match=complaint) as refusal:
            call()
        assert "--no-time" not in str(refusal.value)


@pytest.mark.parametrize("cell", ["", "2024031", "n/a"])
def test_a_column_that_may_be_the_time_is_refused(daily, tmp_path, cell):
    path = csv(tmp_path, "head;relation;tail;Called", f"ferry0;calls_at;pier;{cell}")
    with pytest.raises(kenner.KennerError, match="whether 'Called' holds the facts' times"):
        update(daily, retract=path)


def test_a_retraction_without_times_takes_the_whole_history_and_says_so(daily, caplog):
    assert len(update(daily, retract=[("ferry0", "calls_at", "pier")]).events) == 20
    assert "all their events go: 20" in caplog.text


def test_a_time_far_from_all_others_is_refused_unless_insisted_on(daily):
    typo = [("ferry0", "calls_at", "pier", "2025-03-21")]
    with pytest.raises(kenner.KennerError, match=r"2025-03-21.*--allow-gap"):
        update(daily, typo)
    with pytest.raises(kenner.KennerError, match=r"2025-03-21.*--allow-gap"):
        kenner.fit(calls(days=60), typo)
    assert update(daily, typo, allow_gap=True).summary()["last_time"] == "2025-03-21"
    assert len(update(daily, calls(days=400)[50:]).events) == 790


@pytest.mark.parametrize(("own", "given"), [(1, 1000), (1000, 1)])
def test_seconds_and_milliseconds_do_not_mix(own, given):
    graph = kenner.read([(*AB, (1_700_000_000 + 3600 * n) * own) for n in range(50)], time=4)
    with pytest.raises(kenner.KennerError, match=f"{1_700_200_000 * given}.*milliseconds"):
        update(graph, [(*AB, 1_700_200_000 * given)])
    with pytest.raises(kenner.KennerError, match="milliseconds"):
        kenner.fit(graph, kenner.read([(*AB, 1_700_200_000 * given)], time=4))


@pytest.mark.parametrize(
    ("stored", "given", "gone"),
    [
        ("{day} 1{n}:30", "2024-03-10", 1),
        ("{day} 1{n}:30", "2024-03-10 00:00:00", 1),
        ("{day} 1{n}:30", "2024-03-10 10:31", 0),
        ("{day} 1{n}:30", "March 2024", 20),
        ("{day}", "2024-03-10 18:00", 1),
        ("{day}T00:00:00+09:00", "2024-03-01", 1),
        ("{day}T00:00:00+09:00", "2024-02-29T15:00:00Z", 1),
        ("{day}T2{n}:30:00-05:00", "2024-03-01", 1),
        ("{day}T2{n}:30:00-05:00", "2024-03-02T01:30:00Z", 1),
    ],
)
def test_a_day_is_the_whole_day_in_the_zone_of_the_graph(stored, given, gone, tmp_path):
    graph = saved(kenner.read(calls(stored)), tmp_path)
    assert len(update(graph, retract=[("ferry0", "calls_at", "pier", given)]).events) == 40 - gone


def test_a_model_of_days_stays_one(daily):
    graph = update(daily, [("ferry0", "calls_at", "pier", "2024-03-21 14:00")])
    assert graph.summary()["last_time"] == "2024-03-21"


@pytest.mark.parametrize("ending", ["csv", "xlsx", "ttl"])
@pytest.mark.parametrize("time", [None, "2024-03-01"])
def test_exported_decisions_are_obeyed(ending, time, tmp_path):
    wrong, right = ("=São Paulo", "lies in", "http://x.org/b"), ("http://x.org/b", "lies in", "c")
    source = [fact + (time,) * bool(time) for fact in (wrong, right, AB)]
    graph = kenner.read(source, time=4 if time else None)
    graph = update(graph, retract=source[1:2])
    decisions = Decisions(tmp_path / "decisions")
    decisions.record([Entry((*wrong, time), "rejected", 0.9, "audit")])
    decisions.record([Entry((*right, time), "accepted", None, "suggest")])
    labels = dict.fromkeys(("head_label", "relation_label", "tail_label"))
    table = agreement.exported_facts([row | labels for row in decisions.standing()])
    kenner.write(table, path := tmp_path / f"d.{ending}", graph=graph)
    decisions.close()
    obeyed = update(graph, path)
    assert (named(obeyed), len(obeyed.entities), len(obeyed.weights)) == ({right, AB}, 5, 0)
    assert named(obeyed, "false") == (set() if time else {wrong})


def test_a_file_that_tells_right_from_wrong_takes_out_only_the_wrong(tmp_path, daily):
    path = csv(tmp_path, "head,relation,tail,verdict", "a,r,b,accepted", "b,r,c,rejected")
    for verb in ("retract", "false"):
        assert named(update(kenner.read([AB, BC]), **{verb: path})) == {AB}
    row = "ferry0,calls_at,pier,2024-03-02,rejected"
    assert len(update(daily, csv(tmp_path, "head,relation,tail,time,verdict", row)).events) == 39


LABELLED = pl.DataFrame({"id": ["e1", "e2", "e3", "e4"], "label": ["Oslo", "Rome", "e9", "Bern"]})


@pytest.fixture(scope="module")
def labelled():
    facts = [("e1", "r", "e2"), ("e3", "r", "e4"), ("http://x.org/42", "r", "p1")]
    return kenner.read(facts, entities=LABELLED)


@pytest.mark.parametrize(
    ("facts", "entities", "new"),
    [
        ([("Oslo", "r", "Rome"), ("Bern", "r", "Graz")], None, {"Graz"}),
        ([("p1", "r", "Oslo")], None, set()),
        ([("42", "r", "Oslo")], None, set()),
        ([("Oslo", "r", "e2")], None, {"Oslo"}),
        ([("Oslo", "r", "e77")], None, {"Oslo", "e77"}),
        ([("42", "r", "http://x.org/7")], None, {"42", "http://x.org/7"}),
        ([("http://y.org/42", "r", "p1")], None, {"http://y.org/42"}),
        ([("Oslo", "r", "p1")], {"id": ["Oslo"], "type": ["ship"]}, {"Oslo"}),
        ([("Oslo", "r", "Rome")], {"id": ["Oslo", "Rome"], "type": ["city"] * 2}, set()),
    ],
)
def test_a_file_shows_whether_a_name_is_a_label_or_a_new_id(labelled, facts, entities, new):
    graph = update(labelled, facts, entities=entities and pl.DataFrame(entities))
    assert set(graph.entities.ids) - set(labelled.entities.ids) == new


def test_where_it_does_not_show_that_each_reading_has_its_option(labelled):
    facts = [("e1", "r", "Rome"), ("e2", "r", "Bern")]
    with pytest.raises(kenner.KennerError, match=r"'Rome'.*'e2'.*--names labels.*--names ids"):
        update(labelled, facts)
    assert ("e2", "r", "e4") in named(update(labelled, facts, names="labels"))
    assert ("e2", "r", "Bern") in named(update(labelled, facts, names="ids"))


@pytest.mark.parametrize(("stored", "other"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_one_text_in_two_unicode_forms_is_one_name(stored, other):
    def spelt(form, *texts):
        return tuple(unicodedata.normalize(form, text) for text in texts)

    fact = "Élan", "näher", "Ålsund"
    labels = pl.DataFrame({"id": ["x"], "label": spelt(stored, "Örn")})
    graph = kenner.read([spelt(stored, *fact), AB], entities=labels)
    assert named(update(graph, [spelt(other, *fact)])) == {spelt(stored, *fact), AB}
    assert named(update(graph, retract=[spelt(other, *fact)])) == {AB}
    assert graph.entities.ids[graph.entities.find(*spelt(other, "Örn"))] == "x"
    assert named(kenner.read([spelt(stored, *fact), spelt(other, *fact)])) == {fact}


def test_a_prefixed_term_is_the_w3c_term():
    iri = "http://www.w3.org/2000/01/rdf-schema#subClassOf"
    graph = kenner.read([("ex:a", "rdf:type", "ex:Thing"), ("ex:a", iri, "ex:b")])
    assert graph.entities.at(graph.members("ex:Thing")).to_list() == ["ex:a"]
    assert graph.relations.ids[graph.relations.find("rdfs:subClassOf")] == iri
    assert len(update(graph, [("ex:a", "rdfs:subClassOf", "ex:b")]).facts) == 2


def test_categorical_names_are_numbered_as_text_is():
    facts = rows(CA, AB, BC, AB)
    graph = Graph.from_tables(Tables(facts.cast(pl.Categorical)))
    assert np.array_equal(graph.facts, Graph.from_tables(Tables(facts)).facts)


def test_a_question_takes_a_number_as_its_table_had_it():
    graph = kenner.read(pl.DataFrame({"userId": [1, 2], "movieId": [2, 1]}))
    for head, tail, name in ((1, None, "user:1"), (None, "1", "movie:1")):
        assert graph.entities.ids[find_query(graph, head, "related_to", tail)[0]] == name


def test_fit_takes_the_keywords_of_read():
    frame = pl.DataFrame({"x": ["b", "c"], "y": ["a", "b"], "z": ["r", "r"]})

    def stop(graph):
        raise StopIteration(named(graph))

    with pytest.raises(StopIteration) as stopped:
        kenner.fit(frame, head="y", relation="z", tail="x", on_read=stop)
    assert stopped.value.value == {AB, BC}
